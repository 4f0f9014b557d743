//! Serves the routes for accounts and for whole repositories.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Call, Response, invalid};
use crate::github::{Repo, World};

pub fn of_accounts(world: &mut World, call: &Call, path: &[&str]) -> Option<Response> {
    let (owner, visibility) = match (call.method, path) {
        ("GET", ["user"]) => return Some(Response::json(200, json!({"login": world.login}))),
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
        return Some(invalid());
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
    (repo.description, repo.created_at, repo.branches) =
        (call.text("description"), call.now, BTreeMap::new());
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

fn repository(repo: &Repo, name: &str) -> Value {
    json!({
        "full_name": name, "private": repo.visibility != "public", "visibility": repo.visibility,
        "archived": repo.archived, "description": repo.description, "created_at": repo.created_at,
    })
}
