//! Tests denying, retrying, closing, searching and quitting.

use std::time::Duration;

use airlock_proto::request::State;
use airlock_proto::reviewer::{Phase, RejectionCode, Reply};
use crossterm::event::{Event, KeyCode};
use serde_json::json;

use super::harness::Harness;
use super::samples::{add_attempt, end, fail, id, refuse, request};
use crate::console::state::Input;

#[test]
fn a_denial_carries_the_edited_note_and_moves_on() {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.type_in("dask 日x");
    ui.press(KeyCode::Backspace);
    ui.press(KeyCode::Left);
    ui.input(Input::Terminal(Event::Paste(
        "\u{feff}for\r\npull\r\n".into(),
    )));
    ui.press(KeyCode::Enter);
    assert_eq!(ui.answer(Ok(Reply::Done))["deny"]["note"], "ask for pull日");
    ui.assert_shows("Denied: Give bob");
    ui.assert_shows("eve takes over");
}

#[test]
fn a_note_past_the_limit_is_refused_as_it_is_pasted() {
    let mut ui = Harness::with(&["bob"]);
    ui.type_in("d");
    ui.input(Input::Terminal(Event::Paste("x".repeat(2_001))));
    ui.assert_shows("limit of 2000 bytes");
    ui.press(KeyCode::Enter);
    assert_eq!(ui.answer(Ok(Reply::Done))["deny"]["note"], json!(null));
}

#[test]
fn the_rest_of_a_note_for_a_withdrawn_request_is_not_read_as_keys() {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.type_in("dno");
    ui.change(1, |review| end(review, State::Cancelled));
    assert!(!ui.screen().contains("Deny with a note"));
    ui.type_in(" j   a q");
    ui.assert_refused("No longer waiting: the agent withdrew");
    ui.assert_shows("Your note was not sent");
    assert!(!ui.has_quit);
    ui.press(KeyCode::Enter);
    ui.assert_refused("eve takes over");
}

#[test]
fn the_closing_prompt_ends_when_another_reviewer_closes_or_retries() {
    for change in [|review: &mut _| end(review, State::Closed), fail] {
        let mut ui = Harness::with(&["bob"]);
        ui.change(1, fail);
        ui.type_in("c");
        ui.change(1, change);
        ui.type_in("q");
        ui.assert_refused("Your note was not sent");
        assert!(!ui.has_quit && !ui.screen().contains("Close with a note"));
    }
}

#[test]
fn what_is_typed_stands_apart_from_the_suggested_note() {
    let mut ui = Harness::with(&["bob"]);
    ui.change(1, fail);
    ui.type_in("ctypo");
    ui.press(KeyCode::Enter);
    assert_eq!(
        ui.answer(Ok(Reply::Done))["close"]["note"],
        "GitHub reported an error (502); typo"
    );
}

#[test]
fn a_failed_run_stays_on_screen_and_a_retry_asks_for_the_reviewers_word() {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.type_in("a");
    ui.answer(Ok(Reply::Done));
    ui.change(1, fail);
    ui.answer(Ok(Reply::Review(Box::new(ui.requests[0].clone()))));
    ui.assert_shows("Needs attention: in doubt: It may have taken effect. GitHub reported");
    ui.type_in("r");
    ui.assert_refused("Not retried: the plan has only just appeared");
    ui.wait(1_000);
    ui.type_in("r");
    assert_eq!(
        ui.answer(Err(RejectionCode::NeedsCheck.because("check")))["retry"]["checked"],
        false
    );
    ui.type_in("y");
    ui.assert_refused("Have you checked");
    ui.wait(1_000);
    ui.type_in("y");
    assert_eq!(ui.answer(Ok(Reply::Done))["retry"]["checked"], true);
}

#[test]
fn closing_offers_a_note_and_the_choice_of_by_hand() {
    let mut ui = Harness::with(&["bob"]);
    ui.change(1, fail);
    ui.type_in("c");
    ui.press(KeyCode::Tab);
    ui.assert_shows("[x] I did it by hand");
    ui.press(KeyCode::Enter);
    let close = &ui.answer(Ok(Reply::Done))["close"];
    assert_eq!(
        (&close["note"], &close["manually_executed"]),
        (&json!("GitHub reported an error (502)"), &json!(true))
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
    let mut ui = Harness::new(80, 24, requests);
    ui.type_in("h");
    ui.assert_shows("1 of 50+");
    (0..12).for_each(|_| ui.press(KeyCode::Right));
    ui.assert_shows("120 of 120");
    ui.arrive(request(121, "new"));
    ui.assert_shows("121 of 121");
    ui.type_in("/user7x");
    ui.press(KeyCode::Enter);
    ui.assert_shows("1 of 1 ");
    ui.type_in("l");
    assert_eq!(
        ui.answer(Ok(Reply::Done)),
        json!({"lift_denial": {"id": id(7)}})
    );
}

#[test]
fn it_wakes_only_when_a_digit_changes() {
    assert_eq!(Harness::with(&[]).next_wake(), None);
    let mut ui = Harness::with(&["bob"]);
    assert_eq!(ui.next_wake(), Some(Duration::from_millis(19_001)));
    ui.change(1, |review| end(review, State::Expired));
    ui.wait(1_000);
    assert_eq!(ui.next_wake(), None);
}

#[test]
fn quitting_asks_again_only_if_it_would_stop_a_run() {
    let mut ui = Harness::with(&["bob"]);
    ui.change(1, |review| review.request.phase = Phase::Running);
    ui.type_in("q");
    assert!(!ui.has_quit);
    ui.type_in("q");
    assert!(ui.has_quit);

    let mut ui = Harness::with(&["bob"]);
    ui.type_in("q");
    assert!(ui.has_quit);
}

#[test]
fn a_refusal_that_closes_by_itself_asks_for_no_attention_but_can_be_retried() {
    let mut ui = Harness::with(&["bob"]);
    ui.change(1, refuse);
    ui.wait(1_000);

    ui.assert_shows("─ Refused · ");
    ui.assert_shows("Not done. GitHub found the request invalid.");
    ui.assert_shows("`permission`");
    assert!(!ui.screen().contains("attention"), "{}", ui.screen());
    ui.type_in("r");
    assert_eq!(ui.answer(Ok(Reply::Done))["retry"]["checked"], false);
}

#[test]
fn an_attempt_of_the_first_release_is_explained_by_its_status() {
    let mut ui = Harness::with(&["bob"]);

    ui.change(1, |review| add_attempt(review, 422, None));

    ui.assert_shows("Not done. GitHub refused it. Retry or close it.");
    ui.assert_shows("Refused (HTTP 422)");
}
