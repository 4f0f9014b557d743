//! Compares `tty.exec` of `true` with running bubblewrap directly with the same flags.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use airlock_daemon::exec::local::sandbox::filter;
use airlock_tests::Gate;
use rustix::io::{FdFlags, fcntl_setfd};
use serde_json::{Value, json};

use crate::client::Lines;
use crate::timing::{compare, target, timed};

pub fn run() {
    let gate = Gate::with_workspace("actions = ['tty.exec']", |config| {
        _ = config.limit("requests_per_minute", 10_000)
    });
    let mut agent = gate.requester();
    // The sandbox's first process is bubblewrap, so these are the very flags that the daemon gives
    // it.
    let seen = agent.run("tty.exec", json!({"argv": ["cat", "/proc/1/cmdline"]}));
    let flags: Vec<&str> = seen["stdout"]
        .as_str()
        .unwrap()
        .split('\0')
        .take_while(|word| *word != "--")
        .collect();
    gate.file("filter", filter::program().unwrap());

    let mut alone = || bubblewrap(&gate, &flags);
    let mut on_socket = || {
        timed(|| {
            assert_eq!(
                agent.run("tty.exec", json!({"argv": ["true"]}))["exit_code"],
                0
            )
        })
    };
    let mut mcp = Lines::connect(&mut gate.command("airlock-mcp"));
    mcp.call("get_status", json!({}), "session_id");
    let status: Value = mcp.reply.parse().unwrap();
    let call =
        json!({"sessionId": status["result"]["structuredContent"]["session_id"], "argv": ["true"]});
    let mut through_mcp = || {
        let took = mcp.request("_kandev/guarded_tty/exec", call.clone());
        assert!(mcp.reply.contains(r#""exit_code":0"#), "{}", mcp.reply);
        took
    };
    let medians = compare(
        300,
        &mut [
            ("bubblewrap alone", &mut alone),
            ("on the agent's socket", &mut on_socket),
            ("through airlock-mcp", &mut through_mcp),
        ],
    );
    target(medians[2], medians[0].mul_f64(1.5));
}

fn bubblewrap(gate: &Gate, flags: &[&str]) -> Duration {
    let workspace = File::open(gate.workspace()).unwrap();
    let filter = File::open(gate.folder().join("filter")).unwrap();
    let inherited = |file: &File| {
        fcntl_setfd(file, FdFlags::empty()).unwrap();
        file.as_raw_fd().to_string()
    };
    let mut command = Command::new(flags[0]);
    command.args(flags.windows(2).map(|pair| match pair[0] {
        "--ro-bind-fd" => inherited(&workspace),
        "--seccomp" => inherited(&filter),
        _ => pair[1].to_owned(),
    }));
    command
        .args(["--", "true"])
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success()))
}
