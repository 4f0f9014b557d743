//! Tests each way that an approval could happen by accident.

use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_proto::reviewer::{RejectionCode, Reply};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use serde_json::json;

use super::harness::{Harness, key};
use super::samples::{end, id, request};
use crate::console::state::Input;

const A: KeyCode = KeyCode::Char('a');

#[test]
fn one_key_approves_with_the_binding_that_was_reported_ready() {
    let mut ui = Harness::with(&["bob"]);
    ui.press(A);
    assert_eq!(
        ui.answer(Ok(Reply::Done)),
        json!({"approve": {"id": id(1), "binding": ui.ready[0]}})
    );
}

#[test]
fn nothing_is_ready_or_approved_before_the_end_of_the_plan_was_shown() {
    let mut ui = Harness::new(80, 12, vec![request(1, "bob")]);
    ui.wait(1_000);
    ui.press(A);
    ui.assert_refused("the end of the plan has not been on screen");
    assert_eq!(ui.ready, []);
    ui.type_in("Gga");
    assert_eq!(ui.decisions.len(), 1);
}

#[test]
fn the_first_half_second_counts_from_the_frame_and_to_when_the_key_was_read() {
    let mut ui = Harness::with(&[]);
    ui.arrive(request(1, "bob"));
    ui.wait(499);
    let read_at = ui.now();
    ui.wait(2_000);
    ui.apply(key(A), read_at);
    ui.wait(1_000);
    ui.input(Input::Tick);
    ui.assert_refused("only just appeared");
}

#[test]
fn a_key_just_before_an_arrival_approves_nothing() {
    let mut ui = Harness::with(&[]);
    ui.input(key(A));
    ui.arrive(request(1, "bob"));
    ui.wait(2_000);
    ui.assert_refused("no request is waiting");
}

#[test]
fn a_marked_paste_approves_nothing() {
    let mut ui = Harness::with(&["bob"]);
    ui.input(Input::Terminal(Event::Paste("a".into())));
    ui.wait(1_000);
    ui.assert_refused("Pasted text does nothing");
}

#[test]
fn an_unmarked_paste_neither_approves_nor_quits() {
    for text in ["and so", "banana", " a", "aa", "xq"] {
        let mut ui = Harness::with(&["bob"]);
        text.chars().for_each(|c| ui.input(key(KeyCode::Char(c))));
        ui.wait(1_000);
        ui.assert_refused("as in a paste");
        assert!(!ui.has_quit);
    }
}

#[test]
fn a_held_key_does_not_reach_the_next_request() {
    for (delay, interval) in [(250, 33), (660, 40), (1_000, 180)] {
        let mut ui = Harness::with(&["bob", "eve"]);
        ui.input(key(A));
        ui.wait(50);
        ui.answer(Ok(Reply::Done));
        ui.change(1, |review| end(review, State::Executed));
        ui.answer(Ok(Reply::Review(Box::new(ui.requests[0].clone()))));
        ui.wait(delay - 50);
        for _ in 0..50 {
            ui.input(key(A));
            ui.wait(interval);
        }
        ui.wait(1_000);
        ui.assert_shows("eve takes over");
        ui.assert_refused("held down");
    }
}

#[test]
fn a_with_control_or_alt_is_not_a() {
    let mut ui = Harness::with(&["bob"]);
    for modifier in [KeyModifiers::CONTROL, KeyModifiers::ALT] {
        ui.input(Input::Terminal(Event::Key(KeyEvent::new(A, modifier))));
        ui.wait(2_000);
    }
    assert_eq!(ui.decisions, []);
}

#[test]
fn an_arrival_rings_and_leaves_the_selection() {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.press(KeyCode::Down);
    ui.requests.insert(0, request(3, "zed"));
    ui.input(Input::Changed);
    ui.wait(500);
    ui.press(A);
    assert_eq!(ui.answer(Ok(Reply::Done))["approve"]["id"], json!(id(2)));
    assert_eq!(ui.bells, 1);
}

#[test]
fn a_key_meant_for_a_withdrawn_request_does_not_reach_its_neighbour() {
    let mut ui = Harness::with(&["bob", "eve"]);
    ui.change(1, |review| end(review, State::Cancelled));
    ui.assert_shows("No longer waiting: the agent withdrew this request");
    ui.wait(60_000);
    ui.arrive(request(3, "zed"));
    ui.wait(1_000);
    ui.press(A);
    ui.assert_refused("Not approved: the agent withdrew");
    ui.press(KeyCode::Enter);
    ui.assert_shows("eve takes over");
}

#[test]
fn a_request_swapped_for_another_stays_on_screen_but_not_for_ever() {
    for (pause, shown) in [(100, "bob takes over"), (60_000, "eve takes over")] {
        let mut ui = Harness::with(&["bob"]);
        ui.change(1, |review| end(review, State::Cancelled));
        ui.wait(pause);
        ui.arrive(request(2, "eve"));
        ui.assert_shows(shown);
    }
}

#[test]
fn a_changed_plan_must_be_read_again() {
    let mut ui = Harness::with(&["bob"]);
    ui.press(A);
    ui.requests[0].plan_digest = Some(Digest::of_bytes(b"another"));
    ui.answer(Err(RejectionCode::BindingRefused.because("refused")));
    ui.assert_shows("The plan has changed");
    ui.press(A);
    ui.assert_refused("only just appeared");
}

#[test]
fn a_press_is_not_carried_over_to_a_plan_that_changes_under_it() {
    let mut ui = Harness::with(&["bob"]);
    ui.input(key(A));
    ui.change(1, |review| {
        review.plan_digest = Some(Digest::of_bytes(b"another"))
    });
    ui.wait(1_000);
    ui.assert_refused("had to be opened again");
}

#[test]
fn a_request_that_is_not_on_screen_is_not_approved() {
    let mut ui = Harness::with(&["bob"]);
    ui.resize(39, 44);
    ui.wait(1_000);
    ui.press(A);
    ui.assert_refused("Too small");
    ui.resize(100, 44);
    ui.type_in("?   a");
    ui.assert_refused("leave the help first");
    ui.press(KeyCode::Esc);
    ui.type_in("h   a");
    ui.assert_refused("this is the history");
}

#[test]
fn a_blocked_request_says_why() {
    let mut ui = Harness::with(&["bob"]);
    ui.change(1, |review| {
        review.obstacle = Some("The action was removed.".into())
    });
    ui.wait(1_000);
    ui.press(A);
    ui.assert_refused("Not approved: The action was removed.");
}

#[test]
fn a_binding_dies_with_its_connection() {
    let mut ui = Harness::with(&["bob"]);
    ui.input(Input::Lost);
    ui.press(A);
    ui.assert_refused("not connected");
    ui.input(Input::Connected);
    ui.wait(1_000);
    ui.press(A);
    assert_ne!(ui.ready[0], ui.ready[1]);
    assert_eq!(
        ui.answer(Ok(Reply::Done))["approve"]["binding"],
        json!(ui.ready[1])
    );
}

#[test]
fn no_letter_of_a_burst_is_a_command() {
    for text in [
        "quick note",
        "qq",
        "do it",
        "hi",
        "/tmp",
        "?q",
        "just",
        "look",
        "Go",
    ] {
        for gap in [0, 10] {
            let mut ui = Harness::with(&["bob", "eve"]);
            for letter in text.chars() {
                ui.input(key(KeyCode::Char(letter)));
                ui.input(Input::Tick);
                ui.wait(gap);
            }
            ui.wait(1_000);
            ui.assert_refused("as in a paste");
            ui.assert_shows("bob takes over");
            ui.assert_shows("a Approve and execute  d Deny");
            assert!(!ui.has_quit, "{text}");
        }
    }
}

#[test]
fn a_held_key_still_moves_the_selection() {
    for code in [KeyCode::Char('j'), KeyCode::Down] {
        for gap in [0, 20, 40] {
            let mut ui = Harness::with(&["bob"; 6]);
            for _ in 0..4 {
                ui.input(key(code));
                ui.wait(gap);
            }
            ui.wait(100);
            ui.assert_shows("5 of 6");
        }
    }
}
