//! Serves the routes for issues and comments, where a pull request counts as an issue too.

use serde_json::{Value, json};

use super::{Call, Response, invalid};
use crate::github::{Comment, Issue, Repo};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", []) => {
            let wanted =
                |found: &&Issue| call.wants_state(state(found)) && call.is_since(found.updated_at);
            call.page(repo.issues.iter().rev().filter(wanted).map(issue))
        }
        ("POST", []) => {
            opened(call).map_or_else(invalid, |new| Response::json(201, issue(repo.open(new))))
        }
        ("GET", [number]) => Response::json(200, issue(repo.issue(number)?)),
        ("PATCH", [number]) => update(repo.issue(number)?, call),
        ("GET", [number, "comments"]) => call.page(
            repo.issue(number)?
                .comments
                .iter()
                .filter(|found| call.is_since(found.created_at))
                .map(comment),
        ),
        ("POST", [number, "comments"]) => {
            let id = repo.next_id();
            let subject = repo.issue(number)?;
            let Some(body) = call.text("body").filter(|body| !body.trim().is_empty()) else {
                return Some(invalid());
            };
            subject.updated_at = call.now;
            subject.comments.push(Comment {
                id,
                author: call.login.clone(),
                body,
                created_at: call.now,
            });
            Response::json(201, comment(subject.comments.last()?))
        }
        _ => return None,
    })
}

/// Builds the issue that this call opens, or returns `None` if it has no title.
pub fn opened(call: &Call) -> Option<Issue> {
    Some(Issue {
        author: call.login.clone(),
        title: call.title()?,
        body: call.text("body").filter(|body| !body.is_empty()),
        labels: call.names("labels").unwrap_or_default(),
        created_at: call.now,
        updated_at: call.now,
        ..Issue::default()
    })
}

fn update(subject: &mut Issue, call: &Call) -> Response {
    match call.body["state"].as_str() {
        None => {}
        Some(state @ ("open" | "closed")) => subject.closed = state == "closed",
        Some(_) => return invalid(),
    }
    subject.title = call.title().unwrap_or(subject.title.clone());
    subject.labels = call.names("labels").unwrap_or(subject.labels.clone());
    subject.assignees = call.names("assignees").unwrap_or(subject.assignees.clone());
    subject.updated_at = call.now;
    Response::json(200, issue(subject))
}

pub fn state(issue: &Issue) -> &'static str {
    if issue.closed { "closed" } else { "open" }
}

pub fn issue(issue: &Issue) -> Value {
    let named = |key: &str, names: &[String]| {
        names
            .iter()
            .map(|name| json!({key: name}))
            .collect::<Value>()
    };
    let mut shown = json!({
        "id": 900_000 + issue.number, "number": issue.number, "title": issue.title, "body": issue.body,
        "state": state(issue), "labels": named("name", &issue.labels), "assignees": named("login", &issue.assignees),
        "user": {"login": issue.author}, "created_at": issue.created_at, "updated_at": issue.updated_at,
    });
    if let Some(pull) = &issue.pull {
        shown["pull_request"] =
            json!({"merged_at": pull.merged.as_ref().map(|_| issue.updated_at)});
    }
    shown
}

fn comment(
    Comment {
        id,
        author,
        body,
        created_at,
    }: &Comment,
) -> Value {
    json!({"id": id, "user": {"login": author}, "body": body, "created_at": created_at, "updated_at": created_at})
}
