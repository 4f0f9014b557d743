//! Tests the history, and what the lists say about requests that have ended.

use airlock_proto::request::RequestId;
use airlock_tests::github::{Fault, GitHub};
use airlock_tests::{ADD, Browser, Relay, Site};
use serde_json::json;

use super::grant_one_use;

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_history_keeps_its_place_and_stays_up_to_date() {
    let (relay, mut site) = Relay::before_site();
    let mut agent = site.gate.requester();
    let mut withdraw = |count| {
        for n in 0..count {
            let id = agent.ask_to_add(&format!("user{n}"));
            agent.cancel(id);
        }
    };
    withdraw(20);
    let old = site.gate.requester().ask_to_add("bob");
    withdraw(110);
    let row = format!("#{old}");
    let browser = Browser::log_in(&mut site, "/history");
    browser.press("Show older");
    browser.wait_until("document.querySelectorAll('#found > li').length === 100");

    relay.lose_reply_to("/api/history");
    browser.press("Show older");
    browser.wait_for_in(".older", "No answer came");
    assert!(browser.is_in_sight(".older .message"));
    browser.press("Show older");
    browser.click(&format!("#to-{old}"));
    browser.wait_for_in("h1", "bob");
    browser.go_back();
    assert!(browser.is_in_sight(&row));

    site.gate.reviewer().deny(old, "No");
    browser.wait_for_in(&row, "Denied by owner in the console");
    let new = agent.ask_to_add("carol");
    browser.wait_for_in(&format!("#found > #{new}:first-child"), "Pending");
    assert!(browser.is_in_sight(&row));
}

#[test]
fn a_search_finds_a_reviewer_a_bypass_and_what_was_withdrawn() {
    let mut site = Site::start();
    let page = site.log_in();
    let mut agent = site.gate.requester();
    let denied = agent.ask_to_add("ann");
    site.gate.reviewer().deny(denied, "No");
    let withdrawn = agent.ask_to_add("bob");
    agent.cancel(withdrawn);
    grant_one_use(&page, ADD, 1);
    let bypassed = agent.ask_to_add("cy");
    agent.wait_until_final(bypassed);
    let found = |search: &str| -> Vec<RequestId> {
        let rows = page.post("history", json!({"search": search})).is(200).body;
        let all = [denied, withdrawn, bypassed].into_iter();
        all.filter(|id| rows.contains(&id.to_string())).collect()
    };

    assert_eq!(found("Owner"), [denied, bypassed]);
    assert_eq!(found("bypass"), [bypassed]);
    assert_eq!(found("withdrawn"), [withdrawn]);
    assert_eq!(found("owner console"), [denied]);
}

#[test]
#[ignore = "needs chromium, chromedriver and gh"]
fn row_badge_and_footer_say_whether_a_closed_request_happened() {
    let github = GitHub::start();
    let mut site = Site::start_with(|config| github.configure(config));
    let mut agent = site.gate.requester();
    let worked = agent.ask_to_add("bob");
    let refused = agent.ask_to_add("carol");
    let browser = Browser::log_in(&mut site, "/");
    browser.wait_for("carol");

    github.fail_once(crate::github::PUT_BOB, Fault::ResetAfterWrite);
    site.gate.reviewer().execute(worked);
    let put_carol = "PUT /repos/acme/app/collaborators/carol";
    github.fail_once(put_carol, Fault::Status(422));
    site.gate.reviewer().execute(refused);
    agent.cancel(refused);

    let endings = [
        (worked, "Done, as verified", "Done: the verifier saw"),
        (refused, "Not done", "Not done."),
    ];
    for (id, badge, _) in endings {
        browser.wait_for_in(&format!("#queue #{id} .status"), badge);
    }
    for (id, badge, footer) in endings {
        browser.visit(&format!("{}/requests/{id}", site.origin()));
        browser.wait_for_in("#status", badge);
        browser.wait_for_in("#outcome", footer);
        let text = browser.text();
        assert!(
            !text.contains("nonzero_exit") && !text.contains("executor"),
            "{text}"
        );
    }
}
