//! Tests the one review of a batch, or of requests that a reviewer marked.

use airlock_review::layout::{Layout, PlainText};
use airlock_tests::{ADD, Gate, REMOVE, collaborator};
use serde_json::{Value, json};

use crate::checks::{bob_with, first_attempt_entry};
use crate::github_actions::with_sample_data;
use crate::show_rows::{Rows, rows_of};

#[test]
#[ignore = "needs gh"]
fn steps_of_one_kind_share_their_command_and_each_shows_its_subject_and_its_differences() {
    let (_github, gate) = with_sample_data();
    let label = |number: u64, label: &str| {
        let arguments = json!({"repo": "acme/app", "number": number, "labels": [label]});
        ("github.add_labels", arguments)
    };
    let comment = json!({"repo": "acme/app", "number": 1, "body": "Sorted"});
    let steps = [
        label(1, "bug"),
        label(2, "docs"),
        ("github.comment", comment),
        label(3, "bug"),
    ];
    let batch = gate.requester().create_batch(&steps, json!({})).unwrap();

    rows_of(&gate, batch.id)
        .has_in_order(&[
            "Step 1",
            r#"Issue "Old""#,
            "labels [\"bug\"]\n‹A› repos/acme/app/issues/1/labels",
            "Step 2",
            r#"Pull "Fix""#,
            "labels [\"docs\"]\n‹A› repos/acme/app/issues/2/labels",
            "Step 3",
            "Warning Publishes this text",
            "body │ Sorted",
            "-- repos/acme/app/issues/1/comments",
            "Step 4",
            "‹A› repos/acme/app/issues/3/labels",
            "Steps 1, 2, 4 each run this",
            "-- ‹A›",
        ])
        .has_times(2, "Command")
        .has_times(1, "Fetched")
        .has_times(1, "Agent says");

    let shown = gate.show(batch.id);
    assert_eq!(shown["id"], json!(batch.id));
    gate.approve(batch.id).success();
    for (step, request) in batch.requests.iter().enumerate() {
        assert_eq!(shown["steps"][step]["id"], json!(request.id));
        assert_eq!(shown["steps"][step]["binding"], Value::Null);
        assert!(first_attempt_entry(&gate, request.id)["subject_digest"].is_string());
    }
}

#[test]
fn marked_requests_share_only_what_they_have_in_common() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let triage = bob_with(json!({"user": "ann", "permission": "triage"}));
    let admin = bob_with(json!({"permission": "admin", "reason": "He asked."}));
    let asked = [(ADD, triage), (ADD, admin), (REMOVE, collaborator("eve"))];
    let reviews =
        asked.map(|(action, arguments)| reviewer.open(agent.create(action, arguments).unwrap().id));

    let text = PlainText {
        columns: None,
        now: jiff::ZonedDateTime::now(),
    };
    let rows = Rows::of(&text.layout(&Layout::together(&reviews)));

    rows.has_in_order(&[
        "Step 1",
        "‹A› repos/acme/app/collaborators/ann",
        "Step 2",
        r#"permission "admin""#,
        r#"Agent says "He asked.""#,
        "‹A› repos/acme/app/collaborators/bob",
        "Step 3",
        "--method DELETE",
    ]);
    for review in &reviews {
        for warning in &review.warnings {
            rows.has(warning);
        }
    }
}

#[test]
fn a_batch_says_how_each_step_stands_and_offers_only_what_can_be_done() {
    let gate = Gate::start_with(|config| {
        config.rule("allow", ADD, "user = 'bob'");
    });
    let batch = gate
        .requester()
        .ask_to_add_all(&["ann", "bob", "eve"], json!({}));
    let id = batch.id;
    rows_of(&gate, id)
        .has(&format!("State of {id}: pending."))
        .has(&format!("{}: waits for its turn", id.step(2)))
        .has(&format!("airlock-trusted approve {id} --plan"));
    gate.review(&["list"])
        .success()
        .says(&format!("{id} 3/3: Give eve"));

    gate.review(&["deny", &id.step(1).to_string()]).success();

    rows_of(&gate, id)
        .has(&format!("State of {id}: denied."))
        .has(&format!("{}: not run", id.step(3)))
        .lacks("To approve");
    rows_of(&gate, id.step(3))
        .has("earlier step")
        .lacks("ithdr");
    gate.review(&["show", "bat_0000000000000000"])
        .exits(1)
        .says("bat_0000000000000000");
}
