//! Serves the routes for accounts and for whole repositories.

use serde_json::{Value, json};

use super::{Call, Response, invalid, object, user};
use crate::github::{Repo, World};

pub fn of_accounts(world: &mut World, call: &Call, path: &[&str]) -> Option<Response> {
    let (owner, visibility) = match (call.method, path) {
        ("GET", ["user"]) => {
            return Some(Response::json(
                200,
                object("public-user", user(&world.login)),
            ));
        }
        // This route always creates the repository under the account that is logged in.
        ("POST", ["user", "repos"]) => (&world.login, None),
        ("POST", ["orgs", owner, "repos"]) => (
            world.organisations.get(&owner.to_lowercase())?,
            call.text("visibility"),
        ),
        _ => return None,
    };
    let name = call
        .text("name")
        .map(|name| format!("{owner}/{name}").to_lowercase());
    let Some(name) = name.filter(|name| !world.repos.contains_key(name)) else {
        let error = json!({
            "resource": "Repository", "code": "custom", "field": "name",
            "message": "name already exists on this account",
        });
        let body = json!({"message": "Repository creation failed.", "errors": [error]});
        return Some(Response::error_with(422, body));
    };
    let mut repo = Repo::default();
    repo.visibility = visibility.unwrap_or(
        if call.body["private"] == true {
            "private"
        } else {
            "public"
        }
        .into(),
    );
    repo.description = call.text("description");
    repo.created_at = call.now;
    repo.branches.clear();
    let response = Response::json(201, repository(&repo, &name));
    world.repos.insert(name, repo);
    Some(response)
}

pub fn answer(repo: &mut Repo, name: &str, call: &Call) -> Option<Response> {
    match call.method {
        "GET" => {}
        "PATCH" => {
            repo.visibility = call.text("visibility").unwrap_or(repo.visibility.clone());
            repo.archived = call.body["archived"].as_bool().unwrap_or(repo.archived);
        }
        _ => return None,
    }
    Some(Response::json(200, repository(repo, name)))
}

pub fn forks(world: &mut World, parent: &str, call: &Call) -> Option<Response> {
    let mut forks = world
        .repos
        .iter()
        .filter(|(_, repo)| repo.parent.as_deref() == Some(parent));
    match call.method {
        "GET" => return Some(call.page(forks.map(|(name, repo)| listed_fork(repo, name)))),
        "POST" => {}
        _ => return None,
    }
    let owner = match call.text("organization").map(|name| name.to_lowercase()) {
        Some(name) if world.organisations.contains(&name) => name,
        Some(_) => return Some(invalid("Fork", "organization", "invalid")),
        None => world.login.clone(),
    };
    // An account has at most one fork of a repository, and asking again gives that one.
    if let Some((name, fork)) = forks.find(|(name, _)| name.starts_with(&format!("{owner}/"))) {
        return Some(Response::json(202, repository(fork, name)));
    }
    let mut name = format!("{owner}/{}", parent.split_once('/')?.1);
    if world.repos.contains_key(&name) {
        name += "-1";
    }
    let mut fork = Repo::default();
    fork.parent = Some(parent.to_owned());
    fork.created_at = call.now;
    fork.visibility.clone_from(&world.repos[parent].visibility);
    fork.branches.clone_from(&world.repos[parent].branches);
    let response = Response::json(202, repository(&fork, &name));
    world.repos.insert(name, fork);
    Some(response)
}

fn fields(repo: &Repo, full_name: &str) -> Value {
    let (owner, name) = full_name.split_once('/').unwrap();
    let id = full_name.bytes().fold(0_u32, |id, byte| {
        id.wrapping_mul(31).wrapping_add(byte.into())
    });
    let mut account = user(owner);
    account["type"] = json!(if owner == "acme" {
        "Organization"
    } else {
        "User"
    });
    json!({
        "id": id, "name": name, "owner": account, "full_name": full_name, "default_branch": "main",
        "private": repo.visibility != "public", "visibility": repo.visibility, "fork": repo.parent.is_some(),
        "archived": repo.archived, "description": repo.description, "created_at": repo.created_at,
    })
}

fn listed_fork(repo: &Repo, name: &str) -> Value {
    object("full-repository", fields(repo, name))
}

fn repository(repo: &Repo, name: &str) -> Value {
    let mut shown = fields(repo, name);
    if let Some(parent) = &repo.parent {
        shown["parent"] = json!({"full_name": parent});
        shown["source"] = json!({"full_name": parent});
    }
    object("full-repository", shown)
}
