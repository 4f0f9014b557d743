//! Tests the remote-approval page.

mod browsing;
mod listening;
mod refusing;

use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_tests::Gate;

/// Where each approval of this request came from.
fn approvals(gate: &Gate, id: RequestId) -> Vec<Source> {
    let entries = gate
        .entries(id)
        .into_iter()
        .filter(|entry| entry.state() == Some(State::Approved));
    entries.map(|entry| entry.source.unwrap()).collect()
}

#[track_caller]
fn assert_untouched(gate: &Gate, id: RequestId) {
    assert_eq!(gate.requester().get(id).state, State::Pending);
    assert!(gate.gh.writes().is_empty());
}
