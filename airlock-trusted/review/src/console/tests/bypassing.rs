//! Tests bypasses and the enrolment of a second factor.

use std::time::Duration;

use airlock_proto::reviewer::{
    Bypass, BypassOffer, BypassScope, Condition, Enrolment, RejectionCode, Reply,
};
use crossterm::event::KeyCode;
use insta::assert_snapshot;
use serde_json::json;

use super::harness::{Harness, key};
use super::samples::{START, id, request};
use crate::console::state::Input;

fn offered(scope: BypassScope, command: &str) -> Harness {
    let mut review = request(1, "bob");
    review.arguments.insert("command".into(), command.into());
    review.bypass_offer = Some(scope.clone());
    let free = vec![Condition::new("user", "")];
    review.bypass_offers = vec![BypassOffer { scope, free }];
    let mut ui = Harness::new(80, 24, vec![review]);
    ui.overview.has_factor = true;
    ui.input(Input::Changed);
    ui.wait(1_000);
    ui
}

fn in_repo() -> Harness {
    let args = vec![("repo".into(), "acme/app".into())];
    offered(
        BypassScope::Stated {
            agent: "default".into(),
            action: "github.add_collaborator".into(),
            args,
        },
        "",
    )
}

fn bypass(id: &str) -> Bypass {
    Bypass {
        id: id.into(),
        reviewer: "me".into(),
        agent: "default".into(),
        action: "github.comment".into(),
        args: vec![("repo".into(), "acme/*".into())],
        exact: false,
        free: Vec::new(),
        uses_left: 3,
        expires_at: START + Duration::from_secs(300),
    }
}

fn secret() -> Reply {
    let key = "ABCD".repeat(8);
    let uri = format!("otpauth://totp/Airlock:me?secret={key}&issuer=Airlock");
    Reply::Enrolment(Enrolment {
        uri: uri.into(),
        key: key.into(),
    })
}

#[test]
fn a_code_is_asked_for_only_when_the_daemon_wants_one() {
    let mut ui = in_repo();
    ui.type_in("p");
    ui.press(KeyCode::Tab);
    ui.press(KeyCode::Backspace);
    ui.type_in("1");
    assert!(!ui.screen().contains("Code"));
    ui.press(KeyCode::Enter);
    let first = ui.answer(Err(
        RejectionCode::NeedsCode.because("This needs a fresh code.")
    ));
    ui.type_in("123456");
    assert_snapshot!("bypass", ui.screen());
    ui.press(KeyCode::Enter);
    let second = ui.answer(Ok(Reply::Granted(bypass("byp_1").into())));

    let scope = json!({"agent": "default", "action": "github.add_collaborator", "args": [["repo", "acme/app"]]});
    let terms = json!({"scope": {"stated": scope}, "seconds": 300, "uses": 1});
    assert_eq!(
        first,
        json!({"grant_bypass": {"terms": terms, "code": null}})
    );
    assert_eq!(
        second,
        json!({"grant_bypass": {"terms": terms, "code": "123456"}})
    );
    // The plan was off the screen, so it must be shown for half a second again.
    ui.type_in("a");
    ui.assert_refused("only just appeared");
}

#[test]
fn terms_that_were_not_seen_are_not_granted() {
    let mut ui = offered(
        BypassScope::Like(id(1)),
        &format!("{}the end", "line\n".repeat(50)),
    );
    ui.type_in("p");
    ui.wait(1_000);
    ui.press(KeyCode::Enter);
    ui.assert_refused("has not been on screen");
    ui.press(KeyCode::End);
    ui.assert_shows("│ the end");
    [KeyCode::Tab, KeyCode::Enter]
        .into_iter()
        .for_each(|code| ui.input(key(code)));
    ui.assert_refused("came with others");

    let mut ui = in_repo();
    ui.type_in("p");
    ui.press(KeyCode::Enter);
    ui.assert_refused("only just appeared");
}

#[test]
fn bypasses_count_down_on_every_screen_and_one_key_revokes_them() {
    let mut ui = Harness::new(80, 24, Vec::new());
    ui.overview.bypasses = ["byp_1", "byp_2", "byp_3"].map(bypass).into();
    ui.overview.page = Some("https://box.example".into());
    ui.input(Input::Changed);
    ui.wait(1_500);
    ui.assert_shows("Bypass 4m 58s, 3 uses left: default github.comment");
    for screen in ["h", "?", "w", "/"] {
        ui.type_in(screen);
        ui.assert_shows("Bypass 4m 5");
        ui.assert_shows("(+1)");
        ui.press(KeyCode::Esc);
    }

    ui.type_in("w");
    ui.assert_shows("https://box.example");
    ui.assert_shows("█ ▄▄▄▄▄ █");
    ui.type_in("x");
    let revoked: Vec<_> = ui
        .decisions
        .iter()
        .map(|(_, command)| &command["revoke_bypass"]["id"])
        .collect();
    assert_eq!(revoked, ["byp_1", "byp_2", "byp_3"]);
}

#[test]
fn an_enrolment_that_is_left_is_abandoned_even_before_its_secret_comes() {
    let mut ui = Harness::new(60, 16, Vec::new());
    ui.type_in("t");
    ui.answer(Ok(secret()));
    ui.assert_shows("Make the window larger");
    ui.assert_shows("ABCD ABCD");
    ui.press(KeyCode::Esc);
    assert_eq!(ui.answer(Ok(Reply::Done)), "abandon_enrolment");

    ui.type_in("t");
    ui.press(KeyCode::Esc);
    ui.decisions.pop();
    ui.answer(Ok(secret()));
    assert_eq!(ui.answer(Ok(Reply::Done)), "abandon_enrolment");
    assert!(!ui.screen().contains("ABCD"));
}

#[test]
fn replacing_a_factor_starts_with_its_code_and_the_secret_hides_while_a_code_is_out() {
    let mut ui = in_repo();
    ui.type_in("t111111");
    ui.press(KeyCode::Enter);
    assert_eq!(
        ui.answer(Ok(secret())),
        json!({"begin_enrolment": {"current_code": "111111"}})
    );
    ui.type_in("222222");
    ui.press(KeyCode::Enter);
    assert!(!ui.screen().contains(['█', '▀']) && !ui.screen().contains("ABCD"));

    ui.answer(Err(RejectionCode::NeedsCode.because("Wrong code.")));
    ui.assert_shows("ABCD");
}
