//! Measures what another MCP server costs behind the gate, when it is called and when it is idle.

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use airlock_tests::{Gate, Postgres, installed, run};
use ed25519_dalek::{Signer, SigningKey};
use serde_json::json;

use crate::client::{BareStore, Lines, raise_limits};
use crate::footprint::megabytes;
use crate::peer::{AS_UPSTREAM, install};
use crate::timing::{compare, target, timed};

const GATEWAY: &str = "fastmcp==4.2.11";
/// These are among the servers that `.ci/run` installs.
const REAL_SERVERS: [(&str, &str); 4] = [
    ("db", "postgres-mcp/bin/postgres-mcp"),
    ("time", "time-server/bin/mcp-server-time"),
    ("memory", "npm-servers/node_modules/.bin/mcp-server-memory"),
    (
        "everything",
        "npm-servers/node_modules/.bin/mcp-server-everything",
    ),
];

/// Times the same call to a server that does nothing, through fastmcp's gateway and through Airlock.
pub fn call() {
    let upstream = std::env::current_exe().unwrap();
    let upstream = upstream.to_str().unwrap();
    let gate = Gate::start_with(raise_limits);
    gate.trusted(&[
        "server",
        "add",
        "up",
        "--yes",
        "--read-only=greet",
        "--",
        upstream,
        AS_UPSTREAM,
    ])
    .success();
    let servers = json!({"mcpServers": {"up": {"command": upstream, "args": [AS_UPSTREAM]}}});
    let mut gateway = gate.program(install("fastmcp", GATEWAY).join("bin/fastmcp"));
    gateway
        .args([
            "run",
            &gate.file("servers.json", servers.to_string()),
            "--no-banner",
        ])
        .env("FASTMCP_CHECK_FOR_UPDATES", "off");

    let mut theirs = Lines::connect(&mut gateway);
    let mut call_theirs = || theirs.call("greet", json!({}), "Hello");
    let mut ours = Lines::connect(&mut gate.command("airlock-mcp"));
    let mut direct = Lines::connect(gate.program(upstream).arg(AS_UPSTREAM));
    let medians = compare(
        1500,
        &mut [
            ("through fastmcp", &mut call_theirs),
            ("through Airlock", &mut || {
                ours.call("up_greet", json!({}), "Hello")
            }),
            ("directly", &mut || direct.call("greet", json!({}), "Hello")),
        ],
    );
    target(medians[1], medians[0] / 2);

    // A sync is slower after the disk has rested, so these follow the gateway's call as Airlock's call does.
    let bare = BareStore::new(gate.folder());
    compare(
        1500,
        &mut [
            ("through fastmcp", &mut call_theirs),
            ("a call's fixed costs alone", &mut || {
                fixed_costs(&bare, &mut direct)
            }),
        ],
    );
}

/// Times what a call needs however Airlock is written: three round trips between processes, two commits, five
/// signatures and the check of one.
fn fixed_costs(store: &BareStore, echo: &mut Lines) -> Duration {
    let key = SigningKey::from_bytes(&[7; 32]);
    let entry = [7; 600];
    let mut round_trip = || echo.call("greet", json!({}), "Hello");
    let sign = || timed(|| _ = black_box(key.sign(&entry)));
    let signature = key.sign(&entry);
    let verify = || timed(|| key.verify_strict(&entry, &signature).unwrap());

    let approval = round_trip() + sign() + sign() + sign() + store.commit();
    let outcome = round_trip() + sign() + sign() + store.commit();
    approval + outcome + round_trip() + verify()
}

/// Compares a daemon that has four real servers, of which none was called, with one that has none.
pub fn idle() {
    let gates = [Gate::start(), with_real_servers()].map(RefCell::new);
    gates.iter().for_each(|gate| gate.borrow_mut().stop());
    // Each is stopped at once, or its check of `gh`'s login would take a core from the other's start.
    let restart = |gate: &RefCell<Gate>| {
        let mut gate = gate.borrow_mut();
        let mut serve = gate.command("airlock-trusted");
        let took = timed(|| gate.serve_as_configured(serve.arg("serve")));
        gate.stop();
        took
    };
    let medians = compare(
        100,
        &mut [
            ("serve starts, with none", &mut || restart(&gates[0])),
            ("serve starts, with servers", &mut || restart(&gates[1])),
        ],
    );
    target(medians[1], medians[0].mul_f64(1.1));

    let mut gates = gates.map(RefCell::into_inner);
    for gate in &mut gates {
        gate.serve_as_configured(gate.command("airlock-trusted").arg("serve"));
    }
    let greet = |gate: &Gate| Lines::time_to_greet(&mut gate.command("airlock-mcp"));
    let medians = compare(
        300,
        &mut [
            ("airlock-mcp starts, with none", &mut || greet(&gates[0])),
            ("airlock-mcp starts, with servers", &mut || greet(&gates[1])),
        ],
    );
    target(medians[1], medians[0].mul_f64(1.1));

    let [without, with] = gates.each_ref().map(|gate| {
        let mcp = Lines::connect(&mut gate.command("airlock-mcp"));
        megabytes(gate.daemon().pid().as_raw_pid()) + megabytes(mcp.child.id().cast_signed())
    });
    println!(
        "  memory of both: {without:.1} MB with none, {with:.1} MB with servers: {:.2} of it, with 1.1 allowed",
        with / without
    );
}

fn with_real_servers() -> Gate {
    let gate = Gate::start();
    let search_path = format!("{}:/usr/bin:/bin", installed("node/bin").display());
    let database = Postgres::start();
    database.sql("CREATE ROLE reader LOGIN PASSWORD 'only-reads'");
    let uri = gate.file("uri", database.uri("reader", "only-reads"));
    for (name, program) in REAL_SERVERS {
        let mut add = gate.command("airlock-trusted");
        add.env("PATH", &search_path)
            .args([
                "server",
                "add",
                name,
                "--yes",
                &format!("--env-file=DATABASE_URI={uri}"),
                "--",
            ])
            .arg(installed(program));
        run(&mut add).success();
    }
    gate
}
