//! Checks what must hold of batches after any fault, besides what holds of each request.

use std::collections::{BTreeMap, BTreeSet};

use airlock_proto::ledger::Entry;
use airlock_proto::request::State;
use serde_json::json;

pub fn check(ledger: &[Entry], marks: &str) {
    let mut batches = BTreeMap::<&str, Vec<&Entry>>::new();
    for entry in ledger {
        if let Some(batch) = entry.details.get("batch") {
            batches
                .entry(batch.as_str().unwrap())
                .or_default()
                .push(entry);
        }
    }
    for (batch, steps) in batches {
        assert_eq!(
            steps[0].details["step_count"],
            steps.len(),
            "{batch} was stored in part"
        );
        for step in &steps {
            let first_run = receipt(ledger, step, State::Approved);
            assert!(
                first_run.is_none_or(|run| run.details.contains_key("decision")),
                "a step ran without a decision: {first_run:?}"
            );
        }
        if steps[0].details["independent"] == false {
            for pair in steps.windows(2) {
                check_order(ledger, marks, pair[0], pair[1]);
            }
        }
    }
    check_decisions(ledger);
}

/// The order must show in the ledger, and in what happened outside the daemon.
fn check_order(ledger: &[Entry], marks: &str, earlier: &Entry, later: &Entry) {
    if let Some(run) = receipt(ledger, later, State::Approved) {
        let executed = receipt(ledger, earlier, State::Executed);
        assert!(
            executed.is_some_and(|executed| executed.seq < run.seq),
            "a receipt out of turn: {run:?}"
        );
    }
    let mark = |kind, step: &Entry| {
        let name = step.details["arguments"]["name"].as_str().unwrap();
        marks
            .lines()
            .position(|line| line == format!("{kind} {name}"))
    };
    if let Some(effect) = mark("effect", later) {
        assert!(
            mark("success", earlier).is_some_and(|success| success < effect),
            "an effect out of turn:\n{marks}"
        );
    }
}

/// Each receipt that names a decision uses up one of the plans that it lists, before the next start of the daemon.
fn check_decisions(ledger: &[Entry]) {
    let mut unused = BTreeSet::new();
    for entry in ledger {
        match (entry.kind.as_str(), entry.details.get("decision")) {
            // Nothing here reloads, so this is a start.
            ("config_loaded", _) => unused.clear(),
            ("decision", _) => {
                for plan in entry.details["approves"].as_array().unwrap() {
                    unused.insert(
                        json!([entry.seq, plan["request_id"], plan["plan_digest"]]).to_string(),
                    );
                }
            }
            (_, Some(decision)) => assert!(
                unused.remove(&json!([decision, entry.request_id, entry.plan_digest]).to_string()),
                "a run that its decision doesn't cover, or that came after a restart: {entry:?}"
            ),
            _ => {}
        }
    }
}

fn receipt<'a>(ledger: &'a [Entry], step: &Entry, state: State) -> Option<&'a Entry> {
    ledger
        .iter()
        .find(|entry| entry.request_id == step.request_id && entry.state() == Some(state))
}
