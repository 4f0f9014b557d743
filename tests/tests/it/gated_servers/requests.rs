//! Tests that rules, bypasses and batches treat a server's tool as any other action.

use airlock_proto::request::State;
use airlock_tests::Gate;
use serde_json::{Value, json};

use super::{
    Scripted, ask_to_change, serving, text_of, tool, tool_taking, try_to_trust, untrusted,
};
use crate::bypasses::{granted, terms};
use crate::checks::first_attempt_entry;

fn with_rules(rules: &[(&str, &str)]) -> (Gate, Scripted) {
    let (mut gate, server) = untrusted("");
    let properties = json!({
        "table": {"type": "string", "default": "users"},
        "row": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "reason": {"type": "string"},
    });
    let mut tool = tool_taking("change", json!({"properties": properties}));
    tool["annotations"] = json!({"readOnlyHint": true});
    server.offer(&[tool]);
    server.trust(&gate, "db");
    for (effect, args) in rules {
        gate.config.rule(effect, "db.change", args);
    }
    gate.write_config();
    gate.serve();
    (gate, server)
}

fn is_decided_as(gate: &Gate, mut arguments: Value) -> State {
    arguments["airlock_reason"] = "it is needed".into();
    let mut agent = gate.requester();
    let request = agent.create("db.change", arguments).unwrap();
    match request.state {
        State::Approved => agent.wait_until_final(request.id).state,
        state => state,
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn rules_match_top_level_arguments_and_a_servers_hint_decides_nothing() {
    let (gate, server) = with_rules(&[
        ("allow", "table = 'tmp_*'"),
        ("deny", "table = 'users'"),
        ("deny", "row = 1"),
    ]);
    for (arguments, state) in [
        (json!({"table": "tmp_a", "row": 2}), State::Executed),
        (json!({"table": "orders"}), State::Pending),
        (json!({}), State::Denied),
        (json!({"table": "tmp_b", "row": 1.0}), State::Denied),
        (json!({"table": "tmp_c", "row": "1"}), State::Denied),
    ] {
        assert_eq!(
            is_decided_as(&gate, arguments.clone()),
            state,
            "{arguments}"
        );
    }
    assert_eq!(server.calls(), 1);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_bypass_covers_only_the_arguments_that_it_names() {
    let (gate, _server) = with_rules(&[]);
    granted(&gate, terms("db.change", &[("table", "logs")]));
    assert_eq!(
        is_decided_as(&gate, json!({"table": "logs"})),
        State::Executed
    );
    assert_eq!(
        is_decided_as(&gate, json!({"table": "orders"})),
        State::Pending
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_bypass_covers_a_tool_only_as_it_was_pinned_and_started_when_granted() {
    let changes: [fn(&mut Gate, &Scripted); 2] = [
        |gate, server| {
            let properties = json!({"do": {}, "text": {}, "cascade": {"type": "boolean"}});
            server.offer(&[tool_taking("change", json!({"properties": properties}))]);
            try_to_trust(gate, "db").success();
        },
        |gate, _| {
            gate.config
                .line("servers.db", "env.DATABASE = 'production'");
            gate.reload();
        },
    ];
    for change in changes {
        let (mut gate, server) = serving("");
        granted(&gate, terms("db.change", &[("do", "nothing")]));
        let state = |gate: &Gate, text: &str| {
            let arguments = json!({"do": "nothing", "text": text, "reason": "it is needed"});
            gate.requester()
                .create("db.change", arguments)
                .unwrap()
                .state
        };
        gate.reload();
        assert_ne!(state(&gate, "before"), State::Pending);
        change(&mut gate, &server);
        assert_eq!(state(&gate, "after"), State::Pending);
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn trust_names_the_allow_rules_of_each_changed_tool() {
    let (mut gate, server) = untrusted("");
    server.trust(&gate, "db");
    gate.config.rule("deny", "db.change", "text = 'a'");
    gate.config.rule("allow", "db.look", "");
    gate.config.rule("allow", "db.change", "text = 'b'");
    gate.write_config();
    let mut changed = tool("change");
    changed["inputSchema"]["properties"]["cascade"] = json!({"type": "boolean"});
    server.offer(&[tool("look"), changed]);
    let said = try_to_trust(&gate, "db")
        .success()
        .says("would let change run unasked as it is now: rule 3 (line")
        .text();
    assert!(
        !said.contains("rule 1") && !said.contains("rule 2"),
        "{said}"
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn the_server_gets_what_was_shown_and_none_of_airlocks_options() {
    let (gate, _server) = with_rules(&[]);
    let mut agent = gate.requester();
    let arguments =
        json!({"reason": "its own", "airlock_reason": "for the reviewer", "ttl_seconds": 600});
    let id = agent.create("db.change", arguments).unwrap().id;
    let review = gate.reviewer().execute(id);
    assert_eq!(review.reason.as_deref(), Some("for the reviewer"));
    assert_eq!(text_of(&agent.get(id)), r#"{"reason": "its own"}"#);
    let entry = first_attempt_entry(&gate, id);
    assert_eq!(
        entry["summary"],
        r#"Call change on the server db: reason="its own""#
    );
    assert_eq!(
        entry["stdin"],
        r#"{"arguments":{"reason":"its own"},"name":"change"}"#
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn an_approval_of_one_command_does_not_run_another() {
    let (mut gate, server) = serving("");
    let id = ask_to_change(&mut gate.requester(), "nothing");
    let shown = gate.show(id)["plan_digest"].as_str().unwrap().to_owned();
    gate.config
        .line("servers.db", "env.DATABASE = 'production'");
    gate.reload();
    gate.review(&["approve", &id.to_string(), "--plan", &shown])
        .exits(1);
    assert_eq!(server.calls(), 0);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_batch_of_calls_stops_at_the_first_that_fails() {
    let (gate, server) = serving("");
    let mut agent = gate.requester();
    let steps = ["first", "fail", "last"].map(|how| ("db.change", json!({"do": how})));
    let batch = agent.create_batch(&steps, json!({})).unwrap();
    let ids: Vec<_> = batch.requests.iter().map(|request| request.id).collect();
    let mut reviewer = gate.reviewer();
    reviewer.approve_together(&ids).unwrap();
    reviewer.await_together(&ids);
    let states: Vec<_> = ids.iter().map(|id| agent.get(*id).state).collect();
    assert_eq!(states, [State::Executed, State::Closed, State::Cancelled]);
    assert_eq!(server.calls(), 2);
}
