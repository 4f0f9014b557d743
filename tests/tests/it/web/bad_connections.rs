//! Tests that the page tells the truth, and mends itself, when its connection fails.

use std::io::BufRead;
use std::thread;
use std::time::Instant;

use airlock_proto::ledger::Source;
use airlock_proto::message::Ask;
use airlock_proto::request::RequestId;
use airlock_tests::{Browser, DEADLINE, Engine, Relay, Requester, Site};
use serde_json::json;

use super::{APPROVE, ARMED, approvals, assert_untouched, bypasses_in_force, read_to_end};

const NO_ANSWER: &str = "No answer came from Airlock";

/// Nothing tells an agent that the last reviewer has gone. It asks again each time that a wait for this request ends.
fn wait_until_nobody_is_online(agent: &mut Requester, id: RequestId) {
    let began = Instant::now();
    while agent.status().reviewers_online > 0 {
        assert!(began.elapsed() < DEADLINE, "a reviewer is still online");
        agent
            .request(Ask::Get {
                id,
                wait_seconds: 1,
            })
            .unwrap();
    }
}

fn both_ends_notice_a_silent_tunnel(engine: Engine) {
    let (relay, mut site) = Relay::before_site();
    let mut agent = site.gate.requester();
    let id = agent.ask_to_add("bob");
    let browser = Browser::log_in_with(engine, &mut site, &format!("/requests/{id}"));
    read_to_end(&browser);
    assert_eq!(agent.status().reviewers_online, 1);

    relay.wait_for_pong();
    relay.go_silent();
    browser.press(APPROVE);
    agent.ask_to_add("carol");

    browser.wait_for_in("header", "No connection");
    browser.wait_for_in("footer", NO_ANSWER);
    assert!(!browser.text().contains("Connected"));
    assert_eq!(browser.value(ARMED), json!(null));
    wait_until_nobody_is_online(&mut agent, id);
    assert_untouched(&site.gate, id);

    relay.come_back();
    browser.wait_for_in("#count", "2");
    assert!(!browser.text().contains(NO_ANSWER));
    assert_eq!(agent.status().reviewers_online, 1);
    browser.press(APPROVE);
    browser.wait_for("It ran and succeeded");
    assert_eq!(approvals(&site.gate, id), [Source::Web]);
}

/// These are one test, since each spends its time waiting for the same limits to pass.
#[test]
#[ignore = "needs chromium, chromedriver, firefox-esr and geckodriver"]
fn a_silent_tunnel_is_noticed_at_both_ends_and_a_quiet_one_is_kept() {
    thread::scope(|scope| {
        scope.spawn(|| both_ends_notice_a_silent_tunnel(Engine::Chromium));
        scope.spawn(|| both_ends_notice_a_silent_tunnel(Engine::Firefox));
        scope.spawn(a_watch_that_is_answered_is_kept);
    });
}

fn a_watch_that_is_answered_is_kept() {
    let mut site = Site::start();
    let page = site.log_in();
    let answered = json!({"number": 1});
    let events = page.begin("POST", "/api/watch", &answered.to_string());

    // The fifth ping comes after the daemon would have hung up on a silent page.
    let pings = events
        .lines()
        .map(Result::unwrap)
        .filter(|line| line == ": ping");
    let pongs = pings
        .take(5)
        .map(|_| page.post("pong", answered.clone()).status);

    assert_eq!(pongs.collect::<Vec<_>>(), [200; 5]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_plan_that_is_read_while_the_connection_is_down_can_be_approved_once_it_is_back() {
    let (relay, mut site) = Relay::before_site();
    let body = "A long line.\n".repeat(100);
    let issue = json!({"title": "It crashes", "body": body});
    let id = crate::github::ask(&site.gate, "create_issue", issue);
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));
    browser.wait_for("Scroll to the end");

    relay.go_down();
    browser.wait_for("There is no connection");
    browser.scroll_to_end();
    relay.come_back();

    relay.lose_reply_to("approve_together");
    browser.press(APPROVE);
    browser.wait_for("It ran and succeeded");
    assert!(!browser.text().contains(NO_ANSWER));
    assert_eq!(site.gate.gh.writes().len(), 1);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_lost_reply_grants_no_second_bypass_and_errors_stand_beside_their_buttons() {
    let (relay, mut site) = Relay::before_site();
    let id = site.gate.requester().ask_to_add("bob");
    let browser = Browser::log_in(&mut site, &format!("/bypasses?like={id}"));

    relay.lose_reply_to("/api/grant");
    browser.press("Grant bypass");
    browser.wait_for_in("#grant", NO_ANSWER);
    browser.wait_for("In force");
    browser.press("Grant bypass");
    browser.wait_for("No second bypass was added");
    assert_eq!(bypasses_in_force(&site.gate), 1);

    relay.go_down();
    browser.wait_for("No connection");
    browser.click(".bypass button");
    browser.wait_for_in(".bypass", NO_ANSWER);
    assert!(browser.is_in_sight(".bypass .message"));

    browser.press("Queue");
    browser.press("Log out");
    browser.wait_for("This browser has forgotten the login");
    relay.come_back();
    browser.visit(&site.origin());
    browser.wait_for("Log in to Airlock");
    assert_eq!(browser.value("localStorage.length"), 0);
}
