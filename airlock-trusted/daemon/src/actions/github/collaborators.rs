//! The actions that give and remove access to a repository.

use airlock_proto::cause::Remark;
use airlock_proto::request::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::reader::{Checked, Reader, Unsure};
use super::{ApiCall, Endpoint, NameKind, Operation, User, action, destructive, repo_param, roles};
use crate::actions::{Action, Param};
use crate::model::Finding;

/// What GitHub grants when no permission is sent.
const DEFAULT_PERMISSION: &str = "push";

pub(super) fn actions() -> Vec<Action> {
    let user = || Param::required("user", NameKind::Login, "GitHub login");
    let role_names = "pull, triage, push, maintain, admin or custom:NAME";
    let permission =
        Param::optional("permission", NameKind::Role, role_names).implying(DEFAULT_PERMISSION);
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

/// Whether the user is a collaborator in their own right, and not only through a team or the organisation.
fn is_direct(github: &mut Reader<'_>, repo: &str, user: &str) -> Checked<bool> {
    let list = Endpoint::repo(repo)
        .join("collaborators")
        .query("affiliation", "direct");
    Ok(github
        .all::<User>(&list)?
        .iter()
        .any(|found| found.is(user)))
}

#[derive(Deserialize)]
struct Access {
    /// The highest role from any source.
    role_name: String,
}

#[derive(Deserialize)]
struct Repository {
    owner: Option<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    #[serde(rename = "type")]
    kind: Option<String>,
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

    /// Judges a direct collaborator by their role. Gives `None` if it shows that they lack the one asked for.
    fn judge_role(&self, github: &mut Reader<'_>) -> Checked<Option<Finding>> {
        let access: Access = github
            .get(collaborator(&self.repo, &self.user).join("permission"))?
            .ok_or(Unsure)?;
        if roles::is_same(self.permission(), &access.role_name) {
            return Ok(Some(Verdict::Confirmed.into()));
        }
        let (Some(asked), Some(held)) = (
            roles::rank(self.permission()),
            roles::rank(&access.role_name),
        ) else {
            // Nothing says whether a custom role hides the other one.
            return Ok(Some(github.once_lists_are_current(Verdict::Unknown)));
        };
        if held < asked || self.is_personal(github)? {
            return Ok(None);
        }
        // A higher role hides their own. Only GitHub's reply tells a team's role from one that was never replaced.
        Ok(Some(if github.was_just_accepted() {
            Finding::from(Verdict::Confirmed).with_remark(Remark::HigherRole)
        } else {
            github.once_lists_are_current(Verdict::Unknown)
        }))
    }

    /// A person's repository has no teams, and GitHub ignores `permission` there.
    fn is_personal(&self, github: &mut Reader<'_>) -> Checked<bool> {
        let repo: Repository = github.get(Endpoint::repo(&self.repo))?.ok_or(Unsure)?;
        Ok(repo.owner.and_then(|owner| owner.kind).as_deref() == Some("User"))
    }
}

impl Operation for Add {
    fn call(&self) -> ApiCall {
        ApiCall::send(
            "PUT",
            collaborator(&self.repo, &self.user),
            json!({"permission": self.permission.as_deref().map(roles::api_name)}),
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
        if roles::is_custom(self.permission()) {
            warnings.push(
                "What this custom role allows is not shown here: see the organisation's settings.",
            );
        }
        warnings
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        // Membership is checked first, because everyone has the role `read` on a public repository.
        if github.holds(collaborator(&self.repo, &self.user))?
            && is_direct(github, &self.repo, &self.user)?
            && let Some(finding) = self.judge_role(github)?
        {
            return Ok(finding);
        }
        let offered = invited_as(github, &self.repo, &self.user)?;
        let invited = Finding::from(Verdict::Confirmed).with_remark(Remark::Invited);
        if offered
            .iter()
            .any(|role| roles::is_same(self.permission(), role))
        {
            return Ok(invited);
        }
        // An invitation to a custom role may name only the role that it is based on.
        Ok(
            match roles::is_custom(self.permission()) && !offered.is_empty() {
                true if github.was_just_accepted() => invited,
                true => Verdict::Unknown.into(),
                false => github.not_listed(),
            },
        )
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
        let has_access = github.holds(collaborator(&self.repo, &self.user))?;
        if (has_access && is_direct(github, &self.repo, &self.user)?)
            || !invited_as(github, &self.repo, &self.user)?.is_empty()
        {
            return Ok(github.not_listed());
        }
        let removed = Finding::from(Verdict::Confirmed);
        Ok(match has_access {
            false => removed,
            true if github.was_just_accepted() => removed.with_remark(Remark::AccessRemains),
            // They may have been added so recently that the list doesn't show them yet.
            true => github.once_lists_are_current(removed.with_remark(Remark::AccessRemains)),
        })
    }
}
