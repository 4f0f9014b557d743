//! Tests the owner's side of servers: `server`, `doctor` and `confine`, with a small server in a shell script.

mod adding;
mod confining;
mod harness_settings;
mod trusting;
mod warnings;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use airlock_tests::{Gate, Output, Process};
use serde_json::{Value, json};

const SECRET: &str = "s3cret-of-the-notes";
const ADD: [&str; 7] = [
    "add",
    "notes",
    "--env-file",
    "TOKEN=token",
    "--",
    "notes/bin/server",
    "notes/tools.json",
];

fn tool(name: &str, description: &str, is_read_only: bool) -> Value {
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": {"title": {"type": "string", "description": "Which note"}}},
        "annotations": {"readOnlyHint": is_read_only},
    })
}

fn usual_tools() -> Vec<Value> {
    vec![
        tool("read_note", "Reads a note.", true),
        tool("write_note", "Writes a note.", false),
    ]
}

fn put(gate: &Gate, name: &str, content: &str) -> String {
    fs::create_dir_all(gate.folder().join(name).parent().unwrap()).unwrap();
    gate.file(name, content)
}

/// Installs the server and its secret in the scratch folder.
fn install(gate: &Gate, tools: &[Value]) {
    let program = put(gate, "notes/bin/server", include_str!("server.sh"));
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    gate.file("token", SECRET);
    offer(gate, tools);
}

fn offer(gate: &Gate, tools: &[Value]) {
    gate.file("notes/tools.json", json!(tools).to_string());
}

/// Starts a daemon, and adds the server with `read_note` as read-only.
fn with_notes() -> Gate {
    let gate = Gate::start();
    install(&gate, &usual_tools());
    server(&gate, &ADD, "y\ny\n").success();
    gate
}

#[track_caller]
fn server(gate: &Gate, arguments: &[&str], answers: &str) -> Output {
    let mut process = Process::spawn(
        gate.command("airlock-trusted")
            .arg("server")
            .args(arguments),
    );
    process.write(answers);
    process.finish()
}

fn config(gate: &Gate) -> String {
    fs::read_to_string(gate.home().join("config.toml")).unwrap()
}

#[track_caller]
fn assert_harmless(output: &Output) {
    let text = output.text();
    assert!(
        !text.contains(['\u{1b}', '\u{202e}', '\r']) && !text.contains(SECRET),
        "{text:?}"
    );
}
