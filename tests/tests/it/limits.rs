//! Checks that going over a limit gets a refusal that names it, and that the daemon keeps serving.

use airlock_proto::limits::{FRAME_BYTES, FRAME_DEPTH};
use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::{InvalidArguments, LimitReached};
use airlock_tests::{ADD, Gate, collaborator};
use serde_json::json;

use crate::checks::{bob_with, refused};

/// Starts a gate with this limit and a second agent, which the first one's excess must not affect.
fn gate_with_limit(name: &str, value: u32) -> Gate {
    Gate::start_with(|config| {
        config
            .limit(name, value)
            .agent("other", r#"actions = ["github.*"]"#);
    })
}

#[test]
fn pending_requests() {
    let gate = gate_with_limit("max_pending", 3);
    let mut agent = gate.requester();
    let [first, ..] = ["u1", "u2", "u3"].map(|user| agent.ask_to_add(user));

    refused(agent.create(ADD, collaborator("u4")), LimitReached, "3");

    assert_eq!(agent.ask_to_add("u1"), first, "asking twice takes no room");
    gate.requester_of("other").ask_to_add("u4");
    agent.cancel(first);
    agent.ask_to_add("u4");
}

#[test]
fn new_requests_a_minute() {
    let gate = gate_with_limit("requests_per_minute", 2);
    let [first, _] = ["u1", "u2"].map(|user| gate.requester().ask_to_add(user));
    gate.requester().cancel(first);

    refused(
        gate.requester().create(ADD, collaborator("u3")),
        LimitReached,
        "minute",
    );

    assert_eq!(gate.requester().list().len(), 2);
    gate.requester_of("other").ask_to_add("u3");
}

#[test]
fn connections() {
    let gate = gate_with_limit("max_connections", 2);
    let mut open = [gate.requester(), gate.requester()];
    assert_ne!(open[0].status().session_id, open[1].status().session_id);

    refused(
        gate.requester().call(Ask::Status),
        LimitReached,
        "connections",
    );

    gate.requester_of("other").status();
    drop(open);
    gate.reviewer()
        .wait_for("the connections to end", |overview| {
            overview
                .agents
                .iter()
                .all(|agent| agent.connections == 0)
                .then_some(())
        });
    gate.requester().status();
}

#[test]
fn frame_size() {
    let gate = Gate::start();
    let frame = |length: usize| {
        let call = r#"{"id": 1, "ask": "status"}"#;
        format!("{call}{}\n", " ".repeat(length - call.len()))
    };
    let mut agent = gate.requester();

    agent.send_bytes(frame(FRAME_BYTES));
    agent.answer().unwrap();
    agent.send_bytes(frame(FRAME_BYTES + 1));
    refused(agent.answer(), LimitReached, "8 MiB");

    gate.requester().status();
}

#[test]
fn frame_depth() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let nested = (0..FRAME_DEPTH).fold(json!("bob"), |inner, _| json!([inner]));

    refused(
        agent.create(ADD, bob_with(json!({"user": nested}))),
        LimitReached,
        "32",
    );

    assert_eq!(agent.list(), []);
}

#[test]
fn a_frame_that_is_begun_and_never_finished() {
    let gate = Gate::start();
    let mut idle = gate.requester();
    let mut stalled = gate.requester();
    idle.status();

    stalled.send_bytes(r#"{"id": 1, "ask": "#);

    refused(stalled.answer(), LimitReached, "10");
    assert!(stalled.receive().is_none());
    idle.status();
}

#[test]
fn frames_that_are_no_call() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for frame in [
        &b"hello\n"[..],
        b"\xff\xfe\n",
        b"[]\n",
        b"{\"id\": 1, \"ask\": \"status\", \"agent\": \"other\"}\n",
    ] {
        agent.send_bytes(frame);
        refused(agent.answer(), InvalidArguments, "");
    }
    assert_eq!(agent.status().agent, "default");
}

#[test]
fn options_are_accepted_at_their_limit_and_refused_past_it() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    for (name, at, past) in [
        (
            "reason",
            json!("é".repeat(1000)),
            json!("é".repeat(1000) + "x"),
        ),
        (
            "idempotency_key",
            json!("k".repeat(128)),
            json!("k".repeat(129)),
        ),
        ("ttl_seconds", json!(1), json!(0)),
        ("ttl_seconds", json!(604_800), json!(604_801)),
        ("wait_seconds", json!(50), json!(51)),
    ] {
        refused(
            agent.create(ADD, bob_with(json!({name: past}))),
            InvalidArguments,
            name,
        );
        agent.create(ADD, bob_with(json!({name: at}))).unwrap();
    }
}

#[test]
fn a_reviewers_note() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob").to_string();

    gate.review(&["deny", &id, "--note", &"n".repeat(2001)])
        .exits(1)
        .says("note");
    gate.review(&["deny", &id, "--note", &"n".repeat(2000)])
        .success();
}
