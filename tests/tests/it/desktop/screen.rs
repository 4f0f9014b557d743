//! Tests `screen.capture` and `input.click`, and their refusal while a reviewer has something to
//! decide.

use airlock_proto::message::ErrorCode;
use airlock_tests::{Generation, Process, XServer, run};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{headless, on_display, server};
use crate::checks::refused;

const OFF_LIMITS: &str = "awaits a reviewer";

/// Opens a window that covers the screen and reports each click on it.
fn click_recorder(server: &XServer) -> Process {
    let xev = Process::spawn(
        server
            .program("xev")
            .args(["-geometry", "640x480+0+0", "-bw", "0"]),
    );
    xev.wait_for_stdout("its window", |events| {
        events.contains("Expose event").then_some(())
    });
    xev
}

/// Waits for this many clicks, and returns the position and button of every click so far.
fn clicks(xev: &Process, count: usize) -> Vec<String> {
    let read = |event: &str| {
        let place = event.split_once("root:")?.1.split_once(')')?.0;
        Some(format!(
            "{place}) {}",
            event.split_once("button ")?.1.split_once(',')?.0
        ))
    };
    xev.wait_for_stdout("the clicks", |events| {
        let clicks: Vec<String> = events
            .split("ButtonPress event")
            .skip(1)
            .filter_map(read)
            .collect();
        (clicks.len() >= count).then_some(clicks)
    })
}

fn decoded(image: &Value) -> Vec<u8> {
    STANDARD.decode(image["data"].as_str().unwrap()).unwrap()
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_click_lands_where_it_was_aimed_or_nowhere() {
    let server = server();
    let gate = on_display(&server, |_| {});
    let xev = click_recorder(&server);
    let mut agent = gate.requester();
    assert_eq!(
        agent.run("input.click", json!({"x": 640, "y": 5}))["code"],
        "off_screen"
    );
    refused(
        agent.create("input.click", json!({"x": -1, "y": 5})),
        ErrorCode::InvalidArguments,
        "`x`",
    );
    for click in [
        json!({"x": 0, "y": 0}),
        json!({"x": "639", "y": 479, "button": "Right"}),
        json!({"x": 9, "y": 8, "button": "middle"}),
    ] {
        assert_eq!(agent.run("input.click", click), json!({}));
    }
    assert_eq!(clicks(&xev, 3), ["(0,0) 1", "(639,479) 3", "(9,8) 2"]);
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_capture_is_an_image_block_of_what_is_on_screen() {
    let server = server();
    let gate = on_display(&server, |_| {});
    server.scramble(640 * 10);
    let mut mcp = gate.mcp(Generation::Handshake);

    let call = mcp.begin("screen_capture", json!({}));

    let result = mcp.result(call);
    assert_eq!(
        result["structuredContent"]["result"],
        json!({"width": 640, "height": 480})
    );
    assert_eq!(
        (
            &result["content"][1]["type"],
            &result["content"][1]["mimeType"]
        ),
        (&json!("image"), &json!("image/png"))
    );
    let own = gate.folder().join("own.png");
    run(server.program("maim").arg(&own)).success();
    assert!(decoded(&result["content"][1]) == std::fs::read(own).unwrap());
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn a_screen_too_busy_for_a_png_comes_as_a_jpeg() {
    let server = XServer::start(1920, 1080);
    let gate = on_display(&server, |_| {});
    server.scramble(1920 * 1080);
    let result = gate.requester().run("screen.capture", json!({}));
    assert_eq!(
        (&result["width"], &result["image"]["mime_type"]),
        (&json!(1920), &json!("image/jpeg"))
    );
    assert!(decoded(&result["image"]).starts_with(b"\xff\xd8\xff"));
}

#[test]
#[ignore = "needs Xvfb and the X11 programs"]
fn no_click_or_capture_while_another_request_awaits_a_reviewer() {
    let server = server();
    let gate = on_display(&server, |config| {
        config.agent("other", r#"actions = ["github.*"]"#).rule(
            "review",
            "input.click",
            "button = 'right'",
        );
    });
    let xev = click_recorder(&server);
    let mut agent = gate.requester();
    let earlier = agent
        .create("input.click", json!({"x": 1, "y": 1, "button": "right"}))
        .unwrap()
        .id;
    let plan = gate.show(earlier)["plan_digest"]
        .as_str()
        .unwrap()
        .to_owned();
    let pending = gate.requester_of("other").ask_to_add("bob");

    refused(
        agent.create("input.click", json!({"x": 2, "y": 2})),
        ErrorCode::NotPermitted,
        OFF_LIMITS,
    );
    refused(
        agent.create("screen.capture", json!({})),
        ErrorCode::NotPermitted,
        OFF_LIMITS,
    );
    gate.review(&["approve", &earlier.to_string(), "--plan", &plan])
        .exits(1)
        .says(OFF_LIMITS);

    gate.reviewer().deny(pending, "no");
    gate.approve(earlier).success();
    agent.run("input.click", json!({"x": 3, "y": 3}));
    assert_eq!(clicks(&xev, 2), ["(1,1) 3", "(3,3) 1"]);
}

#[test]
fn a_failed_attempt_that_could_be_retried_keeps_the_screen_off_limits_too() {
    let gate = headless(|config| config.gh = "/usr/bin/false".into());
    let mut agent = gate.requester();
    gate.approve(agent.ask_to_add("bob")).exits(1);
    refused(
        agent.create("input.click", json!({"x": 2, "y": 2})),
        ErrorCode::NotPermitted,
        OFF_LIMITS,
    );
}
