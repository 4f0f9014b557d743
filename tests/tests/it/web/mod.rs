//! Tests the remote-approval page.

mod bad_connections;
mod browsing;
mod bypassing;
mod history;
mod listening;
mod proxies;
mod reading;
mod refusing;
mod together;

use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_tests::{Browser, Gate};

const APPROVE: &str = "Approve and execute";
const ARMED: &str = "document.querySelector('#execute[aria-disabled=false]')";
const FOCUSED: &str = "document.activeElement.tagName";

/// Waits for a review, and scrolls to its end.
#[track_caller]
fn read_to_end(browser: &Browser) {
    browser.wait_until("document.querySelector('#execute')");
    browser.wait_until("!document.querySelector('[data-wanted]')");
    browser.scroll_through_steps();
    browser.scroll_to_end();
    browser.wait_until(ARMED);
}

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

fn bypasses_in_force(gate: &Gate) -> usize {
    gate.reviewer()
        .wait_for("the overview", |overview| Some(overview.bypasses.len()))
}
