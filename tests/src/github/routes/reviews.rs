//! Serves the routes for reviews and their comments.

use serde_json::{Value, json};

use super::{Call, Response, object, pulls, user};
use crate::github::{Repo, Review, ReviewComment};

pub fn answer(repo: &mut Repo, call: &Call, path: &[&str]) -> Option<Response> {
    if let ("GET", ["comments", id]) = (call.method, path) {
        let pulls = repo.issues.iter().filter_map(|issue| issue.pull.as_ref());
        let mut comments = pulls.flat_map(|pull| &pull.review_comments);
        return Some(Response::json(
            200,
            comment(comments.find(|found| found.id.to_string() == *id)?),
        ));
    }
    let subject = repo.issue(path.first()?)?.clone();
    let pull = subject.pull?;
    Some(match (call.method, &path[1..]) {
        ("GET", ["reviews"]) => call.page(pull.reviews.iter().map(review)),
        ("GET", ["reviews", id]) => Response::json(
            200,
            review(
                pull.reviews
                    .iter()
                    .find(|found| found.id.to_string() == *id)?,
            ),
        ),
        ("GET", ["reviews", id, "comments"]) => call.page(
            pull.review_comments
                .iter()
                .filter(|found| found.review.to_string() == *id)
                .map(comment),
        ),
        ("POST", ["reviews"]) => {
            let head = pulls::head_sha(repo, &pull);
            create(repo, subject.number, head, call)
        }
        ("GET", ["comments"]) => call.page(
            pull.review_comments
                .iter()
                .filter(|found| call.is_since(found.created_at))
                .map(comment),
        ),
        ("POST", ["comments", id, "replies"]) => {
            let parent = pull
                .review_comments
                .iter()
                .find(|found| found.id.to_string() == *id)?;
            let reply = ReviewComment {
                id: repo.next_id(),
                author: call.login.clone(),
                body: call.text("body")?,
                // A thread is flat, so every reply names its first comment.
                in_reply_to: parent.in_reply_to.or(Some(parent.id)),
                created_at: call.now,
                ..parent.clone()
            };
            let response = Response::json(201, comment(&reply));
            repo.pull(subject.number).review_comments.push(reply);
            response
        }
        _ => return None,
    })
}

/// These routes give their errors as plain texts.
fn unprocessable(reason: &str) -> Response {
    Response::error_with(
        422,
        json!({"message": "Unprocessable Entity", "errors": [reason]}),
    )
}

fn create(repo: &mut Repo, number: usize, head: String, call: &Call) -> Response {
    let is_own = repo.issues[number - 1].author == call.login;
    let body = call.text("body").unwrap_or_default();
    let comments = call.body["comments"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let state = match call.body["event"].as_str() {
        Some("APPROVE") if is_own => {
            return unprocessable("Review Can not approve your own pull request");
        }
        Some("REQUEST_CHANGES") if is_own => {
            return unprocessable("Review Can not request changes on your own pull request");
        }
        Some("APPROVE") => "APPROVED",
        Some(_) if body.is_empty() && comments.is_empty() => {
            return unprocessable("Review Body can't be blank");
        }
        Some("REQUEST_CHANGES") => "CHANGES_REQUESTED",
        Some(_) => "COMMENTED",
        None => "PENDING",
    };
    let new = Review {
        id: repo.next_id(),
        author: call.login.clone(),
        state: state.to_owned(),
        body,
        commit: call.text("commit_id").unwrap_or(head),
        submitted_at: call.now,
    };
    for given in comments {
        let text = |field: &str| given[field].as_str().map(str::to_owned);
        let comment = ReviewComment {
            id: repo.next_id(),
            review: new.id,
            author: call.login.clone(),
            body: text("body").unwrap_or_default(),
            path: text("path").unwrap_or_default(),
            line: given["line"].as_u64().unwrap_or_default(),
            side: text("side"),
            in_reply_to: None,
            created_at: call.now,
        };
        repo.pull(number).review_comments.push(comment);
    }
    let response = Response::json(200, review(&new));
    let pull = repo.pull(number);
    pull.requested_reviewers
        .retain(|login| *login != call.login);
    pull.reviews.push(new);
    response
}

fn review(review: &Review) -> Value {
    let fields = json!({
        "id": review.id, "user": user(&review.author), "state": review.state, "body": review.body,
        "commit_id": review.commit, "submitted_at": review.submitted_at,
    });
    object("pull-request-review", fields)
}

fn comment(comment: &ReviewComment) -> Value {
    let mut shown = json!({
        "id": comment.id, "pull_request_review_id": comment.review, "user": user(&comment.author),
        "body": comment.body, "path": comment.path, "line": comment.line, "position": 1, "original_position": 1,
        "side": comment.side.as_deref().unwrap_or("RIGHT"),
        "created_at": comment.created_at, "updated_at": comment.created_at,
    });
    if let Some(parent) = comment.in_reply_to {
        shown["in_reply_to_id"] = json!(parent);
    }
    object("pull-request-review-comment", shown)
}
