//! Serves the one GraphQL mutation that Airlock sends, which has no counterpart in the REST API.

use serde_json::json;

use super::{Call, Response, pulls};
use crate::github::{REPLY_MARK, World};

const MUTATION: &str = "markPullRequestReadyForReview";

pub fn answer(world: &mut World, call: &Call) -> Response {
    if !call.request.is_write()
        || !call
            .text("query")
            .is_some_and(|query| query.contains(MUTATION))
    {
        return error("UNPROCESSABLE", "The stand-in knows no such operation");
    }
    if !call.may_write {
        return error(
            "FORBIDDEN",
            "Resource not accessible by personal access token",
        );
    }
    // The id may be in the query or in a variable of any name.
    let sent = call.body.to_string();
    let words: Vec<&str> = sent
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .collect();
    for issue in world.repos.values_mut().flat_map(|repo| &mut repo.issues) {
        let id = pulls::node_id(issue.number);
        if let Some(pull) = &mut issue.pull
            && words.contains(&id.as_str())
        {
            pull.draft = false;
            issue.updated_at = call.now;
            let shown = json!({"id": id, "number": issue.number, "isDraft": false});
            let result = json!({"clientMutationId": REPLY_MARK, "pullRequest": shown});
            return Response::json(200, json!({"data": {MUTATION: result}}));
        }
    }
    error(
        "NOT_FOUND",
        "Could not resolve to a node with the global id",
    )
}

/// GraphQL reports an error with a status of 200.
fn error(kind: &str, message: &str) -> Response {
    let error =
        json!({"type": kind, "path": [MUTATION], "message": format!("{message} {REPLY_MARK}")});
    Response::json(200, json!({"data": {MUTATION: null}, "errors": [error]}))
}
