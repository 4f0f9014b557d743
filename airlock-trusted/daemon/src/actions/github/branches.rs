//! The actions that delete a branch and run a workflow.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::call::{encode, encode_ref};
use super::reader::{Checked, Reader, Unsure};
use super::{ApiCall, Endpoint, NameKind, Operation, action, destructive, repo_param};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

pub(super) fn actions() -> Vec<Action> {
    vec![
        destructive(action::<Dispatch>(
            "dispatch_workflow",
            "Run a GitHub Actions workflow.",
            vec![
                repo_param(),
                Param::required("workflow", NameKind::Workflow, "File name, such as ci.yml"),
                Param::required("ref", NameKind::Ref, "Branch or tag"),
                Param::optional(
                    "inputs",
                    ParamKind::list(NameKind::Input),
                    "Each name=value",
                ),
            ],
        )),
        destructive(action::<Delete>(
            "delete_branch",
            "Delete a branch on GitHub.",
            vec![
                repo_param(),
                Param::required("branch", NameKind::Branch, ""),
            ],
        )),
    ]
}

#[derive(Deserialize)]
struct Dispatch {
    repo: String,
    workflow: String,
    #[serde(rename = "ref")]
    git_ref: String,
    inputs: Option<Vec<String>>,
}

impl Dispatch {
    fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.inputs
            .iter()
            .flatten()
            .filter_map(|input| input.split_once('='))
    }
}

impl Operation for Dispatch {
    fn call(&self) -> ApiCall {
        let endpoint = Endpoint::repo(&self.repo)
            .join("actions")
            .join("workflows")
            .join(&self.workflow);
        let inputs: Map<String, Value> = self
            .inputs()
            .map(|(name, value)| (name.to_owned(), value.into()))
            .collect();
        let inputs = (!inputs.is_empty()).then_some(inputs);
        ApiCall::send(
            "POST",
            endpoint.join("dispatches"),
            json!({"ref": self.git_ref, "inputs": inputs}),
        )
    }

    fn summary(&self) -> String {
        format!(
            "Run workflow {} of {} on {}",
            self.workflow, self.repo, self.git_ref
        )
    }

    fn page(&self) -> String {
        format!("/actions/workflows/{}", encode(&self.workflow))
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Runs the code on that ref with the repository's secrets. It may deploy or publish."]
    }

    fn problem(&self) -> Option<&'static str> {
        let mut seen = BTreeSet::new();
        let twice = self
            .inputs()
            .any(|(name, _)| !seen.insert(name.to_lowercase()));
        twice.then_some("`inputs` names one input twice")
    }

    /// GitHub doesn't link a run to the dispatch that started it, so this can't be verified.
    fn check(&self, _: &mut Reader<'_>) -> Checked {
        Err(Unsure)
    }
}

#[derive(Deserialize)]
struct Delete {
    repo: String,
    branch: String,
}

impl Operation for Delete {
    fn call(&self) -> ApiCall {
        ApiCall::delete(
            Endpoint::repo(&self.repo)
                .join("git")
                .join("refs")
                .join("heads")
                .join_ref(&self.branch),
        )
    }

    fn summary(&self) -> String {
        format!("Delete branch {} of {}", self.branch, self.repo)
    }

    fn page(&self) -> String {
        format!("/tree/{}", encode_ref(&self.branch))
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Commits that are only on this branch may be lost, and its pull requests close."]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        Ok(Finding::confirmed_if(
            github
                .branch_head(Endpoint::repo(&self.repo), &self.branch)?
                .is_none(),
        ))
    }
}
