//! Tests batches, and requests that a reviewer decides together.

mod command_line;
mod intake;
mod notifications;
mod order;
mod pushes;
mod rules;
mod together;
mod verdicts;

use airlock_proto::batch::BatchView;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Phase, Review};
use airlock_tests::{ADD, Gate};
use serde_json::{Value, json};

const USERS: [&str; 3] = ["ann", "bob", "cy"];

fn adding(user: &str) -> (&'static str, Value) {
    (ADD, json!({"repo": "acme/app", "user": user}))
}

/// Asks to add [`USERS`], one after another.
#[track_caller]
fn ask_for_three(gate: &Gate) -> BatchView {
    gate.requester().ask_to_add_all(&USERS, json!({}))
}

fn ids(batch: &BatchView) -> Vec<RequestId> {
    batch.requests.iter().map(|step| step.id).collect()
}

fn states(batch: &BatchView) -> Vec<State> {
    batch.requests.iter().map(|step| step.state).collect()
}

fn phases(steps: &[Review]) -> Vec<Phase> {
    steps.iter().map(|step| step.request.phase).collect()
}

/// Approves these in one decision, and gives them as they are once none can go on.
#[track_caller]
fn execute(gate: &Gate, ids: &[RequestId]) -> Vec<Review> {
    let mut reviewer = gate.reviewer();
    reviewer.approve_together(ids).unwrap();
    reviewer.await_together(ids)
}

/// The user of each write that `gh` was asked for, in order.
fn users_written(gate: &Gate) -> Vec<String> {
    let words = gate.gh.writes().into_iter().flat_map(|call| call.argv);
    words
        .filter_map(|word| Some(word.split_once("/collaborators/")?.1.to_owned()))
        .collect()
}

/// Why each request that was queued went back to the reviewers.
fn lapses(gate: &Gate) -> Value {
    let entries = gate.entries_of_kind("approval_lapsed");
    entries
        .iter()
        .map(|entry| entry.details["cause"].clone())
        .collect()
}
