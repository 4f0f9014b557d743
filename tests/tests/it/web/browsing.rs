//! Tests the page in a real browser that is 390 pixels wide.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc;

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::github::GitHub;
use airlock_tests::{Authenticator, Browser, Site, Terminal, free_port};
use serde_json::json;

use super::{approvals, assert_untouched};
use crate::github::{PUT_BOB, ask, routes};
use crate::push::Project;

const APPROVE: &str = "Approve and execute";
const FOCUSED: &str = "document.activeElement.tagName";
const ARMED: &str = "document.querySelector('#execute[aria-disabled=false]')";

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
    browser.wait_for("End of plan");
    for argument in site.gate.reviewer().open(id).plan.unwrap().argv {
        browser.wait_for(&format!("\"{argument}\""));
    }
    browser.scroll_to_end();
    browser.press(APPROVE);
    browser.wait_for("Approved by owner (web). It ran and succeeded.");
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
    browser.wait_for(&format!("a\\u{{202e}}b\\r{}\"", "w".repeat(3_000)));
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
    let binding = "document.querySelector('article').dataset.binding";
    let bound = browser.value(binding);
    site.gate.requester().ask_to_add("carol");
    let grant = json!({"chosen": "default github.comment", "seconds": 600, "uses": 1, "code": "", "nonce": 1});
    site.log_in().post("grant", grant).is(200);
    browser.wait_for("Revoke");
    assert_eq!(
        (browser.value(places), browser.value(binding)),
        (before, bound)
    );

    browser.click("#execute");
    browser.wait_for("Scroll to the end");
    browser.hold(Some("#execute"));
    browser.scroll_to_end();
    browser.wait_until(ARMED);
    browser.hold(None);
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
    browser.wait_for("Denied by owner (web)");
    assert_eq!(browser.value(FOCUSED), "H1");
    assert_eq!(agent.get(denied).note.as_deref(), Some("Not <b>now</b>"));
    browser.scroll_to_end();
    browser.press("Let the agent ask again");
    browser.wait_until("!document.querySelector('[data-do=lift]')");
    assert_ne!(agent.ask_to_add("bob"), denied);

    site.gate.gh.fail(502);
    site.gate.gh.on_read("reply 500");
    site.gate.reviewer().execute(failing);
    browser.press("Back to the queue");
    browser.click(&format!("#to-{failing}"));
    browser.wait_for("The verifier can't tell");
    browser.scroll_to_end();
    browser.press("Retry");
    browser.wait_for("Check that it did not");
    assert_eq!(site.gate.gh.writes().len(), 1);
    browser.press("I checked");
    browser.scroll_to_end();
    browser.press("Retry");
    browser
        .wait_until("document.querySelector('article[data-attempts=\"2\"][data-phase=attention]')");
    browser.wait_for("The verifier can't tell");
    let revision = browser.value("document.querySelector('article').dataset.revision");
    browser.scroll_to_end();
    browser.press("Verify");
    browser.wait_until(&format!(
        "document.querySelector('article').dataset.revision !== {revision}"
    ));
    browser.press("Close");
    browser.press("Close");
    browser.wait_for("Closed by owner (web)");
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
    let console = Terminal::spawn(site.gate.review_command(&["console"]), 100, 60);
    console.wait_for("a Approve and execute");
    console.send("a");
    browser.wait_for("Approved by owner (console). It ran");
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
fn a_bypass_is_granted_counted_down_on_every_page_and_revoked() {
    let mut site = Site::start();
    let mut agent = site.gate.requester();
    let browser = Browser::log_in(
        &mut site,
        &format!("/bypasses?like={}", agent.ask_to_add("bob")),
    );
    browser.press("Grant bypass");
    browser.wait_for("repo=\"acme/app\"");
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
    browser.wait_until("document.querySelector('#grant .problem').textContent");
    assert_eq!(
        browser.value("[document.activeElement.name, document.activeElement.value]"),
        json!(["code", ""])
    );
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn another_port_of_localhost_gets_nothing_and_can_forge_nothing() {
    let mut site = Site::start();
    let id = site.gate.requester().ask_to_add("bob");
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));
    browser.wait_for("End of plan");
    browser.scroll_to_end();
    browser.wait_until(ARMED);
    let binding = browser.value("document.querySelector('article').dataset.binding");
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
#[ignore = "needs chromium, chromedriver, gh, git and bubblewrap"]
fn a_push_shows_its_diff_as_text_and_is_approved_without_all_of_it() {
    let port = free_port();
    let project = Project::start(|config| _ = config.line("web", &format!("port = {port}")));
    let lines: String = (1..=200).map(|n| format!("<b>line {n}</b>\n")).collect();
    let id = project.ask("fix", &project.commit("README", lines));
    let mut site = Site {
        app: Authenticator::enrol(&mut project.gate.reviewer()),
        gate: project.gate,
        port,
    };
    let browser = Browser::log_in(&mut site, &format!("/requests/{id}"));
    browser.wait_for("+<b>line 200</b>");
    assert_eq!(
        browser.value("document.querySelector('.diff .removed').textContent"),
        "-Hello"
    );

    browser.scroll_to_end();
    browser.wait_for("Scroll back to the end of the plan");
    browser.value("document.querySelector('.end').scrollIntoView({block: 'center'})");
    browser.wait_until(ARMED);
    browser.press(APPROVE);
    browser.wait_for("It ran and succeeded");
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
