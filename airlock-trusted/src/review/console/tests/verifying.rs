//! Tests the verify key, how verdicts are shown, and verdicts that arrive during a retry.

use airlock_proto::request::State;
use airlock_proto::request::Verdict::{self, Confirmed, Contradicted, Unknown};
use crossterm::event::KeyCode;
use serde_json::{Value, json};

use super::desk::{Desk, end, fail, id};
use crate::review::console::state::Input;
use airlock_proto::reviewer::{RejectionCode, Reply};

/// Bob's request needs attention, and Eve's waits behind it.
fn after_an_uncertain_attempt() -> Desk {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.change(1, fail);
    desk.wait(1_000);
    desk
}

fn conclude(desk: &mut Desk, verdict: Verdict) {
    desk.change(1, |review| {
        review.request.verification = Some(verdict);
        if verdict == Confirmed && review.request.state == State::Approved {
            end(review, State::Closed);
        }
    });
}

fn answer_with_bobs(desk: &mut Desk) -> Value {
    desk.answer(Ok(Reply::Review(Box::new(desk.requests[0].clone()))))
}

fn ask_whether_checked(desk: &mut Desk) {
    desk.type_in("r");
    conclude(desk, Unknown);
    desk.answer(Err(RejectionCode::NeedsCheck.because("check")));
    desk.shows("Have you checked");
}

#[test]
fn v_checks_once_and_then_shows_the_verdict_in_the_queue_and_the_history() {
    for tab in ["", "hj"] {
        let mut desk = after_an_uncertain_attempt();
        desk.type_in(tab);
        desk.shows("v Verify");
        desk.type_in("vv");
        desk.shows("Checking the effect: Give bob");
        desk.shows("v (Checking…)");
        conclude(&mut desk, Contradicted);
        assert_eq!(
            answer_with_bobs(&mut desk),
            json!({"verify": {"id": id(1)}})
        );
        desk.shows("Effect contradicted.");
        desk.shows("[contradicted] Give bob");
        desk.shows("v Verify");
    }
}

#[test]
fn a_check_that_was_refused_or_lost_can_be_asked_for_again() {
    let mut desk = after_an_uncertain_attempt();
    desk.type_in("v");
    desk.answer(Err(RejectionCode::Throttled.because("Wait a moment.")));
    desk.shows("Wait a moment.");
    desk.type_in("v");
    assert!(desk.decisions.pop().is_some());
    desk.input(Input::Lost);
    desk.type_in("v");
    desk.refused("Not verified: the daemon is not connected");
    desk.input(Input::Connected);
    desk.shows("v Verify");
}

#[test]
fn a_request_that_v_closes_keeps_its_place_until_the_reviewer_moves_on() {
    let mut desk = after_an_uncertain_attempt();
    desk.type_in("v");
    conclude(&mut desk, Confirmed);
    answer_with_bobs(&mut desk);
    desk.shows("✓ Closed, since the verifier saw its effect");
    desk.wait(1_000);
    desk.type_in("a");
    desk.refused("Not approved: the verifier saw its effect");
    desk.press(KeyCode::Enter);
    desk.shows("eve takes over");
}

#[test]
fn the_outcome_of_an_approval_has_the_verdict() {
    for (state, verdict, said) in [
        (
            State::Executed,
            Confirmed,
            "✓ Executed: effect confirmed. Give bob",
        ),
        (
            State::Executed,
            Unknown,
            "· Executed: effect unknown. Give bob",
        ),
        (
            State::Executed,
            Contradicted,
            "✗ Executed, but the effect is not there: Give bob",
        ),
        (
            State::Closed,
            Confirmed,
            "✓ Closed, since the verifier saw its effect: Give bob",
        ),
    ] {
        let mut desk = Desk::with(&["bob", "eve"]);
        desk.type_in("a");
        desk.answer(Ok(Reply::Done));
        desk.change(1, |review| end(review, state));
        conclude(&mut desk, verdict);
        answer_with_bobs(&mut desk);
        desk.shows(said);
        desk.shows("eve takes over");
    }
}

#[test]
fn a_verdict_that_comes_while_a_retry_is_out_does_not_arm_a_second_one() {
    let mut desk = after_an_uncertain_attempt();
    desk.type_in("r");
    conclude(&mut desk, Contradicted);
    desk.wait(2_000);
    desk.type_in("r");
    desk.shows("Not retried: the daemon has yet to answer");
    desk.answer(Ok(Reply::Done));
    desk.shows("Approved, running");
}

#[test]
fn the_question_outlasts_a_new_verdict() {
    let mut desk = after_an_uncertain_attempt();
    ask_whether_checked(&mut desk);
    conclude(&mut desk, Unknown);
    desk.wait(1_000);
    desk.type_in("y");
    let retry = &desk.answer(Ok(Reply::Done))["retry"];
    assert_eq!(
        (&retry["checked"], &retry["binding"]),
        (&json!(true), &json!(desk.ready.last()))
    );
}

#[test]
fn the_question_goes_when_the_request_closes_or_runs_again() {
    let changes: [fn(&mut Desk); 2] = [
        |desk| conclude(desk, Confirmed),
        |desk| desk.change(1, fail),
    ];
    for (change, said) in changes
        .into_iter()
        .zip(["Closed, since the verifier saw its effect", "r Retry"])
    {
        let mut desk = after_an_uncertain_attempt();
        ask_whether_checked(&mut desk);
        change(&mut desk);
        desk.wait(1_000);
        desk.shows(said);
        desk.type_in("y");
        assert!(desk.decisions.is_empty() && !desk.screen().contains("Have you checked"));
    }
}
