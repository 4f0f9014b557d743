//! Tests each way that an approval could happen by accident.

use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use serde_json::json;

use super::desk::{Desk, end, id, key, request};
use crate::review::console::state::Input;
use airlock_proto::reviewer::{RejectionCode, Reply};

const A: KeyCode = KeyCode::Char('a');

#[test]
fn one_key_approves_with_the_binding_that_was_reported_ready() {
    let mut desk = Desk::with(&["bob"]);
    desk.press(A);
    assert_eq!(
        desk.answer(Ok(Reply::Done)),
        json!({"approve": {"id": id(1), "binding": desk.ready[0]}})
    );
}

#[test]
fn nothing_is_ready_or_approved_before_the_end_of_the_plan_was_shown() {
    let mut desk = Desk::new(80, 16, vec![request(1, "bob")]);
    desk.wait(1_000);
    desk.press(A);
    desk.refused("the end of the plan has not been on screen");
    assert_eq!(desk.ready, []);
    desk.type_in("Gga");
    assert_eq!(desk.decisions.len(), 1);
}

#[test]
fn the_first_half_second_counts_from_the_frame_and_to_when_the_key_was_read() {
    let mut desk = Desk::with(&[]);
    desk.arrive(request(1, "bob"));
    desk.wait(499);
    let read_at = desk.now();
    desk.wait(2_000);
    desk.apply(key(A), read_at);
    desk.wait(1_000);
    desk.input(Input::Tick);
    desk.refused("only just appeared");
}

#[test]
fn a_key_just_before_an_arrival_approves_nothing() {
    let mut desk = Desk::with(&[]);
    desk.input(key(A));
    desk.arrive(request(1, "bob"));
    desk.wait(2_000);
    desk.refused("no request is waiting");
}

#[test]
fn a_marked_paste_approves_nothing() {
    let mut desk = Desk::with(&["bob"]);
    desk.input(Input::Terminal(Event::Paste("a".into())));
    desk.wait(1_000);
    desk.refused("Pasted text does nothing");
}

#[test]
fn an_unmarked_paste_neither_approves_nor_quits() {
    for text in ["and so", "banana", " a", "aa", "xq"] {
        let mut desk = Desk::with(&["bob"]);
        text.chars().for_each(|c| desk.input(key(KeyCode::Char(c))));
        desk.wait(1_000);
        desk.refused("as in a paste");
        assert!(!desk.has_quit);
    }
}

#[test]
fn a_held_key_does_not_reach_the_next_request() {
    for (delay, interval) in [(250, 33), (660, 40), (1_000, 180)] {
        let mut desk = Desk::with(&["bob", "eve"]);
        desk.input(key(A));
        desk.wait(50);
        desk.answer(Ok(Reply::Done));
        desk.change(1, |review| end(review, State::Executed));
        desk.answer(Ok(Reply::Review(Box::new(desk.requests[0].clone()))));
        desk.wait(delay - 50);
        for _ in 0..50 {
            desk.input(key(A));
            desk.wait(interval);
        }
        desk.wait(1_000);
        desk.shows("eve takes over");
        desk.refused("held down");
    }
}

#[test]
fn a_with_control_or_alt_is_not_a() {
    let mut desk = Desk::with(&["bob"]);
    for modifier in [KeyModifiers::CONTROL, KeyModifiers::ALT] {
        desk.input(Input::Terminal(Event::Key(KeyEvent::new(A, modifier))));
        desk.wait(2_000);
    }
    assert_eq!(desk.decisions, []);
}

#[test]
fn an_arrival_rings_and_leaves_the_selection() {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.press(KeyCode::Down);
    desk.requests.insert(0, request(3, "zed"));
    desk.input(Input::Changed);
    desk.wait(500);
    desk.press(A);
    assert_eq!(desk.answer(Ok(Reply::Done))["approve"]["id"], json!(id(2)));
    assert_eq!(desk.bells, 1);
}

#[test]
fn a_key_meant_for_a_withdrawn_request_does_not_reach_its_neighbour() {
    let mut desk = Desk::with(&["bob", "eve"]);
    desk.change(1, |review| end(review, State::Cancelled));
    desk.shows("No longer waiting: the agent withdrew this request");
    desk.wait(60_000);
    desk.arrive(request(3, "zed"));
    desk.wait(1_000);
    desk.press(A);
    desk.refused("Not approved: the agent withdrew");
    desk.press(KeyCode::Enter);
    desk.shows("eve takes over");
}

#[test]
fn a_request_swapped_for_another_stays_on_screen_but_not_for_ever() {
    for (pause, shown) in [(100, "bob takes over"), (60_000, "eve takes over")] {
        let mut desk = Desk::with(&["bob"]);
        desk.change(1, |review| end(review, State::Cancelled));
        desk.wait(pause);
        desk.arrive(request(2, "eve"));
        desk.shows(shown);
    }
}

#[test]
fn a_changed_plan_must_be_read_again() {
    let mut desk = Desk::with(&["bob"]);
    desk.press(A);
    desk.requests[0].plan_digest = Some(Digest::of_bytes(b"another"));
    desk.answer(Err(RejectionCode::BindingRefused.because("refused")));
    desk.shows("The plan has changed");
    desk.press(A);
    desk.refused("only just appeared");
}

#[test]
fn a_press_is_not_carried_over_to_a_plan_that_changes_under_it() {
    let mut desk = Desk::with(&["bob"]);
    desk.input(key(A));
    desk.change(1, |review| {
        review.plan_digest = Some(Digest::of_bytes(b"another"))
    });
    desk.wait(1_000);
    desk.refused("had to be opened again");
}

#[test]
fn a_request_that_is_not_on_screen_is_not_approved() {
    let mut desk = Desk::with(&["bob"]);
    desk.resize(39, 44);
    desk.wait(1_000);
    desk.press(A);
    desk.refused("Too small");
    desk.resize(100, 44);
    desk.type_in("?   a");
    desk.refused("leave the help first");
    desk.press(KeyCode::Esc);
    desk.type_in("h   a");
    desk.refused("this is the history");
}

#[test]
fn a_blocked_request_says_why() {
    let mut desk = Desk::with(&["bob"]);
    desk.change(1, |review| {
        review.obstacle = Some("The action was removed.".into())
    });
    desk.wait(1_000);
    desk.press(A);
    desk.refused("Not approved: The action was removed.");
}

#[test]
fn a_binding_dies_with_its_connection() {
    let mut desk = Desk::with(&["bob"]);
    desk.input(Input::Lost);
    desk.press(A);
    desk.refused("not connected");
    desk.input(Input::Connected);
    desk.wait(1_000);
    desk.press(A);
    assert_ne!(desk.ready[0], desk.ready[1]);
    assert_eq!(
        desk.answer(Ok(Reply::Done))["approve"]["binding"],
        json!(desk.ready[1])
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
            let mut desk = Desk::with(&["bob", "eve"]);
            for letter in text.chars() {
                desk.input(key(KeyCode::Char(letter)));
                desk.input(Input::Tick);
                desk.wait(gap);
            }
            desk.wait(1_000);
            desk.refused("as in a paste");
            desk.shows("bob takes over");
            desk.shows("a Approve and execute  d Deny");
            assert!(!desk.has_quit, "{text}");
        }
    }
}

#[test]
fn a_held_key_still_moves_the_selection() {
    for code in [KeyCode::Char('j'), KeyCode::Down] {
        for gap in [0, 20, 40] {
            let mut desk = Desk::with(&["bob"; 6]);
            for _ in 0..4 {
                desk.input(key(code));
                desk.wait(gap);
            }
            desk.wait(100);
            desk.shows("5 of 6");
        }
    }
}
