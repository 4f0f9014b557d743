//! Serves the routes for collaborators and invitations.

use serde_json::{Value, json};

use super::{Call, Response, invalid};
use crate::github::{Invitation, Repo};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", ["collaborators"]) => call.page(
            repo.collaborators
                .iter()
                .map(|(user, role)| json!({"login": user, "role_name": role})),
        ),
        ("GET", ["collaborators", user]) => repo
            .collaborators
            .get(&user.to_lowercase())
            .map(|_| Response::empty(204))?,
        ("GET", ["collaborators", user, "permission"]) => {
            let everyones = if repo.visibility == "public" {
                "read"
            } else {
                "none"
            };
            let role = repo
                .collaborators
                .get(&user.to_lowercase())
                .map_or(everyones, String::as_str);
            let folded = match role {
                "triage" => "read",
                "maintain" => "write",
                role => role,
            };
            Response::json(
                200,
                json!({"permission": folded, "role_name": role, "user": {"login": user}}),
            )
        }
        ("PUT", ["collaborators", user]) => add(repo, &user.to_lowercase(), &call.body),
        ("DELETE", ["collaborators", user]) => {
            repo.collaborators.remove(&user.to_lowercase());
            Response::empty(204)
        }
        ("GET", ["invitations"]) => call.page(repo.invitations.iter().map(invitation)),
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
        _ => return invalid(),
    };
    match repo.collaborators.get_mut(user) {
        Some(held) => {
            role.clone_into(held);
            Response::empty(204)
        }
        None => Response::json(201, invitation(&repo.invite(user, role))),
    }
}

fn invitation(invitation: &Invitation) -> Value {
    json!({"id": invitation.id, "invitee": {"login": invitation.user}, "permissions": invitation.role, "expired": false})
}
