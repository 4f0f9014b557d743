//! Checks that today's daemon serves the released `airlock-mcp` and `airlock`, and takes over from the released daemon.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::{fs, thread};

use airlock_tests::github::GitHub;
use airlock_tests::{ADD, Gate, Generation, Mcp, Process, REVIEWER, installed, run};
use serde_json::json;

use crate::agent_batches::adding;
use crate::checks::bob_with;
use crate::github::assert_bob_got_triage_once;
use crate::push::Project;

/// A command for one of the binaries that `.ci/run` builds from the released commit.
pub fn released(gate: &Gate, name: &str) -> Command {
    gate.program(installed(&format!("released/target/debug/{name}")))
}

fn set_up_and_serve_as_released(gate: &mut Gate) {
    gate.write_config();
    let mut init = released(gate, "airlock-trusted");
    init.args(["init", "--reviewer", REVIEWER, "--passphrase-file"]);
    run(init.arg(gate.passphrase_file())).success();
    gate.serve_with(released(gate, "airlock-trusted").arg("serve"));
}

#[track_caller]
fn assert_the_released_audit_passes(gate: &Gate) {
    let export = gate.file("ledger.jsonl", gate.export());
    let mut audit = released(gate, "airlock");
    run(audit.args(["audit", &export, "--key"]).arg(gate.key_file())).success();
}

#[test]
#[ignore = "needs gh and the released binaries that .ci/run builds"]
fn the_released_mcp_server_does_the_main_job() {
    for generation in Generation::BOTH {
        let github = GitHub::start();
        let gate = Gate::start_with(|config| github.configure(config));
        let mut agent = Mcp::start(&mut released(&gate, "airlock-mcp"), generation);
        let tool = "github_add_collaborator";
        assert!(agent.tools().iter().any(|listed| listed["name"] == tool));

        let arguments = bob_with(json!({"permission": "triage", "wait_seconds": 0}));
        let asked = agent.call(tool, arguments).unwrap();
        let id = asked["id"].as_str().unwrap();
        assert_eq!(asked["state"], "pending");
        assert_eq!(github.writes().len(), 0);

        gate.approve(id).success();

        let ended = agent.call("get_request", json!({"id": id})).unwrap();
        assert_eq!(ended["state"], "executed");
        assert_bob_got_triage_once(&github);
        assert_the_released_audit_passes(&gate);
    }
}

#[test]
#[ignore = "needs gh and the released binaries that .ci/run builds"]
fn the_released_command_line_does_the_main_job() {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| github.configure(config));

    let mut request = released(&gate, "airlock");
    request.args(["request", ADD, "--reason", "New on the team.", "--json"]);
    request.args(["repo=acme/app", "user=bob", "permission=triage"]);
    let asked = run(&mut request).success().json();
    let id = asked["id"].as_str().unwrap();
    let waiting = Process::spawn(released(&gate, "airlock").args(["wait", id]));
    waiting.wait_for_stderr("the wait to begin", |text| text.find("waiting"));
    assert_eq!(asked["state"], "pending");
    assert_eq!(github.writes().len(), 0);

    gate.approve(id).success();

    waiting.finish().success().says("executed");
    run(released(&gate, "airlock").arg("status"))
        .success()
        .says(id);
    assert_bob_got_triage_once(&github);
    assert_the_released_audit_passes(&gate);
}

#[test]
#[ignore = "needs the released binaries that .ci/run builds"]
fn the_released_programs_read_a_batchs_steps_and_audit_its_ledger() {
    let gate = Gate::start();
    let users = ["ann", "bob", "cy"];
    let batch = gate.requester().ask_to_add_all(&users, json!({}));
    gate.gh.fail(403);
    gate.approve(batch.id).exits(1);
    gate.requester().cancel(batch.requests[0].id);

    let last = batch.requests[2].id.to_string();
    run(released(&gate, "airlock").args(["wait", &last]))
        .exits(1)
        .says("cancelled");
    run(released(&gate, "airlock").arg("status"))
        .success()
        .says(&last);
    assert_the_released_audit_passes(&gate);
}

#[test]
#[ignore = "needs the released binaries that .ci/run builds"]
fn the_released_wait_does_not_spin_on_a_refused_request() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let id = gate.requester().ask_to_add("bob");
    // A relay counts the calls that `airlock wait` makes.
    let relay = gate.folder().join("relay.sock");
    fs::copy(gate.key_file(), gate.folder().join("key.pub")).unwrap();
    let listener = UnixListener::bind(&relay).unwrap();
    let mut daemon = UnixStream::connect(gate.socket("default")).unwrap();
    let counting = thread::spawn(move || {
        let (client, _) = listener.accept().unwrap();
        let mut replies = daemon.try_clone().unwrap();
        let mut to_client = client.try_clone().unwrap();
        thread::spawn(move || io::copy(&mut replies, &mut to_client));
        let mut calls = 0;
        for line in BufReader::new(client).lines().map_while(Result::ok) {
            writeln!(daemon, "{line}").unwrap();
            calls += usize::from(line.contains("wait_seconds"));
        }
        calls
    });
    let mut wait = released(&gate, "airlock");
    let waiting = Process::spawn(
        wait.env("AIRLOCK_SOCKET", relay)
            .args(["wait", &id.to_string()]),
    );
    waiting.wait_for_stderr("the wait to begin", |text| text.find("waiting"));

    gate.approve(id).exits(1);
    gate.review(&["close", &id.to_string()]).success();

    waiting.finish().exits(1).says("closed");
    // One is the first look, one ends with the attempt and one with the request. On a slow machine one may time out.
    let calls = counting.join().unwrap();
    assert!((2..=4).contains(&calls), "{calls} calls");
}

#[test]
#[ignore = "needs gh, git, bubblewrap and the released binaries that .ci/run builds"]
fn a_push_that_the_released_daemon_took_can_be_approved_after_an_upgrade() {
    let mut project = Project::start(|_| {});
    let gate = &mut project.gate;
    gate.stop();
    fs::remove_dir_all(gate.home()).unwrap();
    set_up_and_serve_as_released(gate);
    let commit = project.commit("a", "one\n");
    let id = project.ask("fix", &commit[..10]);

    project.gate.restart();

    assert!(project.shown(id).stdout.contains("+one"));
    project.execute(id);
    assert_eq!(project.refs(), format!("refs/heads/fix {commit}"));
    project.execute(project.ask("fix", &project.commit("b", "two\n")));
}

#[test]
#[ignore = "needs the released binaries that .ci/run builds"]
fn the_released_daemon_is_said_to_have_no_batches() {
    let mut gate = Gate::empty();
    set_up_and_serve_as_released(&mut gate);
    let steps = adding(&["bob", "eve"]);
    let file = gate.file("steps.json", steps.to_string());
    let id = "bat_0123456789abcdef";

    for words in [
        &["batch", &file, "--reason", "New hires"][..],
        &["wait", id],
        &["status", id, "--watch"],
        &["cancel", id],
    ] {
        gate.airlock(words).exits(1).says("has no batches");
    }
    let mut mcp = gate.mcp(Generation::Handshake);
    assert!(
        mcp.tools()
            .iter()
            .all(|tool| tool["name"] != "request_batch")
    );
    let refusal = mcp.call(
        "request_batch",
        json!({"steps": steps, "reason": "New hires"}),
    );
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("each step by itself")
    );
    assert_eq!(gate.requester().list(), []);
}
