//! Tests the one review of a batch.

use airlock_proto::batch::Queued;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Phase, Reply};
use crossterm::event::KeyCode;
use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Harness, key};
use super::samples::{end, fail, id, labels, request};
use crate::console::state::Input;

/// Bob's request waits behind a batch of three.
fn three_steps(independent: bool) -> Harness {
    let mut requests = labels(3, independent);
    requests.push(request(9, "bob"));
    Harness::small(requests)
}

fn execute(ui: &mut Harness, numbers: &[u64]) {
    for number in numbers {
        ui.change(*number, |review| {
            end(review, State::Executed);
            review.request.verification = Some(Verdict::Confirmed);
        });
    }
}

#[test]
fn a_batch_is_one_row_one_review_and_one_key() {
    let mut ui = three_steps(false);
    assert_snapshot!("batch", ui.screen());

    ui.type_in("a");
    assert_eq!(ui.accept("approve_together"), [1, 2, 3]);
    ui.type_in("a");
    assert_eq!(ui.decisions.len(), 1);
    execute(&mut ui, &[1, 2, 3]);
    ui.report_outcomes(&[1, 2, 3]);

    ui.assert_shows("✓ Executed all 3, effect confirmed for 3: Label");
    ui.assert_shows("bob takes over");
}

#[test]
fn nothing_is_ready_before_each_step_was_shown_and_no_jump_skips_one() {
    let mut ui = Harness::small(labels(20, true));
    ui.type_in("ns");
    let mut seen = ui.screen();
    ui.type_in("a");
    ui.assert_refused("the end of the plan has not been on screen");
    assert_eq!(ui.ready, []);

    while ui.ready.is_empty() {
        ui.type_in("G");
        seen += &ui.screen();
    }
    for step in 3..=20 {
        assert!(seen.contains(&format!("issues/{step}/labels")), "{step}");
    }
    assert_snapshot!("batch_end", ui.screen());
    ui.type_in("a");

    assert_eq!(ui.accept("approve_together").len(), 19);
}

#[test]
fn stopping_short_leaves_out_the_rest_which_a_second_press_does_not_run() {
    let mut ui = three_steps(false);
    ui.type_in("ns");
    assert_snapshot!("batch_stopped_short", ui.screen());
    ui.type_in("a");
    assert_eq!(ui.accept("approve_together"), [1]);
    execute(&mut ui, &[1]);
    ui.report_outcomes(&[1]);

    ui.wait(2_000);
    ui.type_in("a");
    ui.assert_refused("every step is left out");
    ui.type_in("d");
    ui.press(KeyCode::Enter);
    assert_eq!(ui.accept("deny_together"), [2, 3]);
    ui.assert_shows("bob takes over");
}

#[test]
fn putting_a_step_back_brings_those_before_it_unless_they_are_independent() {
    for (independent, keys, approved) in [
        (false, "sns", vec![1, 2]),
        (false, "snns", vec![1, 2, 3]),
        (true, "ns", vec![1, 3]),
        (true, "snss", vec![2, 3]),
    ] {
        let mut ui = three_steps(independent);
        ui.type_in(keys);
        ui.type_in("a");
        assert_eq!(ui.accept("approve_together"), approved, "{keys}");
    }
}

#[test]
fn a_failed_step_gets_its_own_row_and_stays_in_it_while_it_is_retried() {
    let mut ui = three_steps(false);
    ui.type_in("a");
    ui.accept("approve_together");
    execute(&mut ui, &[1]);
    ui.change(2, fail);
    ui.report_outcomes(&[1, 2, 3]);
    ui.wait(1_000);
    assert_snapshot!("batch_failed", ui.screen());

    ui.type_in("Gr");
    assert_eq!(ui.answer(Ok(Reply::Done))["retry"]["id"], json!(id(2)));
    ui.change(2, |review| {
        review.request.phase = Phase::Running;
        review.request.attempt_count = 2;
    });
    ui.assert_shows("─ Running · 1 of 3");
}

#[test]
fn a_failure_is_shown_even_if_its_outcome_comes_before_the_new_queue() {
    let mut ui = three_steps(true);
    ui.type_in("a");
    ui.accept("approve_together");
    end(&mut ui.requests[0], State::Executed);
    end(&mut ui.requests[1], State::Executed);
    fail(&mut ui.requests[2]);

    ui.report_outcomes(&[1, 2, 3]);
    ui.input(Input::Changed);

    ui.assert_shows("Step 3 of 3 in bat_");
    ui.assert_shows("Queue 2");
}

#[test]
fn a_step_that_is_withdrawn_under_a_press_or_a_note_stops_it() {
    let mut ui = three_steps(true);
    ui.input(key(KeyCode::Char('a')));
    ui.change(2, |review| end(review, State::Cancelled));
    ui.assert_shows("Step 2 is no longer waiting: the agent withdrew");
    ui.wait(1_000);
    ui.assert_refused("had to be opened again");

    ui.type_in("dno");
    ui.change(3, |review| end(review, State::Cancelled));
    ui.assert_refused("Your note was not sent");
}

#[test]
fn a_withdrawn_batch_keeps_its_place_until_the_reviewer_moves_on() {
    let mut ui = three_steps(false);
    for review in &mut ui.requests[..3] {
        end(review, State::Cancelled);
    }
    ui.input(Input::Changed);
    ui.wait(1_000);

    ui.type_in("a");
    ui.assert_refused("none of these is pending");
    ui.assert_shows("Withdrawn 3 steps");
    ui.press(KeyCode::Enter);
    ui.assert_shows("bob takes over");
}

#[test]
fn a_step_that_a_rule_allows_is_not_decided_until_the_rule_lapses() {
    let mut ui = three_steps(false);
    ui.change(2, |review| {
        review.request.phase = Phase::Queued;
        review.request.queued = Some(Queued::Allowed);
    });
    ui.wait(1_000);
    ui.assert_shows("Pending   3 steps");
    ui.assert_shows("Waits for its turn · Label acme/app#2");
    ui.assert_shows("a Approve all 2");

    ui.requests[1].request.phase = Phase::Deciding;
    ui.input(Input::Changed);

    ui.assert_shows("a (Approve all 3)");
}

#[test]
fn a_blocked_step_must_be_left_out() {
    let mut ui = three_steps(true);
    ui.change(1, |review| review.obstacle = Some("It was removed.".into()));
    ui.wait(1_000);
    ui.type_in("a");
    ui.assert_refused("Not approved: Label acme/app#1: It was removed.");

    ui.wait(2_000);
    ui.type_in("sa");

    assert_eq!(ui.accept("approve_together"), [2, 3]);
}

#[test]
fn the_rest_of_a_batch_opens_at_its_first_open_step() {
    let mut steps = labels(20, false);
    for step in &mut steps[..18] {
        end(step, State::Executed);
    }
    let mut ui = Harness::small(steps);
    ui.assert_shows("▌[x] 19. Label");

    ui.type_in("a");

    assert_eq!(ui.accept("approve_together"), [19, 20]);
}

#[test]
fn the_rest_of_a_batch_opens_at_a_warning_that_every_step_has() {
    let mut steps = labels(20, false);
    for step in &mut steps {
        step.warnings.push("It can't be undone.".to_owned());
    }
    for step in &mut steps[..18] {
        end(step, State::Executed);
    }

    let ui = Harness::small(steps);

    ui.assert_shows("In every step: It can't be undone.");
}

#[test]
fn a_step_is_opened_again_when_its_hold_ends() {
    let mut steps = labels(2, false);
    end(&mut steps[0], State::Executed);
    steps[1].request.held_by = Some(1);
    steps[1].obstacle = Some("Retry or close step 1 first.".into());
    let mut ui = Harness::small(steps);
    ui.assert_shows("Retry or close step 1 first.");

    ui.requests[1].request.held_by = None;
    ui.requests[1].obstacle = None;
    ui.input(Input::Changed);

    ui.assert_lacks("Retry or close step 1 first.");
}
