//! The actions that give and remove access to a repository.

use airlock_proto::request::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::reader::{Checked, Reader, Unsure};
use super::{ApiCall, Endpoint, NameKind, Operation, User, action, destructive, repo_param};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

/// What GitHub grants when no permission is sent.
const DEFAULT_PERMISSION: &str = "push";

pub(super) fn actions() -> Vec<Action> {
    let user = || Param::required("user", NameKind::Login, "GitHub login");
    let permissions = ParamKind::choice(&["pull", "triage", "push", "maintain", "admin"]);
    let permission = Param::optional("permission", permissions, "").implying(DEFAULT_PERMISSION);
    vec![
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
struct Invitation {
    invitee: Option<User>,
    permissions: String,
    #[serde(default)]
    expired: bool,
}

/// The roles that a user is invited to take.
fn invited_as(github: &mut Reader<'_>, repo: &str, user: &str) -> Checked<Vec<String>> {
    let all: Vec<Invitation> = github.all(&Endpoint::repo(repo).join("invitations"))?;
    let is_theirs = |sent: &Invitation| {
        !sent.expired
            && sent
                .invitee
                .as_ref()
                .is_some_and(|invitee| invitee.is(user))
    };
    Ok(all
        .into_iter()
        .filter(is_theirs)
        .map(|invitation| invitation.permissions)
        .collect())
}

#[derive(Deserialize)]
struct Access {
    role_name: String,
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
        ApiCall::send(
            "PUT",
            collaborator(&self.repo, &self.user),
            json!({"permission": self.permission}),
        )
    }

    fn summary(&self) -> String {
        format!(
            "Give {} {} access to {}",
            self.user,
            self.permission(),
            self.repo
        )
    }

    fn page(&self) -> String {
        "/settings/access".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = vec!["Any role they have now will be replaced, even a higher one."];
        if self.permission() == "admin" {
            warnings.push("An admin can delete the repository and give others access.");
        }
        warnings
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let role = match self.permission() {
            "pull" => "read",
            "push" => "write",
            other => other,
        };
        // Membership is checked first, because everyone has the role `read` on a public repository.
        if github.holds(collaborator(&self.repo, &self.user))? {
            let access: Access = github
                .get(collaborator(&self.repo, &self.user).join("permission"))?
                .ok_or(Unsure)?;
            if access.role_name == role {
                return Ok(Verdict::Confirmed.into());
            }
        }
        let invited = invited_as(github, &self.repo, &self.user)?
            .iter()
            .any(|offered| offered == role);
        Ok(Finding {
            remark: invited.then_some(airlock_proto::cause::Remark::Invited),
            ..Finding::confirmed_if(invited)
        })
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
        "/settings/access".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec!["Their fork of a private repository may be deleted."]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let direct: Vec<User> = github.all(
            &Endpoint::repo(&self.repo)
                .join("collaborators")
                .query("affiliation", "direct"),
        )?;
        let is_gone = !direct.iter().any(|user| user.is(&self.user));
        Ok(Finding::confirmed_if(
            is_gone && invited_as(github, &self.repo, &self.user)?.is_empty(),
        ))
    }
}
