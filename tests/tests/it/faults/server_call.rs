//! Injects faults into the life of a call to another MCP server.

use std::sync::Mutex;

use airlock_proto::request::RequestId;
use serde_json::json;

use super::clients::{Agent, Observations};
use super::rig::{CALL, Rig};
use super::short_sweep::{Scenario, ShortSweep};

struct ServerCall;

impl Scenario for ServerCall {
    fn ask(&self, rig: &Rig, observed: &Mutex<Observations>) -> Option<RequestId> {
        let arguments = json!({"name": "call", "reason": "To see what survives."});
        Agent::connect(&rig.gate, observed).create(CALL, arguments)
    }
}

fn sweep() -> ShortSweep<ServerCall> {
    let mut rig = Rig::new();
    let gate = &mut rig.gate;
    let script = concat!(
        "#!/usr/bin/python3\n",
        include_str!("../../../python/marking_server.py")
    );
    let command = json!([gate.script("server", script), gate.folder().join("marks")]);
    gate.config
        .line(
            "servers.marker",
            &format!("command = {command}\nsandbox = false"),
        )
        .agent("default", "actions = ['marker.*']");
    gate.write_config();
    gate.trusted(&["server", "trust", "marker", "--yes"])
        .success();
    ShortSweep::new(rig, ServerCall)
}

#[test]
#[ignore = "needs strace and Python"]
fn survives_a_kill_at_each_step() {
    sweep().kill_at_each_step();
}

#[test]
#[ignore = "needs strace and Python"]
fn survives_a_failure_of_each_write() {
    sweep().fail_each_write();
}
