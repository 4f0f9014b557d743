//! Tests the lists, and going from one decision to the next.

use airlock_proto::ledger::Source;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{Phase, Reply};
use crossterm::event::KeyCode;
use insta::assert_snapshot;
use jiff::tz::{TimeZone, offset};

use super::harness::Harness;
use super::samples::{decided, end, fail, issue, refuse, request};

#[test]
fn the_next_request_is_one_key_away_and_the_last_ending_stays_in_sight() {
    let mut ui = Harness::with(&["bob", "eve", "zed"]);
    ui.type_in("a");
    ui.answer(Ok(Reply::Done));
    ui.change(1, |review| review.request.phase = Phase::Running);
    ui.assert_shows("Enter Next request");

    ui.press(KeyCode::Enter);
    ui.assert_shows("eve takes over");
    ui.assert_shows("Last: Approved, running: Give bob");
    ui.change(1, fail);
    ui.answer(Ok(Reply::Review(Box::new(ui.requests[0].clone()))));
    ui.assert_shows("eve takes over");
    ui.type_in("j");
    ui.assert_shows("✗ Last: Needs attention: in doubt: Give bob");
}

#[test]
fn the_queue_takes_the_room_that_the_review_leaves() {
    let listed = |columns, rows| {
        let requests = (1..=60).map(|n| request(n, "bob")).collect();
        let ui = Harness::new(columns, rows, requests);
        assert_eq!(ui.ready.len(), 1, "the review is not whole");
        ui.screen().matches("Pending   ").count()
    };
    assert!(listed(80, 24) >= 10);
    assert_eq!(listed(80, 50), listed(80, 24) + 26);
    assert_eq!(listed(120, 40), 18);
    assert_eq!(listed(200, 40), 36);
}

#[test]
fn a_review_that_just_fits_has_the_whole_screen_and_a_longer_one_shares_it() {
    for (lines, has_list) in [(12, false), (40, true)] {
        let body = "text\n".repeat(lines);
        let ui = Harness::small(vec![
            issue(1, body.trim()),
            request(2, "eve"),
            request(3, "zed"),
        ]);
        assert_eq!(ui.screen().contains("Give zed"), has_list);
        assert_eq!(ui.ready.is_empty(), has_list);
    }
}

#[test]
fn rows_say_whether_it_happened_who_decided_and_when_in_local_time() {
    let users = ["bob", "eve", "zed", "amy", "joe", "kim"]
        .into_iter()
        .zip(1..);
    let mut requests: Vec<_> = users.map(|(user, n)| request(n, user)).collect();
    refuse(&mut requests[2]);
    fail(&mut requests[3]);
    requests[0].request.verification = Some(Verdict::Confirmed);
    let endings = [
        (State::Executed, Source::Web, Some("dana")),
        (State::Executed, Source::Bypass, None),
        (State::Closed, Source::Console, Some("me")),
        (State::Closed, Source::Cli, Some("me")),
        (State::Denied, Source::Console, Some("dana")),
        (State::Cancelled, Source::Requester, None),
    ];
    for (review, (state, source, reviewer)) in requests.iter_mut().zip(endings) {
        end(review, state);
        decided(review, state, source, reviewer);
    }
    let mut ui = Harness::small(requests);
    ui.zone = TimeZone::fixed(offset(-8));

    ui.type_in("h");

    assert_snapshot!("endings", ui.screen());
    ui.resize(120, 30);
    assert_snapshot!("endings_wide", ui.screen());
}
