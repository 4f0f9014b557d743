//! Who has access to a repository.

use serde::Deserialize;
use serde_json::json;

use super::{ApiCall, Endpoint, Operation, action, destructive, repo_param};
use crate::registry::{Action, Param, ParamKind};

/// What GitHub grants when no permission is sent.
const DEFAULT_PERMISSION: &str = "push";

pub(super) fn actions() -> [Action; 2] {
    let user = || Param::required("user", ParamKind::Login, "GitHub login");
    let permissions = ParamKind::choice(&["pull", "triage", "push", "maintain", "admin"]);
    let permission = Param {
        implied: Some(DEFAULT_PERMISSION.into()),
        ..Param::optional("permission", permissions, "Default push")
    };
    [
        destructive(action::<Add>(
            "add_collaborator",
            "Invite a user to a GitHub repository, or replace their role.",
            vec![repo_param(), user(), permission],
        )),
        destructive(action::<Remove>(
            "remove_collaborator",
            "Remove a collaborator from a GitHub repository.",
            vec![repo_param(), user()],
        )),
    ]
}

fn collaborator(repo: &str, user: &str) -> Endpoint {
    Endpoint::repo(repo).join("collaborators").join(user)
}

#[derive(Deserialize)]
struct Add {
    repo: String,
    user: String,
    permission: Option<String>,
}

impl Add {
    fn permission(&self) -> &str {
        self.permission.as_deref().unwrap_or(DEFAULT_PERMISSION)
    }
}

impl Operation for Add {
    fn call(&self) -> ApiCall {
        ApiCall::send("PUT", collaborator(&self.repo, &self.user), json!({"permission": self.permission}))
    }

    fn summary(&self) -> String {
        format!("Give {} {} access to {}", self.user, self.permission(), self.repo)
    }

    fn page(&self) -> String {
        format!("{}/settings/access", self.repo)
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = vec!["Any role they have now will be replaced, even a higher one."];
        if self.permission() == "admin" {
            warnings.push("An admin can delete the repository and give others access.");
        }
        warnings
    }
}

#[derive(Deserialize)]
struct Remove {
    repo: String,
    user: String,
}

impl Operation for Remove {
    fn call(&self) -> ApiCall {
        ApiCall::delete(collaborator(&self.repo, &self.user))
    }

    fn summary(&self) -> String {
        format!("Remove {} from {}", self.user, self.repo)
    }

    fn page(&self) -> String {
        format!("{}/settings/access", self.repo)
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Their fork of a private repository may be deleted."]
    }
}
