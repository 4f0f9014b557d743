//! Tests that a batch is stored whole or not at all, and what asking twice gives.

use airlock_proto::message::Ask;
use airlock_proto::message::ErrorCode::{
    IdempotencyConflict, InvalidArguments, LimitReached, NotPermitted, Unavailable, UnknownRequest,
};
use airlock_proto::request::State;
use airlock_tests::{ADD, Gate, REMOVE, collaborator};
use serde_json::json;

use super::{USERS, adding, ask_for_three, execute, ids, states};
use crate::checks::refused;

#[test]
fn each_step_is_an_ordinary_request_with_the_batchs_reason_unless_it_has_its_own() {
    let gate = Gate::start();
    let own_reason = json!({"repo": "acme/app", "username": "@bob", "reason": "He has left."});
    let steps = [adding("ann"), ("github_remove_collaborator", own_reason)];

    let batch = gate
        .requester()
        .create_batch(&steps, json!({"reason": "The team changed."}))
        .unwrap();

    assert_eq!(states(&batch), [State::Pending; 2]);
    assert!(
        batch.next.contains("No reviewer is online"),
        "{}",
        batch.next
    );
    assert_eq!(json!(batch.requests[1])["batch"], json!(batch.id));
    let shown = gate.show(batch.requests[1].id);
    assert_eq!(shown["action"], REMOVE);
    assert_eq!(shown["reason"], "He has left.");
    assert_eq!(
        gate.show(batch.requests[0].id)["reason"],
        "The team changed."
    );
    assert_eq!(gate.requester().status().pending, 2);
}

#[test]
fn one_wrong_step_refuses_the_batch_by_its_number_and_stores_nothing() {
    let gate = Gate::with_workspace(
        "actions = ['github.*', 'fs.*']\nrepos = ['acme/*']",
        |config| {
            config.rule("deny", REMOVE, "");
        },
    );
    let before = gate.ledger().len();
    let bob_with = |name: &str, value| {
        let (action, mut arguments) = adding("bob");
        arguments[name] = value;
        (action, arguments)
    };

    for (step, code, names) in [
        (adding("not a login"), InvalidArguments, "`user`"),
        (bob_with("colour", json!("red")), InvalidArguments, "colour"),
        (
            bob_with("ttl_seconds", json!(60)),
            InvalidArguments,
            "for the whole batch",
        ),
        (
            bob_with("repo", json!("other/app")),
            NotPermitted,
            "other/app",
        ),
        (adding("ANN"), InvalidArguments, "identical to step 1"),
        (("github.launch", json!({})), NotPermitted, "no action"),
        (
            ("fs.read_file", json!({"path": "a"})),
            InvalidArguments,
            "local action",
        ),
        (
            (REMOVE, collaborator("bob")),
            NotPermitted,
            "denies this step",
        ),
    ] {
        let batch = gate
            .requester()
            .create_batch(&[adding("ann"), step, adding("cy")], json!({}));
        let message = refused(batch, code, names);
        assert!(message.contains("at step 2"), "{message}");
    }

    assert_eq!(gate.ledger().len(), before);
    assert_eq!(gate.requester().list(), []);
}

#[test]
fn a_batch_has_2_to_50_steps_and_only_the_known_options() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let steps: Vec<_> = (0..51).map(|n| adding(&format!("user{n}"))).collect();

    for count in [0, 1, 51] {
        refused(
            agent.create_batch(&steps[..count], json!({})),
            InvalidArguments,
            "2 to 50",
        );
    }
    for (options, names) in [
        (json!({"reason": null}), "reason"),
        (json!({"independent": "perhaps"}), "independent"),
        (json!({"parallel": true}), "parallel"),
    ] {
        refused(
            agent.create_batch(&steps[..2], options),
            InvalidArguments,
            names,
        );
    }

    let batch = agent
        .create_batch(&steps[..50], json!({"independent": "true"}))
        .unwrap();
    execute(&gate, &ids(&batch));
    assert_eq!(states(&agent.get_batch(batch.id, 0)), [State::Executed; 50]);
    assert_eq!(gate.gh.writes().len(), 50);
}

#[test]
fn each_step_counts_against_the_agents_limits() {
    let gate = Gate::start_with(|config| {
        config
            .limit("max_pending", 3)
            .limit("requests_per_minute", 5);
    });
    let mut agent = gate.requester();
    let alone = agent.ask_to_add("dee");
    let steps = USERS.map(adding);

    refused(
        agent.create_batch(&steps, json!({})),
        LimitReached,
        "leaves room for 2",
    );
    agent.cancel(alone);
    let batch = agent.create_batch(&steps, json!({})).unwrap();
    refused(
        agent.create(ADD, collaborator("eve")),
        LimitReached,
        "3 pending",
    );

    agent.batch(Ask::CancelBatch { id: batch.id }).unwrap();
    refused(
        agent.create_batch(&steps[..2], json!({})),
        LimitReached,
        "5 new requests a minute",
    );
    agent.ask_to_add("eve");
}

#[test]
fn a_store_that_cannot_be_written_takes_no_step() {
    let mut gate = Gate::start();
    gate.stop();
    gate.serve_with_breakable_store();
    let mut agent = gate.requester();

    gate.set_writable(false);
    refused(
        agent.create_batch(&USERS.map(adding), json!({})),
        Unavailable,
        "",
    );
    gate.set_writable(true);

    assert_eq!(agent.list(), []);
    assert_eq!(agent.status().pending, 0);
}

#[test]
fn a_step_that_is_open_outside_the_batch_refuses_it() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let open = agent.ask_to_add("bob");

    let message = refused(
        agent.create_batch(&USERS.map(adding), json!({})),
        InvalidArguments,
        &open.to_string(),
    );
    assert!(message.contains("at step 2"), "{message}");

    agent.cancel(open);
    let batch = ask_for_three(&gate);
    let overlapping = agent.create_batch(&[adding("dee"), adding("cy")], json!({}));
    refused(overlapping, InvalidArguments, &batch.id.to_string());
    assert_eq!(agent.ask_to_add("bob"), batch.requests[1].id);
}

#[test]
fn the_same_batch_comes_back_while_it_is_open_and_its_key_gives_it_for_ever() {
    let mut gate = Gate::start();
    let keyed = json!({"idempotency_key": "team"});
    let batch = ask_for_three(&gate);
    assert_eq!(
        gate.requester().ask_to_add_all(&USERS, keyed.clone()).id,
        batch.id
    );
    execute(&gate, &ids(&batch));
    gate.restart();
    let mut agent = gate.requester();

    assert_eq!(agent.ask_to_add_all(&USERS, keyed.clone()).id, batch.id);
    let other = agent.create_batch(&[adding("ann"), adding("bob")], keyed);
    refused(other, IdempotencyConflict, &batch.id.to_string());

    let repeat = ask_for_three(&gate);
    let earlier = gate.reviewer().open(repeat.requests[2].id).earlier;
    assert_eq!(earlier.unwrap().id, batch.requests[2].id);
}

#[test]
fn a_denied_batch_comes_back_denied_and_a_mended_one_is_reviewed() {
    let gate = Gate::start();
    let batch = ask_for_three(&gate);
    gate.review(&["deny", &batch.id.to_string(), "--note", "Not cy."])
        .success();

    assert_eq!(ask_for_three(&gate).id, batch.id);
    let mended = gate.requester().ask_to_add_all(&["ann", "bob"], json!({}));
    assert_eq!(states(&mended), [State::Pending; 2]);

    let alone = gate.requester().ask_to_add("dee");
    gate.reviewer().deny(alone, "No.");
    let wrapped = gate
        .requester()
        .create_batch(&[adding("eve"), adding("dee")], json!({}));
    refused(wrapped, NotPermitted, "just denied");
}

#[test]
fn another_agent_can_neither_see_nor_withdraw_a_batch() {
    let gate = Gate::start_with(|config| {
        config.agent("other", "actions = ['github.*']");
    });
    let id = ask_for_three(&gate).id;
    let mut other = gate.requester_of("other");

    for ask in [
        Ask::GetBatch {
            id,
            wait_seconds: 0,
        },
        Ask::GetBatch {
            id,
            wait_seconds: 50,
        },
        Ask::CancelBatch { id },
    ] {
        refused(other.batch(ask), UnknownRequest, "has no batch");
    }

    assert_eq!(
        states(&gate.requester().get_batch(id, 0)),
        [State::Pending; 3]
    );
}
