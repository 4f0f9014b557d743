//! The actions that add and remove labels, and leave the other labels as they are.

use airlock_proto::text::excerpt;
use serde::Deserialize;
use serde_json::json;

use super::issues::issues;
use super::reader::{Checked, Reader, Unsure};
use super::subject::{IssueChange, NamesChange, SubjectProbe};
use super::{ApiCall, NameKind, Operation, action, destructive, limits, number_param, repo_param};
use crate::actions::{Action, Counterpart, Param, ParamKind};
use crate::model::Finding;

const MAY_START_AUTOMATION: &str =
    "A change of labels can start workflows and bots, such as one that merges.";

pub(super) fn actions() -> Vec<Action> {
    vec![
        action::<Add>(
            "add_labels",
            "Add labels to a GitHub issue or pull request.",
            vec![
                repo_param(),
                number_param(),
                Param::required("labels", ParamKind::list(NameKind::Label), ""),
            ],
        )
        .with_effect_of("github.update_issue", &[]),
        destructive(action::<Remove>(
            "remove_label",
            "Remove a label from a GitHub issue or pull request.",
            vec![
                repo_param(),
                number_param(),
                Param::required("label", NameKind::Label, ""),
            ],
        ))
        // `update_issue` would list the labels that stay, and those aren't known.
        .with_effect_of("github.update_issue", &[("labels", Counterpart::Unknown)]),
    ]
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub name: String,
}

pub(super) fn has_label(labels: &[Label], name: &str) -> bool {
    let name = name.to_lowercase();
    labels.iter().any(|label| label.name.to_lowercase() == name)
}

#[derive(Deserialize)]
struct Issue {
    labels: Vec<Label>,
}

/// Reads the issue itself, which doesn't lag as a list does.
fn labels_of(github: &mut Reader<'_>, repo: &str, number: u64) -> Checked<Option<Vec<Label>>> {
    let issue: Option<Issue> = github.get(issues(repo).join(number))?;
    Ok(issue.map(|issue| issue.labels))
}

#[derive(Deserialize)]
struct Add {
    repo: String,
    number: u64,
    labels: Vec<String>,
}

impl Operation for Add {
    fn call(&self) -> ApiCall {
        let endpoint = issues(&self.repo).join(self.number).join("labels");
        ApiCall::send("POST", endpoint, json!({"labels": self.labels}))
    }

    fn summary(&self) -> String {
        format!(
            "Add labels to {}#{}: {}",
            self.repo,
            self.number,
            excerpt(&self.labels.join(", "))
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let issue = issues(&self.repo).join(self.number);
        Some(SubjectProbe::Issue(issue, IssueChange::default()))
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![
            MAY_START_AUTOMATION,
            "A label that the repository lacks will be created.",
        ]
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::check_labels("labels", Some(&self.labels))
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let found = labels_of(github, &self.repo, self.number)?.unwrap_or_default();
        Ok(Finding::confirmed_if(
            self.labels.iter().all(|name| has_label(&found, name)),
        ))
    }
}

#[derive(Deserialize)]
struct Remove {
    repo: String,
    number: u64,
    label: String,
}

impl Operation for Remove {
    fn call(&self) -> ApiCall {
        let labels = issues(&self.repo).join(self.number).join("labels");
        ApiCall::delete(labels.join(&self.label))
    }

    fn summary(&self) -> String {
        format!(
            "Remove the label {} from {}#{}",
            excerpt(&self.label),
            self.repo,
            self.number
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let issue = issues(&self.repo).join(self.number);
        let change = IssueChange {
            labels: Some(NamesChange::Remove(self.label.clone())),
            ..IssueChange::default()
        };
        Some(SubjectProbe::Issue(issue, change))
    }

    fn page(&self) -> String {
        format!("/issues/{}", self.number)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![MAY_START_AUTOMATION]
    }

    /// The label ends the path, where these names would lead to another endpoint.
    fn problem(&self) -> Option<&'static str> {
        ["", ".", ".."]
            .contains(&self.label.as_str())
            .then_some("`label` can't be . or ..")
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::check_labels("label", Some(std::slice::from_ref(&self.label)))
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let found = labels_of(github, &self.repo, self.number)?.ok_or(Unsure)?;
        Ok(Finding::confirmed_if(!has_label(&found, &self.label)))
    }
}
