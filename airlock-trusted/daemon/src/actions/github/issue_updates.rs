//! The action that changes an issue or a pull request.

use airlock_proto::request::Verdict;
use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::issues::issues;
use super::labels::Label;
use super::reader::{Checked, Reader, Unsure, may_be_rewritten, same_names, same_text};
use super::subject::{IssueChange, NamesChange, SubjectProbe};
use super::{
    ApiCall, BOT_SUFFIX, NameKind, Operation, PUBLISHES_TEXT, User, action, destructive, limits,
    number_param, repo_param,
};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

pub(super) fn actions() -> Vec<Action> {
    let replacing = |name, kind: NameKind| {
        Param::optional(
            name,
            ParamKind::Replacement(Box::new(kind.into())),
            "Replaces them all; [] removes all",
        )
    };
    let reasons = ParamKind::choice(&["completed", "not_planned", "duplicate", "reopened"]);
    vec![destructive(action::<Update>(
        "update_issue",
        "Close, reopen, edit, label or assign a GitHub issue or pull request.",
        vec![
            repo_param(),
            number_param(),
            Param::optional("state", ParamKind::choice(&["open", "closed"]), ""),
            Param::optional("state_reason", reasons, "").added_later(),
            Param::optional("title", ParamKind::Text, ""),
            Param::optional("body", ParamKind::Text, "").added_later(),
            replacing("labels", NameKind::Label),
            replacing("assignees", NameKind::LoginOrBot),
        ],
    ))]
}

#[derive(Deserialize)]
struct Update {
    repo: String,
    number: u64,
    state: Option<String>,
    state_reason: Option<String>,
    title: Option<String>,
    body: Option<String>,
    labels: Option<Vec<String>>,
    assignees: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Issue {
    state: String,
    state_reason: Option<String>,
    title: String,
    body: Option<String>,
    pull_request: Option<IgnoredAny>,
    #[serde(default)]
    labels: Vec<Label>,
    assignees: Option<Vec<User>>,
}

impl Update {
    fn changes(&self) -> Vec<String> {
        let replace = |what: &str, names: &Vec<String>| match names.as_slice() {
            [] => format!("remove all {what}"),
            names => format!("set {what} to {}", excerpt(&names.join(", "))),
        };
        let mut changes = Vec::new();
        match (self.state.as_deref(), &self.state_reason) {
            (Some("open"), _) => changes.push("reopen it".to_owned()),
            (Some(_), Some(reason)) => {
                changes.push(format!("close it as {}", reason.replace('_', " ")))
            }
            (Some(_), None) => changes.push("close it".to_owned()),
            (None, _) => {}
        }
        if let Some(title) = &self.title {
            changes.push(format!("retitle it {}", excerpt(title)));
        }
        if let Some(body) = &self.body {
            changes.push(format!("replace its description with {}", excerpt(body)));
        }
        if let Some(labels) = &self.labels {
            changes.push(replace("labels", labels));
        }
        if let Some(assignees) = &self.assignees {
            changes.push(replace("assignees", assignees));
        }
        changes
    }
}

impl Operation for Update {
    fn call(&self) -> ApiCall {
        let body = json!({
            "state": self.state, "state_reason": self.state_reason, "title": self.title, "body": self.body,
            "labels": self.labels, "assignees": self.assignees,
        });
        ApiCall::send("PATCH", issues(&self.repo).join(self.number), body)
    }

    fn summary(&self) -> String {
        format!(
            "Change {}#{}: {}",
            self.repo,
            self.number,
            self.changes().join("; ")
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let issue = issues(&self.repo).join(self.number);
        let change = IssueChange {
            title: self.title.clone(),
            body: self.body.clone(),
            labels: self.labels.clone().map(NamesChange::Replace),
            assignees: self.assignees.clone().map(NamesChange::Replace),
        };
        Some(SubjectProbe::Issue(issue, change))
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if self.body.is_some() {
            warnings.push("Its whole description will be replaced, whoever wrote it.");
            warnings.push(PUBLISHES_TEXT);
        }
        if self.labels.is_some() {
            warnings.push("Every label that it has now will be replaced.");
        }
        if self.assignees.is_some() {
            warnings.push("Everyone assigned now will be replaced.");
        }
        warnings
    }

    fn problem(&self) -> Option<&'static str> {
        match (self.state.as_deref(), self.state_reason.as_deref()) {
            (None | Some("closed"), Some("reopened")) => {
                Some("this `state_reason` needs `state` set to open")
            }
            (None | Some("open"), Some(reason)) if reason != "reopened" => {
                Some("this `state_reason` needs `state` set to closed")
            }
            _ if self.changes().is_empty() => {
                Some("nothing would change: give `state`, `title`, `body`, `labels` or `assignees`")
            }
            _ => None,
        }
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::check_length("title", self.title.as_deref(), limits::TITLE_CHARS)?;
        limits::check_labels("labels", self.labels.as_deref())?;
        limits::check_count("assignees", self.assignees.as_deref(), limits::ASSIGNEES)
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let Some(issue) = github.get::<Issue>(issues(&self.repo).join(self.number))? else {
            return Ok(Verdict::Contradicted.into());
        };
        let other_title = self
            .title
            .as_deref()
            .filter(|title| !same_text(Some(title), Some(&issue.title)));
        let other_body = self
            .body
            .as_deref()
            .filter(|body| !same_text(Some(body), issue.body.as_deref()));
        if other_title
            .into_iter()
            .chain(other_body)
            .any(may_be_rewritten)
        {
            return Err(Unsure);
        }
        let labels = issue.labels.iter().map(|label| &*label.name);
        let assignees = issue.assignees.iter().flatten().map(|user| &*user.login);
        let state_matches = self.state.as_ref().is_none_or(|sent| *sent == issue.state);
        // A pull request has no reason for its state.
        let reason_matches = self.state_reason.is_none()
            || issue.pull_request.is_some()
            || self.state_reason == issue.state_reason;
        let labels_match = self
            .labels
            .as_ref()
            .is_none_or(|sent| same_names(sent, labels));
        let assignees_match = self
            .assignees
            .as_ref()
            .is_none_or(|sent| same_names(sent, assignees));
        // GitHub shows some apps, such as Copilot, under another name than the one that assigns them.
        if !assignees_match
            && self
                .assignees
                .iter()
                .flatten()
                .any(|name| name.ends_with(BOT_SUFFIX))
        {
            return Err(Unsure);
        }
        Ok(Finding::confirmed_if(
            other_title.is_none()
                && other_body.is_none()
                && state_matches
                && reason_matches
                && labels_match
                && assignees_match,
        ))
    }
}
