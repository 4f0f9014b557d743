//! Checks that an outcome which could not be stored reaches the ledger by itself once the store
//! works again.

use airlock_proto::request::RequestId;
use airlock_tests::Gate;
use serde_json::json;

use crate::local_files::put;

fn with_breakable_store() -> Gate {
    let mut gate = Gate::with_workspace("actions = ['fs.*', 'github.*']", |_| {});
    gate.stop();
    gate.serve_with_breakable_store();
    gate
}

/// Watches only the log, because any call to the daemon would trigger the write.
#[track_caller]
fn mend_store_and_await(gate: &Gate, id: RequestId, state: &str) {
    let failed = |log: &str| log.find("could not be stored");
    let since = gate.daemon().wait_for_stderr("the write to fail", failed);
    gate.set_writable(true);
    let is_stored =
        |line: &str| line.contains(&id.to_string()) && line.contains(&format!("state={state}"));
    gate.daemon().wait_for_stderr("the write", |log| {
        log[since..].lines().any(is_stored).then_some(())
    });
}

#[test]
fn the_cancellation_of_a_local_request() {
    let gate = with_breakable_store();
    put(&gate, "a", "");
    let mut agent = gate.requester();
    let id = agent.create("fs.delete", json!({"path": "a"})).unwrap().id;

    gate.set_writable(false);
    drop(agent);

    mend_store_and_await(&gate, id, "cancelled");
    assert_eq!(gate.entries(id).pop().unwrap().kind, "cancelled");
}

#[test]
fn the_end_of_an_attempt() {
    let gate = with_breakable_store();
    let id = gate.requester().ask_to_add("bob");
    let hold = gate.gh.hold();
    let mut reviewer = gate.reviewer();
    reviewer.approve(id);
    hold.wait_until_started();

    gate.set_writable(false);
    hold.release();
    reviewer.await_attempt(id);

    mend_store_and_await(&gate, id, "approved_for_execution");
    assert_eq!(
        gate.entries(id).pop().unwrap().details["code"],
        "persist_failed"
    );
}
