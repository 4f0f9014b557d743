//! Serves the routes for branches and tags.

use serde_json::json;

use super::{Call, Response, object};
use crate::github::{FIRST_COMMIT, Repo};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", ["git", "ref", "heads", name @ ..]) => {
            let (name, sha) = repo.branches.get_key_value(&name.join("/"))?;
            reference(&format!("refs/heads/{name}"), sha)
        }
        ("GET", ["git", "ref", "tags", name @ ..]) => {
            let name = repo.tags.get(&name.join("/"))?;
            let sha = repo
                .tag_objects
                .get(name)
                .map_or(FIRST_COMMIT, String::as_str);
            reference(&format!("refs/tags/{name}"), sha)
        }
        ("DELETE", ["git", "refs", "heads", name @ ..]) => delete(repo, &name.join("/")),
        _ => return None,
    })
}

fn reference(name: &str, sha: &str) -> Response {
    let fields = json!({"ref": name, "object": {"type": "commit", "sha": sha}});
    Response::json(200, object("git-ref", fields))
}

fn delete(repo: &mut Repo, name: &str) -> Response {
    if name == "main" {
        return Response::error(422, "Cannot delete the default branch");
    } else if repo.branches.remove(name).is_none() {
        return Response::error(422, "Reference does not exist");
    }
    for issue in &mut repo.issues {
        issue.closed |= issue
            .pull
            .as_ref()
            .is_some_and(|pull| pull.head == name || pull.base == name);
    }
    Response::empty(204)
}
