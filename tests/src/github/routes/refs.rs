//! Serves the routes for branches and for the workflows that run on them.

use serde_json::json;

use super::{Call, Response};
use crate::github::{Repo, Run};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", ["git", "ref", "heads", name @ ..]) => {
            let (name, sha) = repo.branches.get_key_value(&name.join("/"))?;
            Response::json(
                200,
                json!({"ref": format!("refs/heads/{name}"), "object": {"type": "commit", "sha": sha}}),
            )
        }
        ("DELETE", ["git", "refs", "heads", name @ ..]) => delete(repo, &name.join("/")),
        ("POST", ["actions", "workflows", workflow, "dispatches"]) => {
            let workflow = repo.workflows.get(*workflow)?.clone();
            let on = call.text("ref").unwrap_or_default();
            let is_branch = repo
                .branches
                .contains_key(on.strip_prefix("refs/heads/").unwrap_or(&on));
            if !is_branch
                && !repo
                    .tags
                    .contains(on.strip_prefix("refs/tags/").unwrap_or(&on))
            {
                return Some(Response::error(422, "No ref found"));
            }
            repo.runs.push(Run {
                workflow,
                on,
                inputs: call.body["inputs"].clone(),
            });
            Response::empty(204)
        }
        _ => return None,
    })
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
