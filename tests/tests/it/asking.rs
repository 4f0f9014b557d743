//! Tests requests that are repeated, outlive a restart, get no answer or have bad arguments.

use airlock_proto::message::ErrorCode::{IdempotencyConflict, InvalidArguments, NotPermitted};
use airlock_proto::request::State;
use airlock_proto::reviewer::Command;
use airlock_tests::{ADD, Gate, collaborator};
use serde_json::json;

use crate::checks::{bob_with, refused};

#[test]
fn identical_ignores_the_reason_and_letter_case_but_not_the_agent() {
    let gate = Gate::start_with(|config| {
        config.agent("other", r#"actions = ["github.*"]"#);
    });
    let id = gate.requester().ask_to_add("bob");
    let respelt =
        json!({"repo": "Acme/APP", "user": " Bob ", "reason": "Another.", "ttl_seconds": 600});

    assert_eq!(gate.requester().create(ADD, respelt).unwrap().id, id);
    assert_ne!(gate.requester_of("other").ask_to_add("bob"), id);
}

#[test]
fn a_key_names_one_request_for_good() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let id = agent
        .create(ADD, bob_with(json!({"idempotency_key": "first"})))
        .unwrap()
        .id;
    assert_eq!(
        agent
            .create(ADD, bob_with(json!({"idempotency_key": "second"})))
            .unwrap()
            .id,
        id
    );
    gate.reviewer().execute(id);

    for key in ["first", "second"] {
        let again = agent
            .create(ADD, bob_with(json!({"idempotency_key": key})))
            .unwrap();
        assert_eq!((again.id, again.state), (id, State::Executed));
        let other_content = bob_with(json!({"idempotency_key": key, "user": "carol"}));
        refused(agent.create(ADD, other_content), IdempotencyConflict, "key");
    }
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_denial_comes_back_with_its_note_until_it_is_lifted() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    gate.review(&["deny", &id.to_string(), "--note", "Bob has left."])
        .success();

    let again = agent
        .create(
            ADD,
            bob_with(json!({"reason": "It is urgent.", "idempotency_key": "new"})),
        )
        .unwrap();
    assert_eq!(
        (again.id, again.state, again.note.as_deref()),
        (id, State::Denied, Some("Bob has left."))
    );

    gate.reviewer().call(Command::LiftDenial { id }).unwrap();
    assert_eq!(
        agent
            .create(ADD, bob_with(json!({"idempotency_key": "new"})))
            .unwrap()
            .state,
        State::Pending
    );
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn asking_again_after_a_run_goes_to_a_person_with_the_earlier_one_beside_it() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let first = agent.ask_to_add("bob");
    reviewer.execute(first);

    let second = reviewer.open(agent.ask_to_add("bob"));

    assert_eq!(
        (second.request.state, second.earlier.unwrap().id),
        (State::Pending, first)
    );
    assert_eq!(gate.gh.writes().len(), 1);
}

#[test]
fn a_pending_request_keeps_its_id_digest_and_deadline_across_a_crash() {
    let mut gate = Gate::start();
    let before = gate.requester().create(ADD, collaborator("bob")).unwrap();

    gate.kill();
    gate.serve();

    assert_eq!(gate.requester().get(before.id), before);
    gate.approve(before.id).success();
}

#[test]
fn silence_is_pending_then_expired_and_both_say_that_nothing_ran() {
    let gate = Gate::start();
    let mut agent = gate.requester();

    let pending = agent
        .create(ADD, bob_with(json!({"ttl_seconds": 1})))
        .unwrap();
    let expired = agent.wait_until_final(pending.id);

    assert_eq!(
        (pending.state, expired.state),
        (State::Pending, State::Expired)
    );
    assert!(
        pending.next.contains("Not run") && expired.next.contains("Not run"),
        "{pending:?} {expired:?}"
    );
    assert_ne!(agent.ask_to_add("bob"), pending.id);
}

#[test]
fn bad_arguments_are_all_named_at_once_and_nothing_is_stored() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let ledger = gate.ledger();

    refused(
        agent.create(ADD, bob_with(json!({"approved": true}))),
        InvalidArguments,
        "approved",
    );
    refused(
        agent.create("shell.run", json!({"command": "true"})),
        NotPermitted,
        "shell.run",
    );
    let message = refused(
        agent.create(ADD, json!({"repo": "app", "permission": "root"})),
        InvalidArguments,
        "repo",
    );

    assert!(
        ["user", "permission", "reason"]
            .iter()
            .all(|name| message.contains(name)),
        "{message}"
    );
    assert_eq!(gate.ledger(), ledger);
}

#[test]
fn spelling_out_the_default_permission_does_not_escape_a_denial() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let id = agent.ask_to_add("bob");
    gate.reviewer().deny(id, "No.");

    let again = agent
        .create(ADD, bob_with(json!({"permission": "push"})))
        .unwrap();

    assert_eq!((again.id, again.state), (id, State::Denied));
}
