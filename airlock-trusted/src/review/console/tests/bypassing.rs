//! Tests bypasses and the enrolment of a second factor.

use std::time::Duration;

use crossterm::event::KeyCode;
use insta::assert_snapshot;
use serde_json::json;

use super::desk::{Desk, START, id, key, request};
use crate::review::console::state::Input;
use airlock_proto::reviewer::{Bypass, BypassScope, Enrolment, RejectionCode, Reply};

fn offered(scope: BypassScope, command: &str) -> Desk {
    let mut review = request(1, "bob");
    review.arguments.insert("command".into(), command.into());
    review.bypass_offer = Some(scope);
    let mut desk = Desk::new(80, 24, vec![review]);
    desk.overview.has_factor = true;
    desk.input(Input::Changed);
    desk.wait(1_000);
    desk
}

fn in_repo() -> Desk {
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
    let mut desk = in_repo();
    desk.type_in("p");
    desk.press(KeyCode::Tab);
    desk.press(KeyCode::Backspace);
    assert!(!desk.screen().contains("Code"));
    desk.press(KeyCode::Enter);
    let first = desk.answer(Err(
        RejectionCode::NeedsCode.because("This needs a fresh code.")
    ));
    desk.type_in("123456");
    assert_snapshot!("bypass", desk.screen());
    desk.press(KeyCode::Enter);
    let second = desk.answer(Ok(Reply::Granted(bypass("byp_1").into())));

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
    desk.type_in("a");
    desk.refused("only just appeared");
}

#[test]
fn terms_that_were_not_seen_are_not_granted() {
    let mut desk = offered(
        BypassScope::Like(id(1)),
        &format!("{}the end", "line\n".repeat(50)),
    );
    desk.type_in("p");
    desk.wait(1_000);
    desk.press(KeyCode::Enter);
    desk.refused("has not been on screen");
    desk.press(KeyCode::End);
    desk.shows("the end\"");
    [KeyCode::Tab, KeyCode::Enter]
        .into_iter()
        .for_each(|code| desk.input(key(code)));
    desk.refused("came with others");

    let mut desk = in_repo();
    desk.type_in("p");
    desk.press(KeyCode::Enter);
    desk.refused("only just appeared");
}

#[test]
fn bypasses_count_down_on_every_screen_and_one_key_revokes_them() {
    let mut desk = Desk::new(80, 24, Vec::new());
    desk.overview.bypasses = ["byp_1", "byp_2", "byp_3"].map(bypass).into();
    desk.overview.page = Some("https://box.example".into());
    desk.input(Input::Changed);
    desk.wait(1_500);
    desk.shows("Bypass 4m 58s, 3 uses left: default github.comment");
    for screen in ["h", "?", "w", "/"] {
        desk.type_in(screen);
        desk.shows("Bypass 4m 5");
        desk.shows("(+1)");
        desk.press(KeyCode::Esc);
    }

    desk.type_in("w");
    desk.shows("https://box.example");
    desk.shows("█ ▄▄▄▄▄ █");
    desk.type_in("x");
    let revoked: Vec<_> = desk
        .decisions
        .iter()
        .map(|(_, command)| &command["revoke_bypass"]["id"])
        .collect();
    assert_eq!(revoked, ["byp_1", "byp_2", "byp_3"]);
}

#[test]
fn an_enrolment_that_is_left_is_abandoned_even_before_its_secret_comes() {
    let mut desk = Desk::new(60, 16, Vec::new());
    desk.type_in("t");
    desk.answer(Ok(secret()));
    desk.shows("Make the window larger");
    desk.shows("ABCD ABCD");
    desk.press(KeyCode::Esc);
    assert_eq!(desk.answer(Ok(Reply::Done)), "abandon_enrolment");

    desk.type_in("t");
    desk.press(KeyCode::Esc);
    desk.decisions.pop();
    desk.answer(Ok(secret()));
    assert_eq!(desk.answer(Ok(Reply::Done)), "abandon_enrolment");
    assert!(!desk.screen().contains("ABCD"));
}

#[test]
fn replacing_a_factor_starts_with_its_code_and_the_secret_hides_while_a_code_is_out() {
    let mut desk = in_repo();
    desk.type_in("t111111");
    desk.press(KeyCode::Enter);
    assert_eq!(
        desk.answer(Ok(secret())),
        json!({"begin_enrolment": {"current_code": "111111"}})
    );
    desk.type_in("222222");
    desk.press(KeyCode::Enter);
    assert!(!desk.screen().contains(['█', '▀']) && !desk.screen().contains("ABCD"));

    desk.answer(Err(RejectionCode::NeedsCode.because("Wrong code.")));
    desk.shows("ABCD");
}
