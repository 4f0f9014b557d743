//! Tests granting and revoking bypasses in a real browser.

use airlock_proto::request::State;
use airlock_tests::{ADD, Browser, Site};
use serde_json::json;

use super::{FOCUSED, bypasses_in_force, grant_one_use};

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_narrowest_bypass_is_granted_counted_down_on_every_page_and_revoked() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let browser = Browser::log_in(
        &mut site,
        &format!("/bypasses?like={}", agent.ask_to_add("bob")),
    );
    let narrowest = browser.text_of(".offer:has(:checked)");
    assert!(
        narrowest.starts_with("Narrowest") && narrowest.contains("any user"),
        "{narrowest}"
    );
    assert!(!narrowest.contains("admin"), "{narrowest}");
    let widest = browser.text_of(".offer:last-of-type");
    assert!(
        widest.contains("any permission") && widest.contains("admin"),
        "{widest}"
    );
    browser.press("Grant bypass");
    browser.wait_for_in(".bypass", "Stays free: any user");
    let as_admin =
        json!({"repo": "acme/app", "user": "eve", "permission": "admin", "reason": "To help."});
    assert_eq!(agent.create(ADD, as_admin).unwrap().state, State::Pending);
    let id = agent.ask_to_add("carol");
    assert_eq!(agent.wait_until_final(id).state, State::Executed);
    browser.wait_for("4 uses left");
    for page in ["History", "Queue"] {
        browser.press(page);
        browser.wait_until("/^Bypass [45]m/.test(document.querySelector('#bar').innerText)");
    }
    browser.press("Revoke");
    browser.wait_for("Connected as");
    assert_eq!(browser.value(FOCUSED), "H1");
    let id = agent.ask_to_add("dave");
    assert_eq!(agent.get(id).state, State::Pending);
    browser.press("Log out");
    browser.wait_for("Log in to Airlock");
}

#[test]
#[ignore = "needs chromium, chromedriver and bubblewrap"]
fn the_form_for_a_command_shows_the_command_and_asks_again_for_a_wrong_code() {
    let workspace = tempfile::tempdir().unwrap();
    let mut site = Site::start_with(|config| {
        config.agent(
            "default",
            &format!(
                "actions = ['shell.run']\nworkspace = {}",
                json!(workspace.path())
            ),
        );
        config.rule("review", "shell.run", "");
    });
    let mut agent = site.gate.requester();
    let id = agent
        .create("shell.run", json!({"command": "echo <b>x</b>\u{202e}"}))
        .unwrap()
        .id;
    let browser = Browser::log_in(&mut site, &format!("/bypasses?like={id}"));
    browser.wait_for(r#""echo <b>x</b>\u{202e}""#);

    browser.type_in("[name=code]", "12");
    browser.press("Grant bypass");
    browser.wait_until("document.querySelector('#grant .problem')");
    assert_eq!(
        browser.value("[document.activeElement.name, document.activeElement.value]"),
        json!(["code", ""])
    );
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_double_tap_on_revoke_ends_one_bypass() {
    let mut site = Site::start();
    let browser = Browser::log_in(&mut site, "/bypasses");
    let page = site.log_in();
    for nonce in [1, 2] {
        grant_one_use(&page, ADD, nonce);
    }
    browser.wait_for("2 bypasses");

    let second_tap = browser.double_tap(".bypass button");

    assert_eq!(second_tap, ("Revoke".to_owned(), false));
    assert_eq!(bypasses_in_force(&site.gate), 1);
}
