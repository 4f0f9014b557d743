//! Tests denying, retrying, closing, searching and quitting.

use std::time::Duration;

use airlock_proto::request::State;
use crossterm::event::{Event, KeyCode};
use serde_json::json;

use super::desk::{Desk, end, fail, id, request};
use crate::review::console::state::Input;
use airlock_proto::reviewer::{Phase, RejectionCode, Reply};

#[test]
fn a_denial_carries_the_edited_note_and_moves_on() {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.type_in("dask 日x");
    desk.press(KeyCode::Backspace);
    desk.press(KeyCode::Left);
    desk.input(Input::Terminal(Event::Paste(
        "\u{feff}for\r\npull\r\n".into(),
    )));
    desk.press(KeyCode::Enter);
    assert_eq!(
        desk.answer(Ok(Reply::Done))["deny"]["note"],
        "ask for pull日"
    );
    desk.shows("Denied: Give bob");
    desk.shows("eve takes over");
}

#[test]
fn a_note_past_the_limit_is_refused_as_it_is_pasted() {
    let mut desk = Desk::with(&["bob"]);
    desk.type_in("d");
    desk.input(Input::Terminal(Event::Paste("x".repeat(2_001))));
    desk.shows("limit of 2000 bytes");
    desk.press(KeyCode::Enter);
    assert_eq!(desk.answer(Ok(Reply::Done))["deny"]["note"], json!(null));
}

#[test]
fn the_rest_of_a_note_for_a_withdrawn_request_is_not_read_as_keys() {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.type_in("dno");
    desk.change(1, |review| end(review, State::Cancelled));
    assert!(!desk.screen().contains("Deny with a note"));
    desk.type_in(" j   a q");
    desk.refused("No longer waiting: the agent withdrew");
    desk.shows("Your note was not sent");
    assert!(!desk.has_quit);
    desk.press(KeyCode::Enter);
    desk.refused("eve takes over");
}

#[test]
fn the_closing_prompt_ends_when_another_reviewer_closes_or_retries() {
    for change in [|review: &mut _| end(review, State::Closed), fail] {
        let mut desk = Desk::with(&["bob"]);
        desk.change(1, fail);
        desk.type_in("c");
        desk.change(1, change);
        desk.type_in("q");
        desk.refused("Your note was not sent");
        assert!(!desk.has_quit && !desk.screen().contains("Close with a note"));
    }
}

#[test]
fn what_is_typed_stands_apart_from_the_suggested_note() {
    let mut desk = Desk::with(&["bob"]);
    desk.change(1, fail);
    desk.type_in("ctypo");
    desk.press(KeyCode::Enter);
    assert_eq!(
        desk.answer(Ok(Reply::Done))["close"]["note"],
        "GitHub refused this (422); typo"
    );
}

#[test]
fn a_failed_run_stays_on_screen_and_a_retry_asks_for_the_reviewers_word() {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.type_in("a");
    desk.answer(Ok(Reply::Done));
    desk.change(1, fail);
    desk.answer(Ok(Reply::Review(Box::new(desk.requests[0].clone()))));
    desk.shows("Needs attention: uncertain (nonzero_exit, HTTP 422)");
    desk.type_in("r");
    desk.refused("Not retried: the plan has only just appeared");
    desk.wait(1_000);
    desk.type_in("r");
    assert_eq!(
        desk.answer(Err(RejectionCode::NeedsCheck.because("check")))["retry"]["checked"],
        false
    );
    desk.type_in("y");
    desk.refused("Have you checked");
    desk.wait(1_000);
    desk.type_in("y");
    assert_eq!(desk.answer(Ok(Reply::Done))["retry"]["checked"], true);
}

#[test]
fn closing_offers_a_note_and_the_choice_of_by_hand() {
    let mut desk = Desk::with(&["bob"]);
    desk.change(1, fail);
    desk.type_in("c");
    desk.press(KeyCode::Tab);
    desk.shows("[x] I did it by hand");
    desk.press(KeyCode::Enter);
    let close = &desk.answer(Ok(Reply::Done))["close"];
    assert_eq!(
        (&close["note"], &close["manually_executed"]),
        (&json!("GitHub refused this (422)"), &json!(true))
    );
}

#[test]
fn the_history_pages_searches_and_lifts_a_denial() {
    let mut requests: Vec<_> = (1..=120)
        .map(|n| request(n, &format!("user{n}x")))
        .collect();
    requests
        .iter_mut()
        .for_each(|review| end(review, State::Denied));
    requests[6].denial_holds = true;
    let mut desk = Desk::new(80, 24, requests);
    desk.type_in("h");
    desk.shows("1 of 50+");
    (0..12).for_each(|_| desk.press(KeyCode::Right));
    desk.shows("120 of 120");
    desk.arrive(request(121, "new"));
    desk.shows("121 of 121");
    desk.type_in("/user7x");
    desk.press(KeyCode::Enter);
    desk.shows("1 of 1 ");
    desk.type_in("l");
    assert_eq!(
        desk.answer(Ok(Reply::Done)),
        json!({"lift_denial": {"id": id(7)}})
    );
}

#[test]
fn it_wakes_only_when_a_digit_changes() {
    assert_eq!(Desk::with(&[]).next_wake(), None);
    let mut desk = Desk::with(&["bob"]);
    assert_eq!(desk.next_wake(), Some(Duration::from_millis(19_001)));
    desk.change(1, |review| end(review, State::Expired));
    desk.wait(1_000);
    assert_eq!(desk.next_wake(), None);
}

#[test]
fn quitting_asks_again_only_if_it_would_stop_a_run() {
    let mut desk = Desk::with(&["bob"]);
    desk.change(1, |review| review.request.phase = Phase::Running);
    desk.type_in("q");
    assert!(!desk.has_quit);
    desk.type_in("q");
    assert!(desk.has_quit);

    let mut desk = Desk::with(&["bob"]);
    desk.type_in("q");
    assert!(desk.has_quit);
}
