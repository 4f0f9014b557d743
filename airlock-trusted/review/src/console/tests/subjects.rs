//! Tests subjects that come late, come in part, or never come.

use airlock_proto::reviewer::{RejectionCode, Reply, Subject, SubjectFailure};
use crossterm::event::KeyCode;
use insta::assert_snapshot;

use super::harness::{Harness, key};
use super::samples::{CHECKS_FAIL, failing_pull, id, issue, merge};
use crate::console::state::Input;

#[test]
fn a_merge_with_its_subject_and_its_command_fits_80_by_24() {
    let mut ui = Harness::small(vec![merge(1)]);
    ui.assert_shows("Asking GitHub…");

    ui.send_subject(1, failing_pull("Retry uploads\n\x1b[2J\u{202e}"));

    assert_snapshot!("merge", ui.screen());
}

#[test]
fn a_subject_that_never_comes_blocks_no_decision() {
    let mut ui = Harness::small(vec![merge(1)]);

    ui.type_in("a");

    assert!(ui.answer(Ok(Reply::Done))["approve"].is_object());
    assert_eq!(ui.subject_calls.len(), 1);
}

#[test]
fn a_subject_neither_restarts_the_half_second_nor_cancels_a_press() {
    let mut ui = Harness::new(80, 14, vec![merge(1)]);
    ui.wait(1_000);
    ui.input(key(KeyCode::Char('a')));

    ui.send_subject(1, failing_pull("Retry uploads"));

    ui.assert_lacks("pulls/1/merge");
    ui.wait(100);
    assert!(ui.answer(Ok(Reply::Done))["approve"].is_object());
    assert_eq!(ui.ready.len(), 1);
}

#[test]
fn a_subject_above_the_view_moves_nothing_and_its_warning_stands_by_the_keys() {
    let body: String = (1..=80).map(|n| format!("line {n}.\n")).collect();
    let mut review = issue(1, &body);
    review.subject = merge(1).subject;
    let mut ui = Harness::small(vec![review]);
    ui.type_in(" ");
    let first_text = |ui: &Harness| ui.screen().lines().nth(2).unwrap().to_owned();
    let before = first_text(&ui);

    ui.send_subject(1, failing_pull("Retry uploads"));

    let words = |line: &str| line.split_whitespace().take(3).collect::<String>();
    assert_eq!(words(&first_text(&ui)), words(&before));
    ui.assert_shows(&format!("! {CHECKS_FAIL}"));
    ui.type_in("a");
    ui.assert_refused("the end of the plan has not been on screen");
    ui.type_in("g");
    assert_eq!(ui.screen().matches(CHECKS_FAIL).count(), 1);
}

#[test]
fn the_rest_are_asked_for_again_and_a_rejected_call_is_not() {
    let mut ui = Harness::new(100, 60, vec![merge(1), merge(2), merge(3)]);
    ui.type_in("Ma");
    ui.send_subject(1, failing_pull("First"));
    ui.send_subject(3, failing_pull("Third"));
    let (purpose, asked) = ui.subject_calls.remove(0);
    assert_eq!(asked, [id(2)]);

    let rejection = RejectionCode::Unavailable.because("Not now.");
    ui.input(Input::Answer(purpose, Err(rejection)));

    for text in ["First", "Third", "You can still decide"] {
        ui.assert_shows(text);
    }
    assert!(ui.subject_calls.is_empty());
}

#[test]
fn a_subject_that_came_off_screen_is_shown_later_and_fetched_anew_once_it_is_old() {
    let mut ui = Harness::small(vec![merge(1), issue(2, "Hello")]);
    ui.type_in("j");
    ui.send_subject(1, failing_pull("As it was"));
    ui.assert_lacks("As it was");
    ui.type_in("k");
    ui.assert_shows("As it was");
    assert!(ui.subject_calls.is_empty());

    ui.wait(60_000);
    ui.type_in("jk");
    ui.send_subject(1, failing_pull("As it is"));

    ui.assert_shows("As it is");
}

#[test]
fn passing_many_requests_asks_about_few_and_then_about_the_one_on_screen() {
    let mut ui = Harness::small((1..=10).map(merge).collect());
    ui.type_in("jjjjjjjjj");
    assert_eq!(ui.subject_calls.len(), 3);

    ui.send_subject(1, failing_pull("First"));

    assert_eq!(ui.subject_calls[2].1, [id(10)]);
}

#[test]
fn the_warning_of_a_subject_that_was_not_read_stands_by_the_keys() {
    let mut review = issue(1, &"A line.\n".repeat(80));
    review.subject = merge(1).subject;
    review.warning_if_unread = Some("Its checks are not known.".into());
    let mut ui = Harness::small(vec![review]);
    ui.type_in(" ");
    ui.assert_lacks("not known");

    ui.send_subject(1, Subject::Failed(SubjectFailure::TooSlow));

    ui.assert_shows("! Its checks are not known.");
}
