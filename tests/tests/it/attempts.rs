//! Tests attempts that fail or are uncertain, and how they are retried or closed.

use std::fs;

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::AttemptCode::{MissingExecutable, NonzeroExit, Timeout};
use airlock_proto::reviewer::AttemptStatus::{Failed, Succeeded, Uncertain};
use airlock_proto::reviewer::{Command, Phase, RejectionCode};
use airlock_tests::{ADD, Gate, Output};
use serde_json::json;

use crate::checks::{attempts, bob_with, count, plan_digest, rejected, retry};

fn retry_on_the_command_line(gate: &Gate, id: RequestId, flags: &[&str]) -> Output {
    let plan = plan_digest(gate, id);
    gate.review(&[&["retry", &id.to_string(), "--plan", &plan], flags].concat())
}

#[test]
fn an_uncertain_attempt_is_retried_only_on_the_reviewers_word() {
    let gate = Gate::start();
    gate.gh.fail(502);
    let id = gate.requester().ask_to_add("bob");
    assert_eq!(gate.reviewer().execute(id).request.phase, Phase::Attention);
    gate.gh.succeed();

    retry_on_the_command_line(&gate, id, &[])
        .exits(1)
        .says("--checked");
    assert_eq!(gate.gh.writes().len(), 1);
    retry_on_the_command_line(&gate, id, &["--checked"]).success();

    assert_eq!(
        attempts(&gate.reviewer().open(id)),
        [(Uncertain, Some(NonzeroExit)), (Succeeded, None)]
    );
    assert_eq!(
        (
            gate.gh.writes().len(),
            count(&gate, id, "approved_for_execution")
        ),
        (2, 2)
    );
}

#[test]
fn an_attempt_that_certainly_did_not_start_is_retried_without_a_check() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();
    let binding = reviewer.read(id);
    let aside = gate.folder().join("aside");
    fs::rename(gate.gh.path(), &aside).unwrap();

    reviewer.call(Command::approve(id, binding)).unwrap();
    assert_eq!(
        attempts(&reviewer.await_attempt(id)),
        [(Failed, Some(MissingExecutable))]
    );
    assert_eq!(gate.requester().get(id).state, State::Approved);

    fs::rename(aside, gate.gh.path()).unwrap();
    retry_on_the_command_line(&gate, id, &[]).success();
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_run_past_its_timeout_is_uncertain_and_leaves_no_process() {
    let gate = Gate::start_with(|config| config.timeout_seconds = 3);
    let hold = gate.gh.hold_with_grandchild();

    let review = gate.reviewer().execute(gate.requester().ask_to_add("bob"));

    assert_eq!(attempts(&review), [(Uncertain, Some(Timeout))]);
    hold.wait_until_gone();
}

#[test]
fn what_a_finished_child_leaves_behind_is_ended() {
    let gate = Gate::start();
    let hold = gate.gh.hold_with_grandchild();
    hold.release();

    let review = gate.reviewer().execute(gate.requester().ask_to_add("bob"));

    assert_eq!(attempts(&review), [(Succeeded, None)]);
    hold.wait_until_gone();
}

#[test]
fn closing_gives_the_agent_the_note_and_allows_no_more_attempts() {
    let gate = Gate::start();
    gate.gh.fail(422);
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();
    let review = reviewer.execute(id);
    assert_eq!(review.attempts[0].http_status, Some(422));
    assert!(review.suggested_note.unwrap().contains("422"));
    let binding = reviewer.read(id);

    gate.review(&["close", &id.to_string(), "--note", "No such user."])
        .success();

    let closed = gate.requester().get(id);
    assert_eq!(
        (closed.state, closed.note.as_deref()),
        (State::Closed, Some("No such user."))
    );
    rejected(
        reviewer.call(Command::Retry {
            id,
            binding,
            checked: true,
            assertion: None,
        }),
        RejectionCode::AlreadyDecided,
    );
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_request_with_no_attempt_or_a_running_one_is_neither_retried_nor_closed() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let hold = gate.gh.hold();
    let neither = || {
        retry_on_the_command_line(&gate, id, &["--checked"]).exits(1);
        gate.review(&["close", &id.to_string(), "--manually-executed"])
            .exits(1);
    };

    neither();
    gate.reviewer().approve(id);
    hold.wait_until_started();
    neither();

    hold.release();
    assert_eq!(gate.requester().wait_until_final(id).state, State::Executed);
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn the_fifth_failed_attempt_closes_the_request() {
    let gate = Gate::start();
    gate.gh.fail(500);
    let id = gate.requester().ask_to_add("bob");
    let mut reviewer = gate.reviewer();

    let mut states = vec![reviewer.execute(id).request.state];
    for _ in 2..=5 {
        retry(&mut reviewer, id, true).unwrap();
        states.push(reviewer.await_attempt(id).request.state);
    }

    assert_eq!(
        states,
        [
            State::Approved,
            State::Approved,
            State::Approved,
            State::Approved,
            State::Closed
        ]
    );
    assert_eq!(gate.gh.writes().len(), 5);
}

#[test]
fn an_attempted_request_closes_at_its_deadline_since_expired_would_mean_not_run() {
    let gate = Gate::start();
    gate.gh.fail(500);
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent
        .create(ADD, bob_with(json!({"ttl_seconds": 5})))
        .unwrap()
        .id;

    reviewer.approve(id);

    assert_eq!(agent.wait_until_final(id).state, State::Closed);
}
