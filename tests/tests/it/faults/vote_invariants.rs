//! Checks what must hold of votes after any fault.
//!
//! Each effect has a receipt, as `invariants.rs` checks, so it is enough here that each receipt has its votes.

use std::collections::{BTreeMap, BTreeSet};

use airlock_proto::ledger::{Entry, VOTE};
use airlock_proto::request::State;
use airlock_proto::reviewer::Summary;

use super::clients::Observations;

pub fn check(ledger: &[Entry], reviewers: &[&str], observed: &Observations) {
    if reviewers.len() > 1 {
        check_receipts(ledger, reviewers);
    }
    for vote in &observed.votes {
        let is_stored = |entry: &Entry| {
            entry.kind == VOTE
                && entry.request_id == Some(vote.id)
                && entry.reviewer.as_deref() == Some(vote.reviewer)
                && entry.details["attempt"] == vote.attempt
        };
        assert!(
            ledger.iter().any(is_stored),
            "an acknowledged vote is lost: {vote:?}"
        );
    }
}

/// A daemon that has just started must still count each vote whose run has not begun.
pub fn check_tallies(queue: &[Summary], observed: &Observations) {
    for vote in &observed.votes {
        let waiting = queue
            .iter()
            .find(|request| request.id == vote.id && request.attempt_count < vote.attempt);
        if let Some(request) = waiting {
            let voters = &request.approvals.as_ref().unwrap().approved_by;
            assert!(
                voters.iter().any(|name| name == vote.reviewer),
                "an acknowledged vote no longer counts: {vote:?}, {request:?}"
            );
        }
    }
}

/// Each receipt uses up one vote of every reviewer for its plan, and the last vote is never stored without it.
fn check_receipts(ledger: &[Entry], reviewers: &[&str]) {
    let everyone = BTreeSet::from_iter(reviewers.iter().copied());
    let mut unused = BTreeMap::<_, BTreeSet<&str>>::new();
    for entry in ledger {
        let plan = format!("{:?} {:?}", entry.request_id, entry.plan_digest);
        if entry.kind == VOTE {
            let is_new = unused
                .entry(plan)
                .or_default()
                .insert(entry.reviewer.as_deref().unwrap());
            assert!(is_new, "one reviewer voted twice: {entry:?}");
        } else if entry.state() == Some(State::Approved) {
            assert_eq!(
                unused.remove(&plan).unwrap_or_default(),
                everyone,
                "a receipt with too few votes: {entry:?}"
            );
        }
    }
    assert!(
        unused.values().all(|voters| *voters != everyone),
        "a last vote was stored without its receipt: {unused:?}"
    );
}
