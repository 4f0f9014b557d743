//! Tests the page behind a real nginx, in both browsers, and what it says when its address is wrong.

use airlock_proto::request::State;
use airlock_tests::{Browser, Engine, Nginx, Site, TIME_ZONE, free_port};
use jiff::tz::TimeZone;
use serde_json::json;

use super::{APPROVE, read_to_end};

/// The `location` block that the docs give, for a page on this port.
fn documented_location(port: u16) -> String {
    let docs = include_str!("../../../../docs/phone.md");
    let (_, rest) = docs.split_once("```nginx").unwrap();
    let (block, _) = rest.split_once("```").unwrap();
    assert!(block.contains("Host $host;"), "it should drop the port");
    block.replace("8788", &port.to_string())
}

fn requests_are_decided_one_after_another(engine: Engine) {
    let public_port = free_port();
    let mut site = Site::start_behind(public_port, |_| {});
    let _nginx = Nginx::start(public_port, &documented_location(site.port));
    let browser = Browser::log_in_with(engine, &mut site, "/");
    assert_eq!(browser.value("innerWidth"), 390);
    let mut agent = site.gate.requester();
    let [bob, carol, dave] = ["bob", "carol", "dave"].map(|user| agent.ask_to_add(user));
    browser.wait_for("dave");
    browser.click(&format!("#to-{bob}"));

    let run = site.gate.gh.hold();
    read_to_end(&browser);
    let second_tap = browser.double_tap("#execute");
    assert_eq!(second_tap, ("Next request".to_owned(), false));
    browser.press("Next request");
    browser.wait_for_in("h1", "carol");
    browser.wait_for_in("#last", "Running");
    run.wait_until_started();
    run.release();
    browser.wait_for_in("#last", "Executed");
    assert!(browser.is_in_sight("#last") && browser.text_of("#last").contains("bob"));

    browser.press("Deny");
    browser.press("Deny");
    browser.press("Next request");
    browser.wait_for_in("h1", "dave");
    browser.wait_for_in("#last", "Denied");
    assert_eq!(agent.get(carol).state, State::Denied);
    site.gate.gh.succeed();
    read_to_end(&browser);
    browser.press(APPROVE);
    browser.wait_for("It ran and succeeded");

    let approval = site.gate.reviewer().open(dave).request.decision.unwrap();
    let local = approval
        .at
        .to_zoned_datetime(TimeZone::get(TIME_ZONE).unwrap());
    let expected = local.strftime("Approved by owner on the page at %-I:%M %p %Z");
    let history = browser.text_of("[data-part=History]");
    let history = history.replace('\u{202f}', " ");
    assert!(history.contains(&expected.to_string()), "{history}");

    browser.press("Back to the queue");
    site.gate.stop();
    browser.wait_for("No connection");
}

#[test]
#[ignore = "needs nginx, chromium and chromedriver"]
fn requests_are_decided_one_after_another_through_nginx_in_chromium() {
    requests_are_decided_one_after_another(Engine::Chromium);
}

#[test]
#[ignore = "needs nginx, firefox-esr and geckodriver"]
fn requests_are_decided_one_after_another_through_nginx_in_firefox() {
    requests_are_decided_one_after_another(Engine::Firefox);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_open_page_is_told_that_its_origin_has_changed() {
    let mut site = Site::start();
    let browser = Browser::log_in(&mut site, "/");

    site.gate
        .config
        .line("web", "origin = 'https://box.example'");
    site.gate.reload();

    browser.wait_for("The page is at https://box.example. Log in there.");
    assert!(!browser.text().contains("No connection"));
}

#[test]
fn a_header_that_a_proxy_changed_is_named() {
    let mut site = Site::start();
    let page = site.log_in();
    let search = json!({"search": ""});

    page.with("host", "upstream")
        .post("history", search.clone())
        .is(403)
        .says("upstream")
        .says("pass on the browser's Host");
    page.without("origin")
        .post("history", search)
        .is(403)
        .says("without an Origin header");
}
