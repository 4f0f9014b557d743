//! Tests the page's port: its limits, its pushed updates, and what a reload does to it.

use std::io::{BufRead, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};

use airlock_tests::{Gate, Http, Site, free_port};
use serde_json::json;

use super::assert_untouched;

fn address(gate: &Gate) -> Option<String> {
    gate.reviewer().overview().page
}

/// Reloads with these lines in place of the `[web]` table, and waits until the log says this.
fn reload(gate: &Gate, web: &str, logged: &str) {
    let config = gate.config.to_toml();
    gate.file(
        ".airlock/config.toml",
        format!("{}{web}", config.split("[web]").next().unwrap()),
    );
    gate.hang_up(logged);
}

#[test]
fn a_port_that_is_taken_on_either_address_is_an_error() {
    let gate = Gate::empty();
    gate.init();
    let on_ipv4 = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    // A machine may have no IPv6.
    let on_ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).ok();
    for holder in [on_ipv4].into_iter().chain(on_ipv6) {
        let taken = holder.local_addr().unwrap();
        gate.file(
            ".airlock/config.toml",
            format!("{}[web]\nport = {}", gate.config.to_toml(), taken.port()),
        );
        gate.trusted(&["serve"])
            .exits(1)
            .says(&format!("can't listen on {taken}"))
            .says("another `port`");
    }
}

#[test]
fn a_reload_keeps_moves_and_stops_the_page() {
    const RELOADED: &str = "reloaded the configuration";
    let mut site = Site::start();
    let page = site.log_in();
    let search = json!({"search": ""});
    site.gate.reload();
    let holder = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    reload(
        &site.gate,
        &format!("[web]\nport = {}", holder.local_addr().unwrap().port()),
        "can't listen",
    );
    page.post("history", search.clone()).is(200);
    assert_eq!(address(&site.gate), Some(site.origin()));

    reload(
        &site.gate,
        &format!(
            "[web]\nport = {}\norigin = 'https://Box.example/'",
            site.port
        ),
        RELOADED,
    );
    let proxied = page.with("origin", "https://box.example");
    proxied.post("history", search.clone()).is(401);
    let proxied = proxied.with("host", "box.example").log_in(&site.app.code());
    proxied
        .with("host", &format!("127.0.0.1:{}", site.port))
        .post("history", search)
        .is(200);

    let mut pushes = proxied.begin("POST", "/api/watch", "{}");
    assert!(
        pushes
            .by_ref()
            .lines()
            .any(|line| line.unwrap().starts_with("data:"))
    );
    let moved = free_port();
    reload(&site.gate, &format!("[web]\nport = {moved}"), RELOADED);
    pushes.read_to_end(&mut Vec::new()).unwrap();
    Http::to(moved).send("GET", "/", "").is(200);
    reload(&site.gate, "", RELOADED);
    assert_eq!(address(&site.gate), None);
}

#[test]
fn an_open_page_is_a_reviewer_online_and_is_pushed_to() {
    let mut site = Site::start();
    let page = site.log_in();
    let mut agent = site.gate.requester();
    assert_eq!(agent.status().reviewers_online, 0);
    let mut pushes = page
        .begin("POST", "/api/watch", "{}")
        .lines()
        .map(Result::unwrap);
    assert!(pushes.any(|line| line.contains("reload this page. Connected as owner")));
    assert_eq!(agent.status().reviewers_online, 1);
    let id = agent.ask_to_add("bob").to_string();
    assert!(pushes.any(|line| line.contains(&id)));
    page.post("logout", json!({})).is(200);
    pushes.for_each(drop);
    assert_eq!(agent.status().reviewers_online, 0);
}

#[test]
fn a_login_runs_out() {
    let mut site = Site::start_with(|config| _ = config.line("web", "login_seconds = 1"));
    let page = site.log_in();
    page.begin("POST", "/api/watch", "{}")
        .read_to_end(&mut Vec::new())
        .unwrap();
    page.post("history", json!({"search": ""}))
        .is(401)
        .says("run out");
}

#[test]
fn oversized_and_slow_requests_are_cut_off() {
    let mut site = Site::start();
    let page = site.log_in();
    let id = site.gate.requester().ask_to_add("bob");
    let approve = page.read(id);
    let mut pushes = page
        .begin("POST", "/api/watch", "{}")
        .lines()
        .map(Result::unwrap);
    let head = format!(
        "POST /api/login HTTP/1.1\r\nhost: localhost:{}\r\norigin: {}\r\n",
        site.port,
        site.origin()
    );
    let slow = [
        String::new(),
        head.clone(),
        head + "content-length: 9\r\n\r\n{",
    ]
    .map(|start| {
        let mut stream = page.connect();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });

    page.send(
        "POST",
        "/api/command",
        &format!("{approve}{}", " ".repeat(65_536)),
    )
    .is(413)
    .says("65536 bytes");
    page.with("cookie", &"x".repeat(200_000))
        .post("command", approve.clone())
        .is(431);
    page.send("POST", "/api/command", &"[".repeat(60_000))
        .is(400);
    let deny = json!({"deny": {"id": id, "binding": approve["approve"]["binding"], "note": "x".repeat(2_001)}});
    page.post("command", deny).is(400).says("2000 bytes");
    for mut stream in slow {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }

    assert_untouched(&site.gate, id);
    page.post("command", approve).is(200);
    let later = site.gate.requester().ask_to_add("carol").to_string();
    assert!(
        pushes.any(|line| line.contains(&later)),
        "a page that is logged in is not cut off"
    );
}
