//! Tests how the agent's commands describe an action and follow a request that fails.

use airlock_tests::{ADD, Gate, Generation, Process, run};
use serde_json::json;

use crate::checks::plan_digest;

const ASK: [&str; 6] = [
    "request",
    ADD,
    "repo=acme/app",
    "user=bob",
    "--reason=Why",
    "--wait",
];

#[test]
fn the_example_of_an_action_can_be_pasted_into_a_shell() {
    let gate = Gate::start();
    let shown = gate
        .airlock(&["actions", "github_update_issue"])
        .success()
        .says("open|closed")
        .text();
    let (_, arguments) = shown.trim_end().rsplit_once("  airlock ").unwrap();
    let airlock = gate.command("airlock").get_program().to_owned();
    run(gate
        .program("/bin/sh")
        .arg("-c")
        .arg(format!("\"$0\" {arguments}"))
        .arg(airlock))
    .success()
    .says("pending");
    gate.airlock(&["actions", "github.nothing"])
        .exits(1)
        .says("has no action");
}

#[test]
fn request_wait_ends_once_the_request_has_run_or_cannot() {
    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, ""));
    gate.airlock(&ASK).success().says("executed");

    let gate = Gate::start_with(|config| _ = config.rule("allow", ADD, ""));
    gate.gh.fail(422);
    let output = gate.airlock(&ASK).exits(1).says("approved_for_execution");
    assert!(
        output
            .text()
            .lines()
            .any(|line| line.starts_with("cause") && line.ends_with("invalid"))
    );
}

#[test]
fn wait_prints_each_failure_once_and_cancel_closes_a_refused_request() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let id = gate.requester().ask_to_add("bob");
    let name = id.to_string();
    let digest = plan_digest(&gate, id);
    gate.approve(id).exits(1);
    let waiting = Process::spawn(gate.command("airlock").args(["wait", &name]));
    let await_failures = |count| {
        waiting.wait_for_stderr("the cause", |text| {
            (text.matches(": forbidden.").count() == count).then_some(())
        });
    };
    await_failures(1);
    gate.review(&["retry", &name, "--plan", &digest]).exits(1);
    await_failures(2);

    let request = gate
        .mcp(Generation::Handshake)
        .call("get_request", json!({"id": id, "wait_seconds": 50}));
    assert_eq!(request.unwrap()["cause"], "forbidden");
    gate.airlock(&["status"]).says("(forbidden)");
    gate.airlock(&["cancel", &name]).success().says("closed");
    let output = waiting.finish().exits(1).text();
    assert_eq!(output.matches(": forbidden.").count(), 2);
}
