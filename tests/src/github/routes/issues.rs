//! Serves the routes for issues and comments, where a pull request counts as an issue too.

use serde_json::{Value, json};

use super::{Call, Response, invalid, object, refused, user};
use crate::github::{Comment, Issue, Repo};

const MAX_TITLE_CHARS: usize = 256;
const MAX_LABEL_CHARS: usize = 50;

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    Some(match (call.method, path) {
        ("GET", []) => {
            let wanted = |found: &&Issue| {
                call.wants_state(state(found))
                    && call.is_since(found.updated_at)
                    && call.wants("creator", &found.author)
            };
            call.page(repo.issues.iter().rev().filter(wanted).map(issue))
        }
        ("POST", []) => match opened(call) {
            Ok(new) => Response::json(201, issue(repo.open(new))),
            Err(refusal) => refusal,
        },
        ("GET", ["comments", id]) => {
            let mut comments = repo.issues.iter().flat_map(|found| &found.comments);
            Response::json(
                200,
                comment(comments.find(|found| found.id.to_string() == *id)?),
            )
        }
        ("GET", [number, "labels"]) => {
            call.page(repo.issue(number)?.labels.iter().map(|name| label(name)))
        }
        ("POST", [number, "labels"]) => add_labels(repo.issue(number)?, call),
        ("DELETE", [number, "labels", name]) => remove_label(repo.issue(number)?, name, call),
        ("GET", [number, "timeline"]) => call.page(timeline(repo.issue(number)?).into_iter()),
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
                return Some(refused("IssueComment", "Body cannot be blank"));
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

/// Builds the issue that this call opens.
pub fn opened(call: &Call) -> Result<Issue, Response> {
    if let Some(refusal) = refusal(call) {
        return Err(refusal);
    }
    Ok(Issue {
        author: call.login.clone(),
        title: call
            .title()
            .ok_or_else(|| invalid("Issue", "title", "missing_field"))?,
        assignees: call.names("assignees").unwrap_or_default(),
        body: call.text("body").filter(|body| !body.is_empty()),
        labels: call.names("labels").unwrap_or_default(),
        created_at: call.now,
        updated_at: call.now,
        ..Issue::default()
    })
}

fn refusal(call: &Call) -> Option<Response> {
    let labels = call.names("labels").unwrap_or_default();
    if call
        .title()
        .is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS)
    {
        Some(invalid("Issue", "title", "invalid"))
    } else if labels
        .iter()
        .any(|name| name.chars().count() > MAX_LABEL_CHARS)
    {
        Some(invalid("Label", "name", "invalid"))
    } else {
        None
    }
}

fn add_labels(subject: &mut Issue, call: &Call) -> Response {
    if let Some(refusal) = refusal(call) {
        return refusal;
    }
    for name in call.names("labels").unwrap_or_default() {
        if !subject
            .labels
            .iter()
            .any(|held| held.eq_ignore_ascii_case(&name))
        {
            subject.labels.push(name);
        }
    }
    subject.updated_at = call.now;
    Response::json(200, whole_labels(subject))
}

fn remove_label(subject: &mut Issue, name: &str, call: &Call) -> Response {
    let Some(index) = subject
        .labels
        .iter()
        .position(|held| held.eq_ignore_ascii_case(name))
    else {
        return Response::error(404, "Label does not exist");
    };
    subject.labels.remove(index);
    subject.updated_at = call.now;
    Response::json(200, whole_labels(subject))
}

fn update(subject: &mut Issue, call: &Call) -> Response {
    if let Some(refusal) = refusal(call) {
        return refusal;
    }
    // GitHub ignores `state_reason` unless the state changes.
    match call.body["state"].as_str() {
        Some("closed") if !subject.closed => {
            subject.closed = true;
            subject.state_reason = call.text("state_reason").or(Some("completed".into()));
        }
        Some("open") if subject.closed => {
            subject.closed = false;
            subject.state_reason = Some("reopened".into());
        }
        None | Some("open" | "closed") => {}
        Some(_) => return invalid("Issue", "state", "invalid"),
    }
    if call.body.get("body").is_some() {
        subject.body = call.text("body").filter(|body| !body.is_empty());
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

/// The fields that an issue and a pull request have in common.
pub fn common_fields(issue: &Issue) -> Value {
    let assignees: Value = issue.assignees.iter().map(|login| user(login)).collect();
    json!({
        "id": 900_000 + issue.number, "number": issue.number, "title": issue.title, "body": issue.body,
        "state": state(issue), "labels": labels(issue), "assignees": assignees,
        "user": user(&issue.author), "created_at": issue.created_at, "updated_at": issue.updated_at,
    })
}

fn issue(issue: &Issue) -> Value {
    let mut shown = common_fields(issue);
    shown["state_reason"] = json!(issue.state_reason);
    if let Some(pull) = &issue.pull {
        shown["pull_request"] =
            json!({"merged_at": pull.merged.as_ref().map(|_| issue.updated_at)});
    }
    object("issue", shown)
}

/// Of all that a timeline shows, only the merge queue's event is kept.
fn timeline(issue: &Issue) -> Option<Value> {
    let is_queued = issue.pull.as_ref()?.queued;
    is_queued.then(|| {
        json!({
            "id": 1, "node_id": "AMQE_1", "url": "", "actor": user("owner"), "event": "added_to_merge_queue",
            "commit_id": null, "commit_url": null, "created_at": issue.updated_at, "performed_via_github_app": null,
        })
    })
}

fn labels(issue: &Issue) -> Value {
    let brief = |name| json!({"name": name});
    issue.labels.iter().map(brief).collect()
}

fn whole_labels(issue: &Issue) -> Value {
    issue.labels.iter().map(|name| label(name)).collect()
}

fn label(name: &str) -> Value {
    object("label", json!({"name": name}))
}

fn comment(comment: &Comment) -> Value {
    let fields = json!({
        "id": comment.id, "user": user(&comment.author), "body": comment.body,
        "created_at": comment.created_at, "updated_at": comment.created_at,
    });
    object("issue-comment", fields)
}
