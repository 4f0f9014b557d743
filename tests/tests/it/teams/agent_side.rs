//! Tests what an agent learns of a request that needs several approvals.

use airlock_tests::{Generation, Process, collaborator};
use serde_json::json;

use super::{team, vote};
use crate::install::text;

#[test]
fn the_tools_and_the_commands_count_the_approvals_and_name_nobody() {
    let gate = team();
    let mut agent = gate.mcp(Generation::Handshake);
    let mut arguments = collaborator("bob");
    arguments["wait_seconds"] = json!(0);
    let asked = agent.call("github_add_collaborator", arguments).unwrap();
    assert_eq!(asked["approvals"], json!({"have": 0, "need": 2}));
    let id = text(&asked, "id");

    vote(&gate, "dana", "approve", &id).exits(3);

    let looking = json!({"id": id, "wait_seconds": 0});
    let seen = agent.call("get_request", looking.clone()).unwrap();
    assert_eq!(seen["state"], "pending");
    assert_eq!(seen["approvals"], json!({"have": 1, "need": 2}));
    assert!(!seen.to_string().contains("erin"), "{seen}");
    gate.airlock(&["status"]).says("pending (1 of 2 approvals)");
    gate.airlock(&["status", &id]).says("approvals  1 of 2");
    let waiting = Process::spawn(gate.command("airlock").args(["wait", &id]));
    waiting.wait_for_stderr("the count", |text| text.find("has 1 of 2 approvals"));

    vote(&gate, "erin", "approve", &id).success();

    waiting.finish().success();
    let ended = agent.call("get_request", looking).unwrap();
    assert_eq!(ended.get("approvals"), None);
}
