//! Tests the `airlock` command.

use std::fs;
use std::process::Stdio;

use airlock_proto::ledger::Envelope;
use airlock_proto::request::RequestId;
use airlock_tests::{ADD, Gate, Output, Process, Terminal, run};
use serde_json::{Value, json};

fn request(gate: &Gate, more: &[&str]) -> Output {
    gate.airlock(
        &[
            &[
                "request",
                ADD,
                "repo=acme/app",
                "--reason",
                "New on the team.",
            ],
            more,
        ]
        .concat(),
    )
}

/// Starts `airlock wait`, and returns once it has seen the request.
fn begin_wait(gate: &Gate, id: RequestId) -> Process {
    let waiting = Process::spawn(gate.command("airlock").args(["wait", &id.to_string()]));
    waiting.wait_for_stderr("the wait", |text| text.contains("waiting").then_some(()));
    waiting
}

fn await_latest(watch: &Process, what: &str, holds: impl Fn(&Value) -> bool) {
    watch.wait_for_stdout(what, |text| {
        serde_json::from_str(text.lines().last()?)
            .ok()
            .filter(&holds)
    });
}

#[test]
fn a_request_is_made_shown_and_withdrawn() {
    let gate = Gate::start();
    gate.airlock(&["status"]).success().says("No requests");
    let made = request(&gate, &["user=bob", "--json"]).success().json();
    let id = made["id"].as_str().unwrap();
    assert_eq!(made["state"], "pending");

    gate.airlock(&["status"])
        .success()
        .says("1 pending")
        .says(id);
    gate.airlock(&["status", &id.to_uppercase()])
        .success()
        .says(ADD)
        .says("pending");
    assert_eq!(
        gate.airlock(&["status", id, "--json"]).success().json(),
        made
    );
    let status = gate.airlock(&["status", "--json"]).success().json();
    assert_eq!(
        (&status["daemon"], &status["requests"]),
        (&json!("up"), &json!([made]))
    );

    gate.airlock(&["cancel", id]).success().says("cancelled");
    gate.airlock(&["wait", id]).exits(1).says("cancelled");
    assert_eq!(
        gate.airlock(&["status", "--state", "Pending", "--json"])
            .json()["requests"],
        json!([])
    );
}

#[test]
fn the_options_of_a_request_reach_the_daemon() {
    let gate = Gate::start();
    let options = [
        "user=bob",
        "--idempotency-key",
        "k",
        "--ttl-seconds",
        "1",
        "--wait-seconds",
        "20",
    ];
    request(&gate, &options).success().says("expired");
    let conflict = request(&gate, &["user=carol", "--idempotency-key", "k", "--json"]).exits(1);
    assert_eq!(conflict.json()["error"]["code"], "idempotency_conflict");
}

#[test]
fn a_refusal_exits_1_and_bad_usage_2() {
    let gate = Gate::start();
    request(&gate, &["user=bob", "approved=true"])
        .exits(1)
        .says("approved");
    request(&gate, &["user=bob", "user=carol"])
        .exits(1)
        .says("a list");
    request(&gate, &["bob"]).exits(2).says("KEY=VALUE");
    gate.airlock(&["status", "req_0000000000000000"])
        .exits(1)
        .says("req_0000000000000000");
    gate.airlock(&["wait", "42"])
        .exits(2)
        .says("not a request id");
    assert_eq!(gate.requester().list(), []);
}

#[test]
fn a_denial_exits_1_and_its_note_is_safe_to_show() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let note = "No\x1b[2K\u{202e}\u{e0100}.";
    gate.reviewer().deny(id, note);

    request(&gate, &["user=bob"])
        .exits(1)
        .says(r"No\u{001b}[2K\u{202e}");
    let as_json = gate
        .airlock(&["status", &id.to_string(), "--json"])
        .success();
    assert!(!as_json.stdout.contains(['\x1b', '\u{202e}', '\u{e0100}']));
    assert_eq!(as_json.json()["note"], note);
    gate.airlock(&["cancel", &id.to_string()])
        .exits(1)
        .says("denied");
}

#[test]
fn wait_survives_a_restart_and_exits_0_for_executed() {
    let mut gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let waiting = begin_wait(&gate, id);
    gate.restart();
    gate.kill();
    gate.serve();
    gate.reviewer().execute(id);
    waiting.finish().success().says("executed");
}

#[test]
fn watch_follows_changes_across_a_restart() {
    let mut gate = Gate::start();
    let watch = Process::spawn(
        gate.command("airlock")
            .args(["status", "--watch", "--json"]),
    );
    await_latest(&watch, "the first status", |status| {
        status["daemon"] == "up"
    });
    let id = gate.requester().ask_to_add("bob");
    await_latest(&watch, "the request", |status| {
        status["requests"][0]["state"] == "pending"
    });
    gate.kill();
    await_latest(&watch, "the outage", |status| status["daemon"] == "down");
    gate.serve();
    await_latest(&watch, "the return", |status| status["daemon"] == "up");
    gate.requester().cancel(id);
    await_latest(&watch, "the withdrawal", |status| {
        status["requests"][0]["state"] == "cancelled"
    });
}

#[test]
fn watching_one_request_redraws_a_terminal_and_ends_with_it() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let mut command = gate.command("airlock");
    command.args(["status", &id.to_string(), "--watch"]);
    let mut terminal = Terminal::spawn(command, 80, 24);
    terminal.wait_for("pending");
    gate.requester().cancel(id);
    assert!(!terminal.wait_for("cancelled").contains("pending"));
    assert_eq!(terminal.finish(), Some(0));
}

#[test]
fn status_pages_through_more_requests_than_one_answer_holds() {
    let gate = Gate::start_with(|config| _ = config.limit("max_pending", 200));
    let mut requester = gate.requester();
    let ids: Vec<_> = (0..105)
        .map(|number| json!(requester.ask_to_add(&format!("user{number}"))))
        .collect();

    let status = gate.airlock(&["status", "--json"]).success().json();
    assert!(
        status["requests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|request| &request["id"])
            .eq(ids.iter().rev())
    );
    assert_eq!(
        gate.airlock(&["status"])
            .success()
            .says("--limit")
            .stdout
            .matches("req_")
            .count(),
        20
    );
}

#[test]
fn actions_are_listed_even_with_the_daemon_down_and_all_else_says_how_to_start_it() {
    let mut gate = Gate::start();
    let listed = gate
        .airlock(&["actions"])
        .success()
        .says(ADD)
        .says("repo user [permission]");
    assert_eq!(
        gate.airlock(&["actions", "--json"]).success().json()["agent"],
        "default"
    );
    gate.stop();

    assert_eq!(
        gate.airlock(&["actions"]).success().says("down").stdout,
        listed.stdout
    );
    assert_eq!(
        gate.airlock(&["status", "--json"]).exits(1).json()["daemon"],
        "down"
    );
    request(&gate, &["user=bob"])
        .exits(1)
        .says(gate.socket("default").to_str().unwrap())
        .says("airlock-trusted");
}

#[test]
fn receipts_are_printed_only_if_the_key_proves_them() {
    let gate = Gate::start();
    let other = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    gate.reviewer().execute(id);

    let printed = gate
        .airlock(&["receipts", &id.to_string()])
        .success()
        .stdout;
    let kind = |line| {
        serde_json::from_str::<Envelope>(line)
            .unwrap()
            .open(&gate.key())
            .unwrap()
            .0
            .kind
    };
    assert_eq!(
        printed.lines().map(kind).collect::<Vec<_>>(),
        ["pending", "approved_for_execution", "executed"]
    );

    fs::remove_file(gate.key_file()).unwrap();
    fs::copy(other.key_file(), gate.key_file()).unwrap();
    for command in ["receipts", "wait"] {
        assert_eq!(
            gate.airlock(&[command, &id.to_string()])
                .exits(1)
                .says("another key")
                .stdout,
            ""
        );
    }
}

#[test]
fn the_socket_comes_from_a_flag_then_the_environment_then_the_home() {
    let gate = Gate::start_with(|config| _ = config.agent("second", r#"actions = ["github.*"]"#));
    let status = || {
        let mut command = gate.command("airlock");
        command
            .args(["status", "--json"])
            .env("HOME", gate.folder().join("elsewhere"));
        command
    };
    let agent = |command: &mut _| run(command).success().json()["agent"].clone();
    assert_eq!(agent(status().env("AIRLOCK_HOME", gate.home())), "default");
    assert_eq!(
        agent(
            status()
                .env("AIRLOCK_HOME", "elsewhere")
                .arg("--home")
                .arg(gate.home())
        ),
        "default"
    );
    assert_eq!(
        agent(
            status()
                .env("AIRLOCK_HOME", gate.home())
                .env("AIRLOCK_SOCKET", gate.socket("second"))
        ),
        "second"
    );
    assert_eq!(
        agent(
            status()
                .env("AIRLOCK_SOCKET", "elsewhere")
                .arg("--socket")
                .arg(gate.socket("second"))
        ),
        "second"
    );
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let gate = Gate::start();
    for arguments in [&["actions"][..], &["status", "--watch"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = gate
            .command("airlock")
            .args(arguments)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}
