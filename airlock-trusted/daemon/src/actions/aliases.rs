//! Renames arguments that were sent under another tool's names, before validation or any rule sees them.

use airlock_proto::lenient;
use serde_json::{Map, Value};

use super::github::{self, NameKind};
use super::{Action, Param, ParamKind};
use crate::config::Host;

/// The half of `repo` that GitHub's API takes as an argument of its own.
const OWNER: &str = "owner";

/// The names that `gh`, GitHub's API and its MCP server use, as (start of the action's name, alias, parameter). An
/// alias applies only to an action that has that parameter, and never hides one of the action's own.
const ALIASES: &[(&str, &str, &str)] = &[
    ("github.", "repository", "repo"),
    ("github.", "issue_number", "number"),
    ("github.", "pull_number", "number"),
    ("github.", "pull_request_number", "number"),
    ("github.", "pr_number", "number"),
    ("github.", "username", "user"),
    ("github.", "tag_name", "tag"),
    ("github.", "target_commitish", "target"),
    ("github.", "release_id", "release"),
    ("github.", "run_id", "run"),
    ("github.", "workflow_id", "workflow"),
    ("github.", "comment_id", "comment"),
    ("github.", "commit_id", "sha"),
    ("github.", "org", "organization"),
    ("github.add_labels", "label", "labels"),
    ("github.create_issue", "label", "labels"),
    ("github.create_release", "notes", "body"),
    ("github.create_release", "title", "name"),
    ("github.create_repo", "name", "repo"),
    ("github.create_repo", "org", OWNER),
    ("github.create_repo", "organization", OWNER),
    ("github.merge_pull_request", "body", "message"),
    ("github.merge_pull_request", "commit_message", "message"),
    ("github.merge_pull_request", "commit_title", "title"),
    ("github.merge_pull_request", "expected_head_sha", "sha"),
    ("github.merge_pull_request", "match_head_commit", "sha"),
    ("github.merge_pull_request", "merge_method", "method"),
    ("github.merge_pull_request", "subject", "title"),
    ("github.remove_label", "name", "label"),
    ("github.request_reviewers", "reviewer", "reviewers"),
    ("github.request_reviewers", "team_reviewers", "teams"),
    ("github.rerun_workflow", "failed", "failed_only"),
];

/// What was sent, under the action's own names.
pub(super) struct Renamed {
    /// A name that means nothing stays as it was sent.
    pub sent: Map<String, Value>,
    pub problems: Vec<String>,
}

impl Action {
    /// Where two spellings disagree, the action's own name keeps its value and the disagreement is a problem.
    pub(super) fn rename(&self, sent: &Map<String, Value>, host: &Host) -> Renamed {
        let mut renamed = Renamed {
            sent: Map::new(),
            problems: Vec::new(),
        };
        let mut aliased = Vec::new();
        let mut owners = Vec::new();
        for (typed, value) in sent {
            let name = self.usual_name(typed);
            match self.param_or_option(&name) {
                Some(param) if name != *typed => aliased.push((typed, param, value)),
                None if name == OWNER && self.repo_param().is_some() => owners.push((typed, value)),
                _ => _ = renamed.sent.insert(typed.clone(), value.clone()),
            }
        }
        for (typed, param, value) in aliased {
            renamed.merge(typed, param, value, host);
        }
        if let Some(repo) = self.repo_param() {
            for (typed, owner) in owners {
                renamed.join_owner(typed, repo, owner, host);
            }
        }
        if let Some(shortened) = github::shorten_names(&self.params, &renamed.sent, host) {
            renamed.sent = shortened;
        }
        renamed
    }

    fn usual_name(&self, typed: &str) -> String {
        if self.param_or_option(typed).is_some() {
            return typed.to_owned();
        }
        let name = lenient::snake_case(typed);
        if self.param_or_option(&name).is_some() {
            return name;
        }
        let alias = ALIASES.iter().find(|(actions, alias, param)| {
            let is_taken = *param == OWNER || self.param_or_option(param).is_some();
            *alias == name && is_taken && self.is_built_in() && self.name.starts_with(actions)
        });
        alias.map_or(name, |(_, _, param)| (*param).to_owned())
    }

    fn param_or_option(&self, name: &str) -> Option<&Param> {
        let mut all = self.params.iter().chain(self.options());
        all.find(|param| param.name == name)
    }

    /// The parameter that names the repository, which an agent's `repos` fences.
    pub fn repo_param(&self) -> Option<&Param> {
        self.params.iter().find(|param| {
            matches!(
                param.kind,
                ParamKind::GitHub(NameKind::Repo | NameKind::NewRepo)
            )
        })
    }
}

impl Renamed {
    fn merge(&mut self, typed: &str, param: &Param, value: &Value, host: &Host) {
        let understood = |value| Some(param.kind.fold(&param.kind.read(value, host).ok()?));
        match self.sent.get(&param.name) {
            Some(_) if lenient::is_unused(value) => {}
            Some(earlier) if !lenient::is_unused(earlier) => {
                let agrees = earlier == value
                    || understood(value).is_some_and(|value| Some(value) == understood(earlier));
                if !agrees {
                    self.disagree(typed, param);
                }
            }
            _ => _ = self.sent.insert(param.name.clone(), value.clone()),
        }
    }

    /// Puts the owner before a bare name. A full name must already have that owner.
    fn join_owner(&mut self, typed: &str, repo: &Param, owner: &Value, host: &Host) {
        if lenient::is_unused(owner) {
            return;
        }
        let owner = match NameKind::Login.read(owner, host) {
            Ok(owner) => owner.as_str().unwrap_or_default().to_owned(),
            Err(problem) => return self.problems.push(format!("`{OWNER}` {problem}")),
        };
        let Some(sent) = self.sent.get_mut(&repo.name) else {
            return;
        };
        if let Ok(name) = lenient::text(sent)
            && !name.is_empty()
            && !name.contains('/')
        {
            *sent = format!("{owner}/{}", name.trim()).into();
        } else if let Ok(Value::String(full)) = NameKind::Repo.read(sent, host)
            && !full.starts_with(&format!("{owner}/"))
        {
            self.disagree(typed, repo);
        }
    }

    fn disagree(&mut self, typed: &str, param: &Param) {
        // Once for each parameter is enough, however many spellings were sent.
        let ending = format!("disagrees with what else was sent for `{}`", param.name);
        if !self.problems.iter().any(|known| known.ends_with(&ending)) {
            self.problems.push(format!("`{}` {ending}", typed.trim()));
        }
    }
}
