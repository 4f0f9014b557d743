//! The actions that open and merge pull requests.

use airlock_proto::request::Verdict;
use airlock_proto::text::excerpt;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::call::encode_ref;
use super::issues::PUBLISHES_TEXT;
use super::reader::{Checked, Likeness, Reader, Unsure, same_text};
use super::{ApiCall, Endpoint, NameKind, Operation, action, destructive, repo_param};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

pub(super) fn actions() -> Vec<Action> {
    vec![
        action::<Create>(
            "create_pull_request",
            "Open a GitHub pull request.",
            vec![
                repo_param(),
                Param::required(
                    "head",
                    NameKind::Head,
                    "Branch with the changes, or owner:branch",
                ),
                Param::required("base", NameKind::Branch, "Branch to merge into"),
                Param::required("title", ParamKind::Text, ""),
                Param::optional("body", ParamKind::Text, ""),
                Param::optional("draft", ParamKind::Boolean, "").implying(false),
            ],
        ),
        destructive(action::<Merge>(
            "merge_pull_request",
            "Merge a GitHub pull request, if its head is still sha.",
            vec![
                repo_param(),
                Param::required("number", NameKind::Number, ""),
                Param::required("sha", NameKind::Sha, "The head commit, in full"),
                Param::optional(
                    "method",
                    ParamKind::choice(&["merge", "squash", "rebase"]),
                    "",
                )
                .implying("merge"),
            ],
        )),
    ]
}

fn pulls(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("pulls")
}

#[derive(Deserialize)]
struct Create {
    repo: String,
    head: String,
    base: String,
    title: String,
    body: Option<String>,
    draft: Option<bool>,
}

#[derive(Deserialize)]
struct NewPull {
    number: u64,
    title: String,
    created_at: Timestamp,
}

impl Operation for Create {
    fn call(&self) -> ApiCall {
        let Self {
            repo,
            head,
            base,
            title,
            body,
            draft,
        } = self;
        ApiCall::send(
            "POST",
            pulls(repo),
            json!({"head": head, "base": base, "title": title, "body": body, "draft": draft}),
        )
    }

    fn summary(&self) -> String {
        let kind = if self.draft == Some(true) {
            "draft pull request"
        } else {
            "pull request"
        };
        format!(
            "Open a {kind} in {}, {} into {}: {}",
            self.repo,
            self.head,
            self.base,
            excerpt(&self.title)
        )
    }

    fn page(&self) -> String {
        format!(
            "/compare/{}...{}",
            encode_ref(&self.base),
            encode_ref(&self.head)
        )
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES_TEXT]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        // GitHub ignores a `head` that doesn't name its owner.
        let owner = self.repo.split('/').next().unwrap_or_default();
        let head = if self.head.contains(':') {
            self.head.clone()
        } else {
            format!("{owner}:{}", self.head)
        };
        let found: Vec<NewPull> = github.all(
            &pulls(&self.repo)
                .query("head", head)
                .query("base", &self.base)
                .query("state", "all"),
        )?;
        let new = found
            .iter()
            .filter(|pull| pull.created_at >= github.since())
            .map(|pull| {
                let is_same = same_text(Some(&self.title), Some(&pull.title));
                let likeness = if is_same {
                    Likeness::Same
                } else {
                    Likeness::Doubtful
                };
                (pull.number, likeness)
            });
        Ok(github.judge_created(new).with_reference())
    }
}

#[derive(Deserialize)]
struct Merge {
    repo: String,
    number: u64,
    sha: String,
    method: Option<String>,
}

#[derive(Deserialize)]
struct Pull {
    head: Commit,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

impl Merge {
    fn pull(&self) -> Endpoint {
        pulls(&self.repo).join(self.number)
    }
}

impl Operation for Merge {
    fn call(&self) -> ApiCall {
        ApiCall::send(
            "PUT",
            self.pull().join("merge"),
            json!({"sha": self.sha, "merge_method": self.method}),
        )
    }

    fn summary(&self) -> String {
        let verb = match self.method.as_deref() {
            Some("squash") => "Squash and merge",
            Some("rebase") => "Rebase and merge",
            _ => "Merge",
        };
        format!(
            "{verb} pull request {}#{} at commit {:.12}",
            self.repo, self.number, self.sha
        )
    }

    fn page(&self) -> String {
        format!("/pull/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Publishes its changes to the base branch. They are not shown here: see the link."]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if !github.holds(self.pull().join("merge"))? {
            return Ok(Verdict::Contradicted.into());
        }
        // Someone else may have merged it at another commit.
        let pull: Pull = github.get(self.pull())?.ok_or(Unsure)?;
        Ok(Finding::confirmed_if(pull.head.sha == self.sha))
    }
}
