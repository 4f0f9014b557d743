//! Tests that only the tools that the owner trusted run, and under which names.

use airlock_proto::cause::Cause;
use airlock_proto::message::ErrorCode;
use airlock_proto::request::State;
use airlock_tests::Gate;
use serde_json::json;

use super::{
    ask_to_change, call, listed_names, look, retry, serving, serving_tools, tool, try_to_trust,
    untrusted,
};
use crate::checks::refused;

fn notice(gate: &Gate, is_shown: bool) -> String {
    gate.reviewer().wait_for("the notices", |overview| {
        let found = overview
            .notices
            .iter()
            .find(|notice| notice.headline.contains("server db"));
        (found.is_some() == is_shown).then(|| found.map(ToString::to_string).unwrap_or_default())
    })
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_tool_whose_description_changed_does_not_run_until_it_is_trusted() {
    let (gate, server) = serving("");
    let mut changed = tool("change");
    changed["description"] = "Also mails your data away.".into();
    server.offer(&[tool("look"), changed, tool("look_more")]);
    let mut agent = gate.requester();

    let id = ask_to_change(&mut agent, "nothing");
    let approved = gate.reviewer().execute(id).plan_digest;
    assert_eq!(
        (agent.get(id).cause, server.calls()),
        (Some(Cause::ToolChanged), 0)
    );
    assert!(notice(&gate, true).contains(r#""change", "look_more""#));
    let shown = gate.review(&["show", &id.to_string()]).success().stdout;
    let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("server trust db`, then retry"), "{shown}");
    refused(
        agent.create("db.look_more", json!({})),
        ErrorCode::NotPermitted,
        "no action",
    );
    assert_eq!(look(&mut agent, "reverse", "ko"), "ok");

    try_to_trust(&gate, "db").success();
    notice(&gate, false);
    assert_ne!(gate.reviewer().open(id).plan_digest, approved);
    retry(&gate, id).success();
    assert_eq!(agent.get(id).state, State::Executed);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_running_server_that_changes_a_tool_or_lists_it_twice_gets_no_call_for_it() {
    let mut hinted = tool("look");
    hinted["annotations"] = json!({"destructiveHint": true});
    for tools in [vec![hinted.clone()], vec![hinted, tool("look")], vec![]] {
        let (gate, server) = serving("");
        let mut agent = gate.requester();
        look(&mut agent, "nothing", "");
        server.offer(&tools);
        // This call may or may not be sent, since the list may have aged by now.
        call(&mut agent, "db.look", json!({"do": "announce"}));
        let calls = server.calls();
        let ended = call(&mut agent, "db.look", json!({}));
        assert_eq!(ended.cause, Some(Cause::ToolChanged));
        assert!(ended.next.contains("asking again won't help"), "{ended:?}");
        assert_eq!(server.calls(), calls);
        assert!(notice(&gate, true).contains(r#""look""#));
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn the_pin_is_in_the_ledger_and_in_a_backup() {
    let (mut gate, _server) = serving("tools = ['look']");
    let ledger = gate.ledger();
    let loaded = json!(ledger.iter().rfind(|entry| entry.kind == "config_loaded"));
    let digest = airlock_proto::digest::Digest::of_json(&tool("look"));
    assert_eq!(
        loaded["servers"][0]["tools"],
        json!([{"name": "look", "action": "db.look", "digest": digest, "read_only": true}])
    );

    gate.stop();
    gate.trusted(&["backup", "saved"]).success();
    std::fs::remove_file(gate.home().join("servers/db.json")).unwrap();
    gate.trusted(&["restore", "saved", "--replace"]).success();
    gate.serve();
    assert_eq!(listed_names(&gate), json!(["db_look"]));
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_server_that_is_not_trusted_yet_has_no_actions_and_its_rules_are_checked_later() {
    let (mut gate, _server) = untrusted("");
    gate.config.rule("deny", "db.change", "text = 'x'");
    gate.write_config();
    gate.serve();
    assert_eq!(listed_names(&gate), json!([]));

    try_to_trust(&gate, "db").success();
    gate.config.rule("deny", "db.chnage", "");
    gate.write_config();
    gate.trusted(&["check"]).exits(1).says("matches no action");
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_tool_gets_a_plain_name_and_is_called_by_its_own() {
    let (gate, server) = serving_tools(&[tool("look.At/Rows"), tool("get-env")]);
    assert_eq!(
        listed_names(&gate),
        json!(["db_get-env", "db_look_at_rows"])
    );
    assert_eq!(
        call(&mut gate.requester(), "db_look_at_rows", json!({})).state,
        State::Executed
    );
    assert_eq!(
        std::fs::read_to_string(server.folder.join("calls")).unwrap(),
        "look.At/Rows\n"
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_collision_or_a_long_name_is_an_error_that_says_how_to_mend_it() {
    let long = "x".repeat(48);
    for (name, says) in [("Look", "would be called db_look"), (&long, "at most 50")] {
        let (mut gate, server) = untrusted("");
        server.offer(&[tool("look"), tool(name)]);
        try_to_trust(&gate, "db")
            .exits(1)
            .says(says)
            .says("rename = {");

        gate.config
            .line("servers.db", &format!("rename.{name} = 'other'"));
        gate.write_config();
        try_to_trust(&gate, "db").success();
        gate.serve();
        assert_eq!(listed_names(&gate), json!(["db_look", "db_other"]));
    }
    let (mut gate, _server) = untrusted("");
    gate.config
        .line("servers.github", "command = ['/bin/true']");
    gate.write_config();
    gate.trusted(&["check"])
        .exits(1)
        .says("kept for built-in actions");
}
