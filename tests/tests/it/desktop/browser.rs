//! Tests `system.open_url`, with a script that fetches nothing in the browser's place.

use airlock_proto::message::ErrorCode;
use airlock_proto::request::State;
use airlock_tests::{Gate, XServer};
use serde_json::json;

use super::{headless, make_fifo, on_display, read_fifo, script, server};
use crate::checks::{files_holding, refused};

fn with_browser(server: &XServer, body: &str) -> Gate {
    let mut gate = on_display(server, |_| {});
    let browser = script(&gate, "browser", body);
    gate.config
        .line("desktop.env", &format!("BROWSER = '{browser}'"));
    // This keeps xdg-open from finding any of the machine's own browsers.
    gate.config.line(
        "desktop.env",
        &format!(
            "XDG_DATA_DIRS = '{0}'\nXDG_CONFIG_DIRS = '{0}'",
            gate.folder().display()
        ),
    );
    gate.reload();
    gate
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn the_browser_gets_one_argument_and_may_stay() {
    let server = server();
    let gate = with_browser(&server, r#"printf '%s\n' "$@" > ~/said; exec xlogo"#);
    make_fifo(&gate, "said");

    let result = gate.requester().run(
        "system.open_url",
        json!({"url": " HTTPS://Docs.Example/a b?q=$(id);hunter2*\r\n"}),
    );

    assert_eq!(result, json!({}));
    assert_eq!(
        read_fifo(&gate, "said"),
        "https://docs.example/a%20b?q=$(id);hunter2*\n"
    );
    assert!(
        files_holding(&gate.home(), "hunter2").is_empty()
            && !json!(gate.ledger()).to_string().contains("hunter2")
    );
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn an_opener_that_fails_is_no_success() {
    let server = server();
    for (status, succeeds) in [(0, true), (3, false)] {
        let mut gate = on_display(&server, |_| {});
        let opener = script(&gate, "opener", &format!("exit {status}"));
        gate.config
            .line("desktop.programs", &format!("xdg-open = '{opener}'"));
        gate.reload();

        let result = gate
            .requester()
            .run("system.open_url", json!({"url": "https://docs.example/"}));

        assert_eq!(result.get("code").is_none(), succeeds, "{result}");
    }
}

#[test]
fn only_plain_http_and_https_are_taken() {
    let gate = headless(|_| {});
    let mut agent = gate.requester();
    let longest = format!("https://a.example/{}", "x".repeat(8192 - 18));
    for (url, cause) in [
        ("file:///etc/passwd", "http://"),
        ("javascript:alert(1)", "http://"),
        ("--help", "http://"),
        ("a.example/page", "http://"),
        ("https://", "http://"),
        ("https://a.example\n.b.example/", "line break"),
        ("https://a.example@b.example/", "real host"),
        (&format!("{longest}x"), "8192 bytes"),
    ] {
        refused(
            agent.create("system.open_url", json!({"url": url})),
            ErrorCode::InvalidArguments,
            cause,
        );
    }
    assert_eq!(
        agent.run("system.open_url", json!({"url": longest}))["code"],
        "no_display"
    );
}

/// There is no display, so an accepted address ends as `no_display` and nothing is ever opened.
#[test]
fn airlocks_own_page_is_refused_in_every_spelling() {
    let port = airlock_tests::free_port();
    let gate = headless(|config| {
        _ = config.line(
            "web",
            &format!("port = {port}\norigin = 'https://Box.example/'"),
        )
    });
    let mut agent = gate.requester();
    let loopback = [
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "ｌocalhost",
        "%6cocalhost",
        "ip6-localhost",
        "127.0.0.1",
        "127.1",
        "127.9.9.9",
        "0x7f000001",
        "2130706433",
        "0177.0.0.1",
        "0",
        "[::1]",
        "[::]",
        "[::ffff:127.0.0.1]",
    ];
    let others = [
        &format!("http:\\\\localhost:0{port}\\"),
        "https://box.example/r/1",
        "https://BOX.example.:443",
        "http://box.example",
    ];
    for url in loopback
        .map(|host| format!("http://{host}:{port}/x"))
        .into_iter()
        .chain(others.map(String::from))
    {
        refused(
            agent.create("system.open_url", json!({"url": url})),
            ErrorCode::InvalidArguments,
            "own page",
        );
    }
    for url in [
        "http://localhost:3000",
        "http://localhost",
        &format!("https://a.example:{port}"),
        "https://box.example:8443",
    ] {
        assert_eq!(
            agent.run("system.open_url", json!({"url": url}))["code"],
            "no_display",
            "{url}"
        );
    }
}

#[test]
fn a_rule_sees_the_normal_spelling_and_one_that_could_never_match_is_an_error() {
    let mut gate = headless(|config| {
        _ = config.rule("deny", "system.open_url", "url = 'https://a.example/*'")
    });
    let request = gate
        .requester()
        .create("system.open_url", json!({"url": "HTTPS://A.example:443"}))
        .unwrap();
    assert_eq!(request.state, State::Denied);

    for (pattern, advice) in [
        ("a.example/*", "scheme"),
        ("https://A.example/*", "lowercase"),
    ] {
        gate.config.rules.clear();
        gate.config
            .rule("deny", "system.open_url", &format!("url = '{pattern}'"));
        gate.write_config();
        gate.trusted(&["check"]).exits(1).says(advice);
    }
}
