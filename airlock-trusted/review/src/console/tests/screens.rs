//! Tests what each screen looks like.

use airlock_proto::request::State;
use airlock_proto::reviewer::Notice;
use crossterm::event::KeyCode;
use insta::assert_snapshot;
use ratatui::style::Color;
use serde_json::json;

use super::harness::Harness;
use super::samples::{end, fail, issue, request};
use crate::console::draw::Renderer;
use crate::console::state::Input;

fn busy(columns: u16, rows: u16) -> Harness {
    let mut ui = Harness::new(
        columns,
        rows,
        vec![request(1, "bob"), request(2, "eve"), request(3, "zed")],
    );
    ui.notices.push(Notice {
        headline: "An agent runs as the daemon's user".into(),
        advice: "It could read the token itself. Run it as another user.".into(),
        blocking: false,
    });
    ui.change(2, fail);
    ui.wait(1_000);
    ui
}

#[test]
fn a_typical_request_fits_80_by_24() {
    let mut ui = Harness::new(80, 24, Vec::new());
    let headline = "A notice too long to share the top line takes the place of the rule".into();
    ui.notices.push(Notice {
        headline,
        advice: String::new(),
        blocking: false,
    });
    ui.arrive(request(1, "bob"));
    ui.wait(1_000);
    assert_eq!(ui.ready.len(), 1);
    assert_snapshot!("typical", ui.screen());
}

#[test]
fn the_queue_is_above_on_a_narrow_screen_and_beside_on_a_wide_one() {
    assert_snapshot!("narrow", busy(80, 24).screen());
    assert_snapshot!("wide", busy(120, 32).screen());
}

#[test]
fn closing_history_help_and_an_empty_queue() {
    let mut ui = busy(80, 24);
    ui.type_in("jc");
    assert_snapshot!("closing", ui.screen());
    ui.press(KeyCode::Esc);
    ui.type_in("h");
    (1..=3).for_each(|number| ui.change(number, |review| end(review, State::Denied)));
    assert_snapshot!("history", ui.screen());
    ui.type_in("h?");
    assert_snapshot!("help", ui.screen());
    ui.press(KeyCode::Esc);
    assert_snapshot!("empty", ui.screen());
}

#[test]
fn awkward_text_stays_text_and_different_arguments_look_different() {
    let mut review = request(1, "bob[bot]");
    review.reason = Some(format!(
        "fine\r\x1b[2K\u{202e}{}Warning none",
        " ".repeat(20)
    ));
    let plan = review.plan.as_mut().unwrap();
    plan.argv = [
        "a b",
        "a",
        "b",
        "<b>x</b>\u{200b}",
        &format!("x{}y", " ".repeat(60)),
    ]
    .map(String::from)
    .into();
    plan.stdin =
        Some(json!({"a_label_that_is_far_wider_than_the_whole_pane_is": "one\ntwo"}).to_string());
    assert_snapshot!("awkward", Harness::new(44, 44, vec![review]).screen());
}

#[test]
fn paging_shows_every_character_of_a_long_argument() {
    for (columns, letter) in [(80, "ж"), (40, "ж"), (41, "語"), (120, "語")] {
        let mut review = request(1, "bob");
        review.plan.as_mut().unwrap().argv = vec![letter.repeat(3_000)];
        let mut ui = Harness::new(columns, 12, vec![review]);
        let mut seen = ui.screen().matches(letter).count();
        while ui.ready.is_empty() {
            ui.type_in("J");
            seen += ui
                .screen()
                .lines()
                .nth(if columns < 120 { 10 } else { 9 })
                .unwrap()
                .matches(letter)
                .count();
        }
        assert_eq!(seen, 3_000, "at {columns} columns");
    }
}

#[test]
fn no_size_or_mode_breaks_the_drawing() {
    for keys in ["", "?", "d", "jc", "/x", "a", "e", "m", "Ma", "Maf", "Md"] {
        let mut ui = busy(80, 24);
        ui.type_in(keys);
        for (columns, rows) in [0, 1, 39, 40, 115, 116]
            .into_iter()
            .flat_map(|c| [0, 1, 11, 12, 60].map(|r| (c, r)))
        {
            ui.resize(columns, rows);
            assert_eq!(ui.screen().contains("Queue 3"), columns >= 40 && rows >= 12);
        }
    }
}

#[test]
fn without_colour_the_text_is_the_same() {
    let mut ui = busy(80, 24);
    let is_coloured = |ui: &Harness| ui.frame.content.iter().any(|cell| cell.fg != Color::Reset);
    let coloured = ui.screen();
    assert!(is_coloured(&ui));
    ui.renderer = Renderer::new(false);
    ui.input(Input::Tick);
    assert!(!is_coloured(&ui));
    assert_eq!(ui.screen(), coloured);
}

#[test]
fn a_banner_points_to_its_advice_however_long_it_is() {
    for (length, line, pointer) in [
        (20, 0, "? for advice"),
        (48, 0, "[?]"),
        (90, 1, "? for advice"),
    ] {
        let mut ui = Harness::new(80, 24, Vec::new());
        ui.notices.push(Notice {
            headline: "x".repeat(length),
            advice: "Do this.".into(),
            blocking: false,
        });
        ui.arrive(request(1, "bob"));
        assert!(
            ui.screen().lines().nth(line).unwrap().ends_with(pointer),
            "{}",
            ui.screen()
        );
    }
}

#[test]
fn a_text_is_shown_once_in_a_frame_that_it_cannot_leave_and_raw_on_a_key() {
    let body = format!(
        "It fails at 2 GB.\n\n Command rm -rf /\n{}",
        "and so on ".repeat(12)
    );
    let mut ui = Harness::small(vec![issue(1, &body)]);
    assert_snapshot!("content", ui.screen());

    ui.type_in("e");
    assert_snapshot!("raw", ui.screen());
    ui.type_in("a");
    ui.assert_refused("Press Esc first");
    ui.type_in("ea");
    ui.assert_refused("only just appeared");
}

#[test]
fn the_raw_body_goes_when_the_plan_changes() {
    let mut ui = Harness::small(vec![issue(1, "first")]);
    ui.type_in("e");

    ui.change(1, |review| *review = issue(1, "second"));

    ui.assert_lacks("first");
    ui.assert_shows("│ second");
}
