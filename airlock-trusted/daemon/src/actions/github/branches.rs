//! The action that deletes a branch.

use serde::Deserialize;

use super::call::encode_ref;
use super::reader::{Checked, Reader};
use super::{ApiCall, Endpoint, NameKind, Operation, action, destructive, repo_param};
use crate::actions::{Action, Param};
use crate::model::Finding;

pub(super) fn actions() -> Vec<Action> {
    vec![destructive(action::<Delete>(
        "delete_branch",
        "Delete a branch on GitHub.",
        vec![
            repo_param(),
            Param::required("branch", NameKind::Branch, ""),
        ],
    ))]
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
