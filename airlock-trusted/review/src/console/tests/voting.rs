//! Tests requests that need several approvals, a role or a passkey.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::{Reply, Restriction, RestrictionKind, Review, Tally};
use crossterm::event::KeyCode;
use insta::assert_snapshot;

use super::harness::Harness;
use super::samples::{decided, end, fail, labels, request};
use crate::console::state::Input;

const VOTED: &str = "You have approved this already. Each reviewer counts once.";
const OUTSIDE: &str = "None of your roles covers this request.";
const PASSKEY: &str = "This needs a passkey. Approve it on the page.";

/// Makes it need two of dana, erin and this console's reviewer.
fn set_votes(review: &mut Review, approved_by: &[&str]) {
    let team = ["dana", "erin", "me"].map(String::from);
    let (voters, others) = team
        .iter()
        .cloned()
        .partition(|name| approved_by.contains(&name.as_str()));
    review.request.approvals = Some(Tally {
        have: approved_by.len(),
        need: 2,
        approved_by: voters,
        can_approve: others,
        can_deny: team.into(),
        ..Tally::default()
    });
    if approved_by.contains(&"me") {
        restrict(review, RestrictionKind::AlreadyApproved, VOTED);
    }
}

fn restrict(review: &mut Review, kind: RestrictionKind, why: &str) {
    let why = why.to_owned();
    review.request.restriction = Some(Restriction { kind, why });
}

fn for_two(number: u64, user: &str, approved_by: &[&str]) -> Review {
    let mut review = request(number, user);
    set_votes(&mut review, approved_by);
    review
}

fn for_others(number: u64, user: &str) -> Review {
    let mut review = request(number, user);
    review.request.approvals = Some(Tally {
        need: 1,
        can_approve: vec!["dana".into()],
        ..Tally::default()
    });
    restrict(&mut review, RestrictionKind::OutsideRoles, OUTSIDE);
    review
}

fn for_a_passkey(number: u64, user: &str) -> Review {
    let mut review = for_two(number, user, &[]);
    review.request.approvals.as_mut().unwrap().needs_passkey = true;
    restrict(&mut review, RestrictionKind::NeedsPasskey, PASSKEY);
    review
}

/// Stores this reviewer's vote on the first request, and answers the wait for its outcome.
fn store_vote(ui: &mut Harness) {
    ui.answer(Ok(Reply::Done));
    ui.assert_lacks("running");
    ui.change(1, |review| set_votes(review, &["me"]));
    let review = ui.requests[0].clone();
    ui.answer(Ok(Reply::Review(Box::new(review))));
}

#[test]
fn a_vote_that_is_not_the_last_says_who_is_missing_and_can_not_be_repeated() {
    let mut ui = Harness::small(vec![for_two(1, "bob", &[]), request(2, "eve")]);
    assert_snapshot!("first_vote", ui.screen());

    ui.type_in("a");
    store_vote(&mut ui);
    assert_snapshot!("vote_stored", ui.screen());

    ui.wait(1_000);
    ui.type_in("a");
    ui.assert_refused(&format!("Not approved: {VOTED}"));
    ui.press(KeyCode::Enter);
    ui.assert_shows("eve takes over");
}

#[test]
fn the_last_vote_is_offered_as_one_that_executes() {
    let mut ui = Harness::small(vec![for_two(1, "bob", &["dana"])]);
    ui.assert_shows("1 of 2 by dana. It waits for erin or me.");
    ui.assert_shows("a Approve and execute");

    ui.type_in("a");
    ui.answer(Ok(Reply::Done));

    ui.assert_shows("Approved, running");
}

#[test]
fn a_colleagues_last_vote_is_news_and_no_error_and_the_history_names_both() {
    let mut ui = Harness::small(vec![for_two(1, "bob", &["me"])]);

    ui.change(1, |review| {
        end(review, State::Executed);
        decided(review, State::Approved, Source::Web, Some("erin"));
        review.request.decision.as_mut().unwrap().approvers = vec!["me".into(), "erin".into()];
        review.request.approvals = None;
        review.request.restriction = None;
    });

    ui.assert_shows("· Approved by me, then by erin on the page.");
    ui.press(KeyCode::Tab);
    ui.resize(160, 40);
    ui.assert_shows("by me and erin");
}

#[test]
fn the_queue_says_what_each_request_waits_for_and_only_ones_own_ring_or_are_marked() {
    let mut ui = Harness::small(vec![for_two(1, "bob", &["dana"])]);
    ui.arrive(for_others(2, "eve"));
    assert_eq!(ui.bells, 0);
    ui.arrive(for_a_passkey(3, "ann"));
    assert_eq!(ui.bells, 1);
    ui.arrive(for_two(4, "cid", &["me"]));
    ui.resize(80, 30);
    ui.wait(1_000);
    assert_snapshot!("votes_in_queue", ui.screen());

    ui.type_in("jm");
    ui.assert_shows(&format!("Not marked: {OUTSIDE}"));
    ui.type_in("M");
    ui.assert_shows("Enter Review 1 marked");
}

#[test]
fn a_request_outside_ones_roles_offers_and_takes_no_decision() {
    let mut ui = Harness::small(vec![for_others(1, "bob")]);
    assert_snapshot!("outside_roles", ui.screen());
    assert_eq!(ui.ready, []);

    for (key, refusal) in [("a", "Not approved"), ("d", "Not denied")] {
        ui.type_in(key);
        ui.assert_refused(&format!("{refusal}: {OUTSIDE}"));
    }
    ui.type_in("p");
    ui.assert_refused("No bypass: this request is outside your roles.");

    ui.change(1, fail);
    for (key, refusal) in [("r", "Not retried"), ("c", "Not closed")] {
        ui.type_in(key);
        ui.assert_refused(&format!("{refusal}: {OUTSIDE}"));
    }
}

#[test]
fn a_role_that_is_gained_shows_without_a_new_revision() {
    let mut ui = Harness::small(vec![for_others(1, "bob")]);

    ui.requests[0].request.restriction = None;
    ui.input(Input::Changed);
    ui.wait(1_000);
    ui.type_in("a");

    assert_eq!(ui.decisions.len(), 1);
}

#[test]
fn a_request_that_needs_a_passkey_points_to_the_page_and_can_be_denied_here() {
    let mut ui = Harness::small(vec![for_a_passkey(1, "bob")]);
    assert_snapshot!("needs_passkey", ui.screen());

    ui.type_in("a");
    ui.assert_refused(&format!("Not approved: {PASSKEY}"));
    ui.type_in("p");
    ui.assert_refused("No bypass: none covers a request whose rule asks");
    ui.type_in("d");
    ui.press(KeyCode::Enter);
    assert!(ui.answer(Ok(Reply::Done))["deny"].is_object());
}

#[test]
fn a_retry_takes_votes_too() {
    let mut review = for_two(1, "bob", &[]);
    fail(&mut review);
    let mut ui = Harness::new(100, 44, vec![review]);
    ui.wait(1_000);
    ui.assert_shows("For a retry, 0 of 2.");
    ui.assert_shows("r Approve a retry");

    ui.type_in("r");
    store_vote(&mut ui);

    ui.assert_shows("✓ Your approval is stored (1 of 2).");
    ui.assert_lacks("r Retry");
    ui.assert_shows("c Close");
}

#[test]
fn a_batch_says_its_votes_once_and_stays_in_the_queue_after_the_first() {
    let mut steps = labels(2, false);
    for step in &mut steps {
        set_votes(step, &[]);
    }
    let mut ui = Harness::small(steps);
    ui.assert_shows("a Add your approval to all 2");

    ui.type_in("a");
    assert_eq!(ui.accept("approve_together"), [1, 2]);
    for step in [1, 2] {
        ui.change(step, |review| set_votes(review, &["me"]));
    }
    ui.report_outcomes(&[1, 2]);

    assert_snapshot!("batch_voted", ui.screen());
}

#[test]
fn a_decision_on_a_batch_names_only_the_steps_that_this_reviewer_can_approve() {
    for (independent, named) in [(true, &[2, 4][..]), (false, &[2])] {
        let mut steps = labels(4, independent);
        set_votes(&mut steps[0], &["me"]);
        restrict(&mut steps[2], RestrictionKind::OutsideRoles, OUTSIDE);
        let mut ui = Harness::new(80, 36, steps);
        ui.wait(1_000);
        if !independent {
            assert_snapshot!("batch_partly_for_others", ui.screen());
        }

        ui.type_in("a");

        assert_eq!(ui.accept("approve_together"), named);
    }
}
