//! Tests the remote-approval page.

mod bad_connections;
mod browsing;
mod bypassing;
mod history;
mod listening;
mod passkeys;
mod proxies;
mod reading;
mod refusing;
mod signing;
mod teams;
mod together;

use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_tests::{Browser, Gate, Http, Phone};
use serde_json::json;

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

/// Sends the page's form for a bypass of this action that has one use.
#[track_caller]
fn grant_one_use(page: &Http, action: &str, nonce: u32) {
    let chosen = format!("default {action}");
    let form = json!({"chosen": chosen, "seconds": 600, "uses": 1, "code": "", "nonce": nonce});
    page.post("grant", form).is(200);
}

fn bypasses_in_force(gate: &Gate) -> usize {
    gate.reviewer().overview().bypasses.len()
}

/// The address that `reviewer invite` prints.
#[track_caller]
fn invite(gate: &Gate, name: &str) -> String {
    let printed = gate.review(&["reviewer", "invite", name]).success().stdout;
    let address = printed.lines().find(|line| line.contains("/invite#"));
    address.unwrap().to_owned()
}

/// Enrols a new phone by invitation, and leaves it logged in at the queue.
#[track_caller]
fn phone_of(gate: &Gate, name: &str) -> Phone {
    let phone = Phone::start();
    phone.enrol(&invite(gate, name));
    phone.press("Go to the queue");
    phone.wait_for(&format!("Connected as {name}"));
    phone
}
