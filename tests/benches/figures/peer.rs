//! Compares Airlock with `airlock-agent` from PyPI, another signing gate.
//!
//! Its programs have the same names as ours, so it gets a virtual environment of its own.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::process::Command;

use airlock_tests::Gate;
use serde_json::{Value, json};

use crate::calls::with_a_note;
use crate::client::Lines;
use crate::footprint::megabytes;
use crate::timing::{compare, target};

pub const AS_UPSTREAM: &str = "--as-upstream";
const PACKAGE: &str = "airlock-agent[sign]==0.5.3";

pub fn run() {
    let environment = install("peer", PACKAGE);
    let gate = with_a_note();
    let scratch = Gate::empty();
    scratch.init();
    let key = scratch.file(
        "key.pem",
        std::fs::read(scratch.home().join("private/signing.key")).unwrap(),
    );
    std::fs::remove_dir_all(scratch.home()).unwrap();
    let policy = scratch.file("policy.yaml", "default: allow\nrules: []\n");
    let peer = || {
        let mut peer = scratch.program(environment.join("bin/airlock-mcp"));
        peer.args(["--server-id", "up", "--"])
            .arg(std::env::current_exe().unwrap())
            .arg(AS_UPSTREAM);
        peer.envs([
            ("AIRLOCK_POLICY", &*policy),
            ("AIRLOCK_SIGN", "ed25519"),
            ("AIRLOCK_SIGN_KEY", &key),
        ]);
        peer.envs([("AIRLOCK_AUDIT_FSYNC", "always"), ("AIRLOCK_NOTIFY", "0")]);
        peer
    };

    let mut their_start = || Lines::time_to_greet(&mut peer());
    let mut our_start = || Lines::time_to_greet(&mut gate.command("airlock-mcp"));
    let medians = compare(
        20,
        &mut [
            ("its start", &mut their_start),
            ("our start", &mut our_start),
        ],
    );
    target(medians[1], medians[0] / 20);

    let mut theirs = Lines::connect(&mut peer());
    let mut ours = Lines::connect(&mut gate.command("airlock-mcp"));
    let mut their_call = || theirs.call("greet", json!({"name": "note"}), "Hello");
    let medians = compare(
        1500,
        &mut [
            ("its call", &mut their_call),
            ("our fs.read_file", &mut || ours.read_file()),
        ],
    );
    target(medians[1], medians[0].mul_f64(0.6));
    let log = std::fs::read_to_string(scratch.home().join("audit.jsonl")).unwrap();
    assert!(
        log.lines().last().unwrap().contains("ed25519"),
        "it did not sign"
    );

    let its = megabytes(theirs.child.id().cast_signed());
    let our =
        megabytes(ours.child.id().cast_signed()) + megabytes(gate.daemon().pid().as_raw_pid());
    println!(
        "  its memory {its:.1} MB, ours {our:.1} MB: {:.2} of it, with 0.6 allowed",
        our / its
    );
}

/// Installs a package from PyPI in a virtual environment of its own, and returns that.
pub fn install(name: &str, package: &str) -> PathBuf {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let succeed = |command: &mut Command| assert!(command.status().unwrap().success());
    succeed(
        Command::new("python3")
            .args(["-m", "venv"])
            .arg(&environment),
    );
    succeed(Command::new(environment.join("bin/pip")).args(["install", "--quiet", package]));
    environment
}

/// The smallest possible MCP server.
pub fn upstream() {
    for line in std::io::stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let result = match message["method"].as_str().unwrap() {
            "initialize" => {
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "up", "version": "1"}})
            }
            "tools/list" => {
                json!({"tools": [{"name": "greet", "description": "Greets.", "inputSchema": {"type": "object"}}]})
            }
            "tools/call" => json!({"content": [{"type": "text", "text": "Hello"}]}),
            _ if message.get("id").is_none() => continue,
            _ => {
                let error = json!({"code": -32601, "message": "Method not found"});
                println!(
                    "{}",
                    json!({"jsonrpc": "2.0", "id": message["id"], "error": error})
                );
                continue;
            }
        };
        println!(
            "{}",
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
        );
    }
}
