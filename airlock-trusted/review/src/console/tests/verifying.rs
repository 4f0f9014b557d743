//! Tests the verify key, how verdicts are shown, and verdicts that arrive during a retry.

use airlock_proto::request::State;
use airlock_proto::request::Verdict::{self, Confirmed, Contradicted, Unknown};
use airlock_proto::reviewer::{RejectionCode, Reply};
use crossterm::event::KeyCode;
use serde_json::{Value, json};

use super::harness::Harness;
use super::samples::{end, fail, id};
use crate::console::state::Input;

/// Bob's request needs attention, and Eve's waits behind it.
fn after_an_uncertain_attempt() -> Harness {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.change(1, fail);
    ui.wait(1_000);
    ui
}

fn set_verdict(ui: &mut Harness, verdict: Verdict) {
    ui.change(1, |review| {
        review.request.verification = Some(verdict);
        if verdict == Confirmed && review.request.state == State::Approved {
            end(review, State::Closed);
        }
    });
}

fn answer_with_first_review(ui: &mut Harness) -> Value {
    ui.answer(Ok(Reply::Review(Box::new(ui.requests[0].clone()))))
}

fn ask_whether_checked(ui: &mut Harness) {
    ui.type_in("r");
    set_verdict(ui, Unknown);
    ui.answer(Err(RejectionCode::NeedsCheck.because("check")));
    ui.assert_shows("Have you checked");
}

#[test]
fn v_checks_once_and_then_shows_the_verdict_in_the_queue_and_the_history() {
    for tab in ["", "hj"] {
        let mut ui = after_an_uncertain_attempt();
        ui.type_in(tab);
        ui.assert_shows("v Verify");
        ui.type_in("vv");
        ui.assert_shows("Checking the effect: Give bob");
        ui.assert_shows("v (Checking…)");
        set_verdict(&mut ui, Contradicted);
        assert_eq!(
            answer_with_first_review(&mut ui),
            json!({"verify": {"id": id(1)}})
        );
        ui.assert_shows("Effect contradicted.");
        ui.assert_shows("Needs attention: not done Give bob");
        ui.assert_shows("v Verify");
    }
}

#[test]
fn a_check_that_was_refused_or_lost_can_be_asked_for_again() {
    let mut ui = after_an_uncertain_attempt();
    ui.type_in("v");
    ui.answer(Err(RejectionCode::Throttled.because("Wait a moment.")));
    ui.assert_shows("Wait a moment.");
    ui.type_in("v");
    assert!(ui.decisions.pop().is_some());
    ui.input(Input::Lost);
    ui.type_in("v");
    ui.assert_refused("Not verified: the daemon is not connected");
    ui.input(Input::Connected);
    ui.assert_shows("v Verify");
}

#[test]
fn a_request_that_v_closes_keeps_its_place_until_the_reviewer_moves_on() {
    let mut ui = after_an_uncertain_attempt();
    ui.type_in("v");
    set_verdict(&mut ui, Confirmed);
    answer_with_first_review(&mut ui);
    ui.assert_shows("✓ Closed, since the verifier saw its effect");
    ui.wait(1_000);
    ui.type_in("a");
    ui.assert_refused("Not approved: the verifier saw its effect");
    ui.press(KeyCode::Enter);
    ui.assert_shows("eve takes over");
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
        let mut ui = Harness::with(&["bob", "eve"]);
        ui.type_in("a");
        ui.answer(Ok(Reply::Done));
        ui.change(1, |review| end(review, state));
        set_verdict(&mut ui, verdict);
        answer_with_first_review(&mut ui);
        ui.assert_shows(said);
        ui.assert_shows("eve takes over");
    }
}

#[test]
fn a_verdict_that_comes_while_a_retry_is_out_does_not_arm_a_second_one() {
    let mut ui = after_an_uncertain_attempt();
    ui.type_in("r");
    set_verdict(&mut ui, Contradicted);
    ui.wait(2_000);
    ui.type_in("r");
    ui.assert_shows("Not retried: the daemon has yet to answer");
    ui.answer(Ok(Reply::Done));
    ui.assert_shows("Approved, running");
}

#[test]
fn the_question_outlasts_a_new_verdict() {
    let mut ui = after_an_uncertain_attempt();
    ask_whether_checked(&mut ui);
    set_verdict(&mut ui, Unknown);
    ui.wait(1_000);
    ui.type_in("y");
    let retry = &ui.answer(Ok(Reply::Done))["retry"];
    assert_eq!(
        (&retry["checked"], &retry["binding"]),
        (&json!(true), &json!(ui.ready.last()))
    );
}

#[test]
fn the_question_goes_when_the_request_closes_or_runs_again() {
    let changes: [fn(&mut Harness); 2] = [|ui| set_verdict(ui, Confirmed), |ui| ui.change(1, fail)];
    for (change, said) in changes
        .into_iter()
        .zip(["Closed, since the verifier saw its effect", "r Retry"])
    {
        let mut ui = after_an_uncertain_attempt();
        ask_whether_checked(&mut ui);
        change(&mut ui);
        ui.wait(1_000);
        ui.assert_shows(said);
        ui.type_in("y");
        assert!(ui.decisions.is_empty() && !ui.screen().contains("Have you checked"));
    }
}
