//! Tests what the page refuses, and that every refusal leaves the request as it was.

use std::sync::Barrier;

use airlock_proto::ledger::Source;
use airlock_proto::reviewer::Command;
use airlock_tests::{ADD, PASSPHRASE, Site};
use serde_json::{Value, json};

use super::{approvals, assert_untouched};
use crate::checks::count;

const CALLS: [&str; 13] = [
    "watch",
    "pong",
    "open",
    "subjects",
    "history",
    "rows",
    "command",
    "offer",
    "grant",
    "logout",
    "challenge",
    "passkeys",
    "invite-device",
];

fn grant(seconds: u32, nonce: u32) -> Value {
    let chosen = format!("default {ADD}");
    let args = " repo = acme/* \r\n\r\n";
    json!({"chosen": chosen, "args": args, "seconds": seconds, "uses": 1, "code": "", "nonce": nonce})
}

#[test]
fn without_the_login_in_its_header_nothing_is_shown_or_done() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let approve = page.read(id);
    let secret = &page.headers.last().unwrap().1;
    let cookie = site
        .stranger()
        .with("cookie", &format!("airlock-login={secret}"));
    for stranger in [
        site.stranger(),
        cookie,
        page.with("airlock-login", ""),
        page.with("airlock-login", &secret[1..]),
    ] {
        for call in CALLS {
            stranger.post(call, approve.clone()).is(401).says("Log in");
        }
    }
    page.post("logout", json!({})).is(200);
    page.post("command", approve).is(401);
    assert_untouched(&site.gate, id);
}

#[test]
fn a_get_shows_no_request_changes_nothing_and_forbids_framing() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let approve = page.read(id).to_string();
    let entries = site.gate.ledger().len();
    for call in CALLS {
        page.send("GET", &format!("/api/{call}"), &approve).is(405);
    }
    for (path, status) in [
        (format!("/requests/{id}"), 200),
        ("/assets/../config.toml".to_owned(), 404),
    ] {
        let response = page.send("GET", &path, "").is(status);
        let policy = response.header("content-security-policy").unwrap();
        assert!(
            policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"),
            "{policy}"
        );
        assert!(
            !policy.contains("unsafe") && !response.body.contains("bob"),
            "{response:?}"
        );
    }
    assert_eq!(site.gate.ledger().len(), entries);
    assert_untouched(&site.gate, id);
}

#[test]
fn another_origin_or_host_is_refused_even_with_the_login() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let approve = page.read(id);
    let port = site.port;
    for origin in [
        "null",
        "http://localhost",
        "https://evil.example",
        &format!("{}.evil.example", site.origin()),
    ] {
        page.with("origin", origin)
            .post("command", approve.clone())
            .is(403)
            .says("Origin");
    }
    page.without("origin")
        .post("command", approve.clone())
        .is(403);
    let preflight = page
        .with("origin", "http://localhost:3000")
        .send("OPTIONS", "/api/command", "")
        .is(403);
    assert_eq!(preflight.header("access-control-allow-origin"), None);
    for host in [
        format!("evil.example:{port}"),
        format!("localhost.evil.example:{port}"),
        "localhost:1".to_owned(),
    ] {
        page.with("host", &host)
            .post("command", approve.clone())
            .is(403)
            .says("Host");
        page.with("host", &host).send("GET", "/", "").is(403);
    }
    assert_untouched(&site.gate, id);
    page.post("command", approve).is(200);
}

#[test]
fn a_replayed_post_does_nothing_more() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let approve = page.read(id);
    page.post("command", approve.clone()).is(200);
    site.gate.reviewer().await_attempt(id);
    page.post("command", approve)
        .is(409)
        .says("already decided");
    assert_eq!(
        (
            site.gate.gh.writes().len(),
            count(&site.gate, id, "binding_refused")
        ),
        (1, 1)
    );

    page.post("grant", grant(601, 1)).is(400).says("1 to 600");
    page.post("grant", grant(600, 2)).is(200);
    page.post("grant", grant(600, 2))
        .is(400)
        .says("already sent");
    let bypasses = site.gate.reviewer().overview().bypasses;
    let [bypass] = bypasses.try_into().unwrap();
    assert_eq!(bypass.args, [("repo".to_owned(), "acme/*".to_owned())]);
}

#[test]
fn a_binding_or_login_from_elsewhere_decides_nothing() {
    let mut site = Site::start();
    let mut other = Site::start();
    let page = site.log_in();
    let second = site.log_in();
    let foreign = other.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let mut from_other_daemon = foreign.read(other.gate.requester().ask_to_add("bob"));
    from_other_daemon["approve"]["id"] = json!(id);
    let mut console = site.gate.reviewer();
    let from_console = json!({"approve": {"id": id, "binding": console.read(id)}});

    for approve in [second.read(id), from_other_daemon, from_console] {
        page.post("command", approve)
            .is(409)
            .says("another connection");
    }
    assert_eq!(count(&site.gate, id, "binding_refused"), 3);
    let approve = page.read(id);
    page.with("airlock-login", &foreign.headers.last().unwrap().1)
        .post("command", approve.clone())
        .is(401);
    site.gate.restart();
    page.post("command", approve).is(401).says("restarted");
    assert_untouched(&site.gate, id);
}

#[test]
fn a_login_takes_a_fresh_code_and_guessing_leaves_the_console_open() {
    let mut site = Site::start();
    let stranger = site.stranger();
    let used = site.app.code();
    let unused = site.app.code();
    let try_with =
        |passphrase, code| stranger.post("login", json!({"passphrase": passphrase, "code": code}));
    assert_eq!(
        try_with(PASSPHRASE, &*used).is(200).header("set-cookie"),
        None
    );

    let stale = site.app.stale_code();
    for (passphrase, code) in [
        (PASSPHRASE, &*used),
        (PASSPHRASE, &stale),
        (PASSPHRASE, ""),
        ("", ""),
        ("no", &unused),
    ] {
        try_with(passphrase, code).is(401);
    }
    try_with(PASSPHRASE, &unused).is(429).says("Wait");
    site.gate.review(&["list"]).success();
}

#[test]
fn the_page_changes_no_account_and_no_configuration() {
    let mut site = Site::start();
    let page = site.log_in();
    let add = json!({"add_reviewer": {"name": "eve", "passphrase": PASSPHRASE}});
    for command in [add, json!({"begin_enrolment": {}}), json!("reload")] {
        page.post("command", command).is(400).says("can't do this");
    }
}

#[test]
fn the_console_and_the_page_racing_give_one_run_and_the_ledger_names_the_winner() {
    let mut site = Site::start();
    let page = site.log_in();
    let mut console = site.gate.reviewer();
    for round in 1..=8 {
        let id = site.gate.requester().ask_to_add(&format!("user{round}"));
        let approve = page.read(id);
        let binding = console.read(id);
        let start = Barrier::new(2);
        let (on_page, in_console) = std::thread::scope(|scope| {
            let on_page = scope.spawn(|| {
                start.wait();
                page.post("command", approve)
            });
            start.wait();
            let in_console = console.call(Command::approve(id, binding));
            (on_page.join().unwrap(), in_console)
        });
        let (winner, loser_heard) = match in_console {
            Ok(_) => (Source::Console, on_page.is(409).body),
            Err(rejection) => {
                on_page.is(200);
                (Source::Web, rejection.message)
            }
        };
        console.await_attempt(id);
        assert!(loser_heard.contains("already decided"), "{loser_heard}");
        assert_eq!(
            (approvals(&site.gate, id), site.gate.gh.writes().len()),
            (vec![winner], round)
        );
    }
}
