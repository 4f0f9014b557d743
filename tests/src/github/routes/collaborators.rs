//! Serves the routes for collaborators and invitations.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Call, Response, invalid, object, user};
use crate::github::{Invitation, Repo};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", ["collaborators"]) => list(repo, call),
        ("GET", ["collaborators", login]) => repo.role_of(login).map(|_| Response::empty(204))?,
        ("GET", ["collaborators", login, "permission"]) => {
            let everyones = if repo.visibility == "public" {
                "read"
            } else {
                "none"
            };
            let role = repo.role_of(login).unwrap_or(everyones);
            let folded = match repo.base_role(role) {
                "triage" => "read",
                "maintain" => "write",
                role => role,
            };
            Response::json(
                200,
                json!({"permission": folded, "role_name": role, "user": collaborator(login, role)}),
            )
        }
        ("PUT", ["collaborators", user]) => add(repo, &user.to_lowercase(), &call.body),
        ("DELETE", ["collaborators", user]) => {
            repo.collaborators.remove(&user.to_lowercase());
            Response::empty(204)
        }
        ("GET", ["invitations"]) => {
            call.page(repo.invitations.iter().map(|found| invitation(repo, found)))
        }
        ("DELETE", ["invitations", id]) => {
            let index = repo
                .invitations
                .iter()
                .position(|invitation| invitation.id.to_string() == *id)?;
            repo.invitations.remove(index);
            Response::empty(204)
        }
        _ => return None,
    })
}

fn add(repo: &mut Repo, user: &str, body: &Value) -> Response {
    let role = match body["permission"].as_str().unwrap_or("push") {
        "pull" => "read",
        "push" => "write",
        role @ ("triage" | "maintain" | "admin") => role,
        role if repo.custom_roles.contains_key(role) => role,
        _ => return invalid("Repository", "permission", "invalid"),
    };
    // Someone who has access already, if only through a team, needs no invitation.
    if repo.role_of(user).is_some() {
        repo.collaborators.insert(user.to_owned(), role.to_owned());
        return Response::empty(204);
    }
    let new = repo.invite(user, role);
    Response::json(201, invitation(repo, &new))
}

fn list(repo: &Repo, call: &Call) -> Response {
    let mut logins: BTreeSet<&String> = repo.collaborators.keys().collect();
    if call.wants("affiliation", "all") {
        logins.extend(repo.teams.values().flat_map(|team| &team.members));
    }
    call.page(
        logins
            .into_iter()
            .filter_map(|login| Some(collaborator(login, repo.role_of(login)?))),
    )
}

fn collaborator(login: &str, role: &str) -> Value {
    let mut shown = user(login);
    shown["role_name"] = json!(role);
    object("collaborator", shown)
}

/// GitHub's description allows only its own roles here, so a custom role shows as the one it extends.
fn invitation(repo: &Repo, invitation: &Invitation) -> Value {
    let fields = json!({
        "id": invitation.id, "invitee": user(&invitation.user), "permissions": repo.base_role(&invitation.role),
        "expired": false,
    });
    object("repository-invitation", fields)
}
