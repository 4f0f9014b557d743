//! The routes that the stand-in serves.

use serde_json::{Value, json};

use super::http::{Request, Response, url};
use super::state::{Invitation, Repo, World};

pub fn answer(world: &mut World, request: &Request) -> Response {
    let segments = request.segments();
    let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
    let response = match (request.method.as_str(), segments.as_slice()) {
        ("GET", ["user"]) => Some(Response::json(200, json!({"login": "owner"}))),
        (_, ["repos", owner, name, rest @ ..]) => {
            let name = format!("{owner}/{name}").to_lowercase();
            world.repos.get_mut(&name).and_then(|repo| in_repo(repo, &name, request, rest))
        }
        _ => None,
    };
    response.unwrap_or_else(|| Response::json(404, json!({"message": "Not Found"})))
}

/// None is a 404.
fn in_repo(repo: &mut Repo, name: &str, request: &Request, path: &[&str]) -> Option<Response> {
    Some(match (request.method.as_str(), path) {
        ("GET", []) => Response::json(200, json!({"full_name": name, "private": true})),
        ("GET", ["collaborators"]) => {
            page(request, repo.collaborators.iter().map(|(user, role)| json!({"login": user, "role_name": role})))
        }
        ("GET", ["collaborators", user]) => {
            repo.collaborators.get(&user.to_lowercase()).map(|_| Response::empty(204))?
        }
        ("GET", ["collaborators", user, "permission"]) => {
            let role = repo.collaborators.get(&user.to_lowercase()).map_or("none", String::as_str);
            Response::json(200, json!({"role_name": role, "user": {"login": user}}))
        }
        ("PUT", ["collaborators", user]) => add_collaborator(repo, &user.to_lowercase(), &request.json()),
        ("DELETE", ["collaborators", user]) => {
            repo.collaborators.remove(&user.to_lowercase());
            Response::empty(204)
        }
        ("GET", ["invitations"]) => page(request, repo.invitations.iter().map(invitation)),
        ("DELETE", ["invitations", id]) => {
            let index = repo.invitations.iter().position(|invitation| invitation.id.to_string() == *id)?;
            repo.invitations.remove(index);
            Response::empty(204)
        }
        _ => return None,
    })
}

fn add_collaborator(repo: &mut Repo, user: &str, body: &Value) -> Response {
    let role = match body["permission"].as_str().unwrap_or("push") {
        "pull" => "read",
        "push" => "write",
        role @ ("triage" | "maintain" | "admin") => role,
        _ => return Response::json(422, json!({"message": "Validation Failed"})),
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
    json!({"id": invitation.id, "invitee": {"login": invitation.user}, "permissions": invitation.role})
}

/// The page of a list that the request asks for, with a link to the next if there is one.
fn page(request: &Request, items: impl Iterator<Item = Value>) -> Response {
    let number = |name| request.query(name).and_then(|value| value.parse::<usize>().ok()).filter(|n| *n > 0);
    let (size, page) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
    let mut rest = items.skip(size * (page - 1));
    let response = Response::json(200, rest.by_ref().take(size).collect());
    if rest.next().is_none() {
        return response;
    }
    let others = request.query.iter().filter(|(name, _)| name != "page");
    let others: String = others.map(|(name, value)| format!("{name}={value}&")).collect();
    response.with_header("Link", format!("<{}?{others}page={}>; rel=\"next\"", url(&request.path), page + 1))
}
