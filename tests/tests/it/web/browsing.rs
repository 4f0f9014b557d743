//! Tests the page in a real browser that is 390 pixels wide.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc;

use airlock_proto::ledger::Source;
use airlock_tests::github::GitHub;
use airlock_tests::{Browser, Site};
use serde_json::json;

use super::{APPROVE, ARMED, FOCUSED, approvals, assert_untouched, grant_one_use, read_to_end};
use crate::github::{PUT_BOB, ask, routes};

/// Counts the presses that the page acts on from now on. It acts on a press at once or never.
fn count_decisions(browser: &Browser) {
    browser.value(
        "(window.decisions = 0, ((send) => window.fetch = (url, options) =>
            (decisions += options.body.startsWith('{\"approve'), send(url, options)))(fetch), null)",
    );
}

#[test]
#[ignore = "needs chromium, chromedriver and gh"]
fn a_request_arrives_is_approved_on_a_phone_and_gh_runs_once() {
    let github = GitHub::start();
    let mut site = Site::start_with(|config| github.configure(config));
    let browser = Browser::log_in(&mut site, "/");
    browser.wait_for("Nothing is waiting");
    count_decisions(&browser);

    let id = site.gate.requester().ask_to_add("bob");
    browser.click(&format!("#to-{id}"));
    read_to_end(&browser);
    let shown = browser.text();
    for argument in site.gate.reviewer().open(id).plan.unwrap().argv {
        assert!(shown.contains(&argument), "{argument} is not in:\n{shown}");
    }
    browser.press(APPROVE);
    browser.wait_for("Approved by owner on the page. It ran and succeeded.");
    browser.wait_for("confirmed. The invitation was seen");

    assert_eq!(
        browser.value("[innerWidth, decisions]"),
        json!([390, 1]),
        "the page was never loaded again"
    );
    assert_eq!(
        (routes(&github), approvals(&site.gate, id)),
        (vec![PUT_BOB.to_owned()], vec![Source::Web])
    );
    browser.press("History");
    browser.wait_for("effect confirmed");
    browser.type_in("[name=search]", "nobody\n");
    browser.wait_for("No requests found");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_long_or_hostile_plan_stays_text_and_is_not_approved_by_accident() {
    let mut site = Site::start();
    let title = "<img src=x onerror=alert(1)><b>x</b>";
    let body = format!("a\u{202e}b\r{}", "w".repeat(3_000));
    let id = ask(
        &site.gate,
        "create_issue",
        json!({"title": title, "body": body}),
    );
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));
    browser.wait_for_in(".step", "a\\u{202e}b␍");
    browser.wait_for(&"w".repeat(3_000));
    browser.wait_for(title);
    assert_eq!(
        browser.value("document.querySelector('main img, main b')"),
        json!(null)
    );
    let is_cut = "[...document.querySelectorAll('html, .line')].some((box) => box.scrollWidth > box.clientWidth)";
    assert_eq!(browser.value(is_cut), false);
    count_decisions(&browser);

    // Neither a new request nor a bypass moves or redraws the plan or the button.
    let places = "['article', '#execute'].map((part) => document.querySelector(part).getBoundingClientRect().top)";
    let before = browser.value(places);
    let binding = "document.querySelector('.step').dataset.binding";
    let bound = browser.value(binding);
    site.gate.requester().ask_to_add("carol");
    grant_one_use(&site.log_in(), "github.comment", 1);
    browser.wait_for("Revoke");
    assert_eq!(
        (browser.value(places), browser.value(binding)),
        (before, bound)
    );

    browser.click("#execute");
    browser.wait_for("Scroll to the end");
    browser.hold_pointer_on("#execute");
    browser.scroll_to_end();
    browser.wait_until(ARMED);
    browser.release_pointer();
    // The page gains focus and is clicked at once, as when a window in front of it has just closed.
    browser
        .value("(dispatchEvent(new Event('focus')), document.querySelector('#execute').click())");
    assert_eq!(browser.value("decisions"), 0);
    assert_untouched(&site.gate, id);

    browser.wait_until(ARMED);
    browser.type_in("#execute", "\n");
    browser.wait_for("It ran and succeeded");
    assert_eq!(browser.value(FOCUSED), "H1");
    assert_eq!(
        (browser.value("decisions"), site.gate.gh.writes().len()),
        (json!(1), 1)
    );
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_denies_retries_verifies_and_closes() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let denied = agent.ask_to_add("bob");
    let failing = agent.ask_to_add("carol");
    let browser = Browser::log_in(&mut site, &format!("/requests/{denied}"));
    browser.press("Deny");
    browser.type_in("[name=note]", "Not <b>now</b>");
    browser.press("Deny");
    browser.wait_for("Denied by owner on the page");
    assert_eq!(browser.value(FOCUSED), "H1");
    assert_eq!(agent.get(denied).note.as_deref(), Some("Not <b>now</b>"));
    browser.scroll_to_end();
    browser.press("Let the agent ask again");
    browser.wait_until("!document.querySelector('[data-do=lift]')");
    assert_ne!(agent.ask_to_add("bob"), denied);

    site.gate.gh.fail(502);
    site.gate.gh.on_read("reply 500");
    site.gate.reviewer().execute(failing);
    browser.press("Queue");
    browser.click(&format!("#to-{failing}"));
    browser.wait_for("The verifier can't tell");
    browser.scroll_to_end();
    browser.press("Retry");
    browser.wait_for("Check that it did not");
    assert_eq!(site.gate.gh.writes().len(), 1);
    browser.press("I checked");
    browser.scroll_to_end();
    browser.press("Retry");
    browser.wait_until("document.querySelector('#check-2')");
    browser.wait_for("The verifier can't tell");
    browser.press("Verify");
    browser.wait_for_in(".more .message", "The verifier can't tell");
    assert!(browser.is_in_sight(".more .message"));
    browser.press("Close");
    browser.press("Close");
    browser.wait_for("Closed by owner on the page");
    assert_eq!(
        agent.get(failing).note.as_deref(),
        Some("GitHub reported an error (502)")
    );
    assert_eq!(site.gate.gh.writes().len(), 2);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_tells_what_happened_elsewhere() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let first = agent.ask_to_add("bob");
    let second = agent.ask_to_add("carol");
    let browser = Browser::log_in(&mut site, &format!("/requests/{first}"));
    site.gate.reviewer().approve(first);
    browser.wait_for("Approved by owner in the console. It ran");
    browser.visit(&format!("{}/requests/{second}", site.origin()));
    browser.wait_for(APPROVE);
    agent.cancel(second);
    browser.wait_for("The agent withdrew it");
    assert!(!browser.text().contains(APPROVE));
    browser.visit(&format!("{}/requests/nonsense", site.origin()));
    browser.wait_for("is not a request id");

    site.gate.stop();
    browser.wait_for("No connection");
    site.gate.serve();
    browser.wait_for("the daemon has restarted");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn another_port_of_localhost_gets_nothing_and_can_forge_nothing() {
    let mut site = Site::start();
    let id = site.gate.requester().ask_to_add("bob");
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));
    read_to_end(&browser);
    let binding = browser.value("document.querySelector('.step').dataset.binding");
    let approve = json!({"approve": {"id": id, "binding": binding}});

    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (heard, heads) = mpsc::channel();
    let elsewhere = format!("http://localhost:{}/", server.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = heard.send(
                lines
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>(),
            );
            let _ = stream.write_all(
                b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<p>A development server",
            );
        }
    });
    browser.visit(&elsewhere);
    assert_eq!(
        browser.value("[document.cookie, localStorage.length]"),
        json!(["", 0])
    );
    let forged = json!({"method": "POST", "mode": "no-cors", "credentials": "include", "body": approve.to_string()});
    browser.value(&format!(
        "fetch('{}/api/command', {forged}).then(() => null, () => null)",
        site.origin()
    ));

    let mut thief = site.stranger();
    let head = heads.iter().find(|head| !head.is_empty()).unwrap();
    for (name, value) in head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .filter(|(name, _)| *name != "Host")
    {
        thief = thief.with(&name.to_lowercase(), value);
    }
    thief.post("command", approve).is(401);
    assert_untouched(&site.gate, id);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_refusal_says_why_and_asks_for_no_attention_but_can_be_retried() {
    let mut site = Site::start();
    site.gate.gh.fail(422);
    let id = site.gate.requester().ask_to_add("bob");
    site.gate.reviewer().execute(id);

    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));

    browser.wait_for("Not done. GitHub found the request invalid.");
    let text = browser.text();
    assert!(
        !text.contains("Needs attention") && !text.contains("may have"),
        "{text}"
    );
    site.gate.gh.succeed();
    browser.scroll_to_end();
    browser.press("Retry");
    browser.wait_for("It ran and succeeded.");
}
