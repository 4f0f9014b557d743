//! Tests how a step's first verdict bears on the next step.

use std::fs;

use airlock_proto::batch::BatchView;
use airlock_proto::request::{State, Verdict};
use airlock_tests::Gate;
use serde_json::json;

use super::{ids, states};

/// Its check finds nothing for `lost`, can't tell for `hidden`, and never answers for `silent`.
const PROGRAM: &str = r#"#!/bin/sh
echo "$1 $2" >>"${0%/*}/calls"
case "$1 $2" in "find lost") exit 1 ;; "find hidden") exit 2 ;; "find silent") exec tail -f /dev/null ;; esac
"#;

const ACTION: &str = r#"
name = "test.mark"
description = "Leave a mark."
params.name = { type = "string", pattern = "[a-z]+" }
run = { executable = 'PROGRAM', argv = ["leave", "{name}"], timeout_seconds = 600 }
verify = { argv = ["find", "{name}"], contradicted_exit_codes = [1] }
"#;

fn with_marks() -> Gate {
    let mut gate = Gate::empty();
    gate.init();
    gate.config.agent("default", "actions = ['test.mark']");
    gate.add_scripted_action("mark", ACTION, PROGRAM);
    gate.serve();
    gate
}

fn approved(gate: &Gate, names: &[&str]) -> BatchView {
    let steps: Vec<_> = names
        .iter()
        .map(|name| ("test.mark", json!({"name": name})))
        .collect();
    let batch = gate.requester().create_batch(&steps, json!({})).unwrap();
    gate.reviewer().approve_together(&ids(&batch)).unwrap();
    batch
}

#[test]
fn an_unknown_verdict_lets_the_next_step_run_and_a_contradicted_one_cancels_it() {
    let gate = with_marks();
    let batch = approved(&gate, &["hidden", "lost", "last"]);

    let ended = gate.requester().get_batch(batch.id, 50);

    assert_eq!(
        states(&ended),
        [State::Executed, State::Executed, State::Cancelled]
    );
    assert_eq!(ended.requests[1].verification, Some(Verdict::Contradicted));
    assert!(
        ended
            .next
            .contains("Step 2: The command succeeded but the effect is not there"),
        "{}",
        ended.next
    );
    let calls = fs::read_to_string(gate.folder().join("calls")).unwrap();
    assert!(
        calls.starts_with("leave hidden\nfind hidden\nleave lost\n") && !calls.contains("last"),
        "{calls}"
    );
}

#[test]
fn a_verdict_that_does_not_come_holds_the_next_step_up_only_for_a_while() {
    let gate = with_marks();
    let ids = ids(&approved(&gate, &["silent", "last"]));

    // Only the log is watched, so that no call wakes the daemon.
    let last = ids[1].to_string();
    gate.daemon().wait_for_stderr("the last step", |log| {
        log.lines()
            .find(|line| line.contains(&last) && line.contains("state=executed"))
            .map(drop)
    });

    assert_eq!(gate.requester().get(ids[0]).verification, None);
}
