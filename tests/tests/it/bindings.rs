//! Checks that a decision needs a ready, unused binding from its own connection, and an unchanged
//! plan.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{Gate, Reviewer};

use crate::checks::{count, rejected};

/// Asserts that the approval is refused and recorded, and that the request can still be approved
/// properly.
#[track_caller]
fn decides_nothing(gate: &Gate, reviewer: &mut Reviewer, id: RequestId, binding: Digest) {
    let refusals = count(gate, id, "binding_refused");

    rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::BindingRefused,
    );

    assert_eq!(count(gate, id, "binding_refused"), refusals + 1);
    assert_eq!(
        (gate.requester().get(id).state, gate.gh.writes().len()),
        (State::Pending, 0)
    );
    assert_eq!(reviewer.execute(id).request.state, State::Executed);
}

fn pending() -> (Gate, Reviewer, RequestId) {
    let gate = Gate::start();
    let reviewer = gate.reviewer();
    let id = gate.requester().ask_to_add("bob");
    (gate, reviewer, id)
}

#[test]
fn one_that_was_never_issued() {
    let (gate, mut reviewer, id) = pending();
    reviewer.read(id);
    decides_nothing(&gate, &mut reviewer, id, Digest::of_bytes(b"a guess"));
}

#[test]
fn one_that_was_not_reported_ready() {
    let (gate, mut reviewer, id) = pending();
    let binding = reviewer.open(id).binding.unwrap();
    decides_nothing(&gate, &mut reviewer, id, binding);
}

#[test]
fn one_that_was_reported_ready_for_another_plan() {
    let (gate, mut reviewer, id) = pending();
    let binding = reviewer.open(id).binding.unwrap();
    let ready = Command::Ready {
        id,
        binding,
        plan_digest: Digest::of_bytes(b"another plan"),
    };
    rejected(reviewer.call(ready), RejectionCode::BindingRefused);
    decides_nothing(&gate, &mut reviewer, id, binding);
}

#[test]
fn one_from_another_connection() {
    let (gate, mut reviewer, id) = pending();
    let binding = reviewer.read(id);
    decides_nothing(&gate, &mut gate.reviewer(), id, binding);
}

#[test]
fn one_for_another_request() {
    let (gate, mut reviewer, id) = pending();
    let binding = reviewer.read(gate.requester().ask_to_add("carol"));
    decides_nothing(&gate, &mut reviewer, id, binding);
}

#[test]
fn one_from_before_a_restart() {
    let (mut gate, mut reviewer, id) = pending();
    let binding = reviewer.read(id);
    gate.restart();
    decides_nothing(&gate, &mut gate.reviewer(), id, binding);
}

#[test]
fn one_whose_plan_changed_in_a_reload() {
    let (mut gate, mut reviewer, id) = pending();
    let binding = reviewer.read(id);
    gate.config.timeout_seconds += 1;
    gate.reload();
    decides_nothing(&gate, &mut reviewer, id, binding);
}

#[test]
fn one_whose_hidden_environment_changed_in_a_reload() {
    let (mut gate, mut reviewer, id) = pending();
    let binding = reviewer.read(id);
    gate.config.line("github.env", r#"TZ = "UTC""#);
    gate.reload();
    decides_nothing(&gate, &mut reviewer, id, binding);
}

#[test]
fn a_used_one_cannot_be_replayed_for_a_retry() {
    let (gate, mut reviewer, id) = pending();
    gate.gh.fail(500);
    let binding = reviewer.read(id);
    reviewer.call(Command::approve(id, binding)).unwrap();
    reviewer.await_attempt(id);

    rejected(
        reviewer.call(Command::Retry {
            id,
            binding,
            checked: true,
            assertion: None,
        }),
        RejectionCode::BindingRefused,
    );

    assert_eq!(
        (gate.gh.writes().len(), count(&gate, id, "binding_refused")),
        (1, 1)
    );
}
