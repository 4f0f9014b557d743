//! Does the main job with the real MCP SDK, console, `gh` and two auditors, against the GitHub
//! stand-in.

use std::path::Path;
use std::process::Command;

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::github::GitHub;
use airlock_tests::{Gate, Process, Terminal, binary, installed, run};
use serde_json::json;

use crate::checks::bob_with;
use crate::console::ARMED;
use crate::github::assert_bob_got_triage_once;

/// A command for one of the scripts in `tests/python`, in the environment that `.ci/run` makes.
pub fn python(gate: &Gate, script: &str) -> Command {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = gate.program(installed("venv").join("bin/python"));
    command.arg(here.join("python").join(script));
    command
}

fn ask_approve_run_and_audit(mode: &str, protocol_version: &str) {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| github.configure(config));
    let console = Terminal::spawn(gate.review_command(&["console"]), 120, 50);
    let arguments = bob_with(json!({"permission": "triage"})).to_string();

    let mut sdk = python(&gate, "call_tool.py");
    let agent = Process::spawn(sdk.arg(binary("airlock-mcp")).args([
        mode,
        "github_add_collaborator",
        &arguments,
    ]));
    console.wait_for("acme/app");
    console.wait_for(ARMED);
    assert_eq!(github.writes().len(), 0);
    console.send("a");

    let seen = agent.finish().success().json();
    assert_eq!(
        (&seen["protocol_version"], &seen["request"]["state"]),
        (&json!(protocol_version), &json!("executed"))
    );
    assert_bob_got_triage_once(&github);
    let approval = gate
        .ledger()
        .into_iter()
        .find(|entry| entry.state() == Some(State::Approved))
        .unwrap();
    assert_eq!(
        (json!(approval.request_id), approval.source),
        (seen["request"]["id"].clone(), Some(Source::Console))
    );

    let export = gate.export();
    let key = gate.key_file();
    let file = gate.file("ledger.jsonl", &export);
    gate.airlock(&["audit", &file, "--key", key.to_str().unwrap()])
        .success();
    let verified = run(python(&gate, "verify_dsse.py").arg(&file).arg(&key)).success();
    assert_eq!(verified.json(), export.lines().count());

    // Both auditors must reject a forged export.
    let mut lines: Vec<serde_json::Value> =
        export.lines().map(|line| line.parse().unwrap()).collect();
    lines[0]["payload"] = lines[1]["payload"].clone();
    let forged = gate.file(
        "forged.jsonl",
        lines
            .iter()
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
    gate.airlock(&["audit", &forged, "--key", key.to_str().unwrap()])
        .exits(1);
    run(python(&gate, "verify_dsse.py").arg(&forged).arg(&key))
        .exits(1)
        .says("VerificationError");
}

#[test]
#[ignore = "needs gh and the Python environment that .ci/run makes"]
fn with_the_stateless_protocol() {
    ask_approve_run_and_audit("auto", "2026-07-28");
}

#[test]
#[ignore = "needs gh and the Python environment that .ci/run makes"]
fn with_the_handshake_protocol() {
    ask_approve_run_and_audit("legacy", "2025-11-25");
}
