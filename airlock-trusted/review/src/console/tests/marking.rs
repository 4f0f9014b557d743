//! Tests marking requests and deciding them together.

use airlock_proto::request::State;
use airlock_proto::reviewer::{Phase, Reply};
use crossterm::event::KeyCode;
use insta::assert_snapshot;

use super::harness::Harness;
use super::samples::{end, fail, labels, request};

fn four() -> Harness {
    let users = ["bob", "eve", "zed", "amy"].into_iter().zip(1..);
    Harness::small(users.map(|(user, n)| request(n, user)).collect())
}

#[test]
fn marked_requests_are_approved_only_from_their_own_review() {
    let mut ui = four();
    ui.type_in("mjm");
    assert_snapshot!("marking", ui.screen());
    ui.wait(1_000);

    ui.type_in("aa");
    ui.assert_refused("only just appeared");
    ui.type_in("g");
    ui.wait(2_000);
    assert_snapshot!("marked", ui.screen());
    ui.type_in("a");
    assert_eq!(ui.accept("approve_together"), [1, 3]);
    for number in [1, 3] {
        ui.change(number, |review| end(review, State::Executed));
    }
    ui.report_outcomes(&[1, 3]);

    ui.assert_shows("Executed all 2");
    ui.assert_shows("amy takes over");
    ui.assert_lacks("[ ]");
}

#[test]
fn one_note_denies_them_all() {
    let mut ui = four();
    ui.type_in("Mkmdnot now");
    ui.assert_shows("Deny 3 with one note: not now");
    ui.press(KeyCode::Enter);
    assert_eq!(ui.decisions[0].1["deny_together"]["note"], "not now");

    assert_eq!(ui.accept("deny_together"), [2, 3, 4]);
    ui.assert_shows("✓ Denied 3: Give eve");
    ui.assert_shows("bob takes over");
}

#[test]
fn withdrawing_the_marked_request_does_not_turn_the_key_on_the_selected_one() {
    let mut ui = four();
    ui.type_in("m");
    ui.wait(1_000);
    ui.change(1, |review| end(review, State::Cancelled));

    ui.type_in("a");

    ui.assert_refused("The one marked request");
    ui.press(KeyCode::Enter);
    ui.assert_shows("eve takes over");
    ui.assert_lacks("marked");
}

#[test]
fn an_arrival_is_not_marked_and_esc_goes_back_step_by_step() {
    let mut ui = four();
    ui.type_in("M");
    ui.arrive(request(5, "new"));
    ui.press(KeyCode::Enter);
    ui.assert_shows("4 marked requests");
    ui.press(KeyCode::Esc);
    ui.assert_shows("[ ] Pending   Give new");
    ui.press(KeyCode::Esc);
    ui.assert_lacks("[x]");
}

#[test]
fn a_batch_is_marked_whole_and_one_left_out_of_the_marked_is_pending_as_before() {
    let mut requests = vec![request(9, "bob")];
    requests.extend(labels(2, false));
    let mut ui = Harness::small(requests);
    ui.type_in("jmkmasG");
    ui.wait(2_000);
    ui.type_in("a");
    assert_eq!(ui.accept("approve_together"), [1, 2]);
    for number in [1, 2] {
        ui.change(number, |review| review.request.phase = Phase::Running);
    }
    ui.decisions.clear();

    ui.press(KeyCode::Enter);
    ui.wait(2_000);
    ui.type_in("a");

    assert!(ui.answer(Ok(Reply::Done))["approve"].is_object());
}

#[test]
fn only_pending_requests_and_only_as_many_as_one_decision_covers_are_marked() {
    let mut ui = Harness::small((1..=102).map(|n| request(n, "bob")).collect());
    ui.change(1, fail);
    ui.type_in("m");
    ui.assert_shows("Not marked: only a pending request");

    ui.type_in("M");

    ui.assert_shows("at most 100 requests");
    ui.assert_shows("Review 100 marked");
}

#[test]
fn a_step_that_a_failed_one_holds_up_is_not_marked() {
    let mut requests = labels(2, false);
    fail(&mut requests[0]);
    requests[1].request.held_by = Some(1);
    requests.push(request(9, "bob"));
    let mut ui = Harness::small(requests);
    ui.assert_shows("Held up");
    ui.type_in("jm");
    ui.assert_shows("Not marked: retry or close step 1 first.");

    ui.type_in("M");

    ui.assert_shows("Review 1 marked");
}
