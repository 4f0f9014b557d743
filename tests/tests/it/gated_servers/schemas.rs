//! Tests the check of arguments against a pinned schema, and schemas that are odd or hostile.

use std::net::TcpListener;

use airlock_proto::message::ErrorCode::InvalidArguments;
use airlock_proto::request::State;
use serde_json::{Map, Value, json};

use super::{
    call, listed_names, listed_tools, serving_tools, text_of, tool, tool_taking, try_to_trust,
    untrusted,
};
use crate::checks::refused;

fn taking_one(name: &str, property: Value, definitions: Value) -> Value {
    tool_taking(
        name,
        json!({"properties": {"value": property}, "$defs": definitions}),
    )
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn arguments_are_checked_against_the_pinned_schema() {
    let row = json!({"type": "object", "properties": {"id": {"type": "integer"}, "key": {"pattern": "^[a-z]+$"}}, "required": ["id"]});
    let rows = json!({"type": "array", "items": {"$ref": "#/$defs/row"}});
    let (gate, server) = serving_tools(&[taking_one("look", rows, json!({"row": row}))]);
    assert_eq!(listed_tools(&gate)[0]["inputSchema"]["$defs"]["row"], row);
    let mut agent = gate.requester();
    for (arguments, names) in [
        (
            json!({"value": [{"id": "one"}]}),
            "`value/0/id` is not of type",
        ),
        (json!({"value": [{}]}), "id"),
        (json!({"value": [{"id": 1, "key": "A"}]}), "does not match"),
        (
            json!({"value": [], "force": true}),
            r#"no argument "force""#,
        ),
        (
            json!({"value": [{"id": 9_007_199_254_740_993_u64}]}),
            "exactly",
        ),
    ] {
        refused(agent.create("db.look", arguments), InvalidArguments, names);
    }
    assert_eq!(server.calls(), 0);
    let sent = call(
        &mut agent,
        "db.look",
        json!({"value": [{"id": 1, "key": "a"}]}),
    );
    assert_eq!(text_of(&sent), r#"{"value": [{"id": 1, "key": "a"}]}"#);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_large_number_is_refused_where_an_integer_is_wanted_and_otherwise_sent_as_a_float() {
    let fields = json!({"id": {"$ref": "#/$defs/id"}, "mass": {"type": "number"}});
    let rows = json!({"type": "array", "items": {"properties": fields}});
    let id = json!({"id": {"type": "integer"}});
    let (gate, server) = serving_tools(&[taking_one("look", rows, id)]);
    let mut agent = gate.requester();
    for large in [
        "18446744073709551617",
        "-9223372036854775809",
        "9007199254740993.0",
    ] {
        let arguments = json!({"value": format!(r#"[{{"id": {large}}}]"#)});
        refused(
            agent.create("db.look", arguments),
            InvalidArguments,
            "exactly",
        );
    }
    assert_eq!(server.calls(), 0);
    let sent = call(&mut agent, "db.look", json!({"value": [{"mass": 6e24}]}));
    assert_eq!(text_of(&sent), r#"{"value": [{"mass": 6e+24}]}"#);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_schema_that_would_read_fetch_or_spin_is_left_out_and_spoils_no_other() {
    let (mut gate, server) = untrusted("");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = format!("http://{}/schema.json", listener.local_addr().unwrap());
    let file = format!("file://{}", gate.file("schema.json", "{}"));
    let mut doubling: Map<String, Value> = (0..30)
        .map(|n| {
            let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
            (n.to_string(), json!({"allOf": [next, next]}))
        })
        .collect();
    doubling.insert("30".to_owned(), json!({}));
    let deep = (0..40).fold(json!({}), |inner, _| json!({"items": inner}));
    server.offer(&[
        taking_one("fetches", json!({"$ref": address}), json!({})),
        tool_taking("fetches_its_draft", json!({"$schema": address})),
        taking_one("reads", json!({"$ref": file}), json!({})),
        taking_one("doubles", json!({"$ref": "#/$defs/0"}), doubling.into()),
        taking_one(
            "huge_pattern",
            json!({"pattern": "((a{999}){999}){999}"}),
            json!({}),
        ),
        taking_one("deep", deep, json!({})),
        taking_one("invalid", json!({"type": "text"}), json!({})),
        json!({"name": "no_schema"}),
        json!(["not a tool"]),
        taking_one("look_ahead", json!({"pattern": "^(?!x)"}), json!({})),
        tool("look"),
    ]);
    try_to_trust(&gate, "db")
        .success()
        .says("too long to check");
    gate.serve();
    assert_eq!(listed_names(&gate), json!(["db_look", "db_look_ahead"]));
    assert_eq!(
        call(&mut gate.requester(), "db.look", json!({})).state,
        State::Executed
    );
    assert!(listener.accept().is_err());
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn arguments_that_would_keep_the_check_busy_are_refused() {
    let node = json!({"$ref": "#/$defs/node"});
    let branch = json!({"items": node});
    let branching = json!({"node": {"allOf": [branch, branch, branch, branch]}});
    let (gate, _server) = serving_tools(&[
        taking_one("look_tree", node.clone(), branching),
        taking_one(
            "look_loop",
            node.clone(),
            json!({"node": {"allOf": [node]}}),
        ),
        taking_one("look_text", json!({"pattern": "^(a+)+$"}), json!({})),
    ]);
    let mut agent = gate.requester();
    let nested = |depth| json!({"value": (0..depth).fold(json!(1), |inner, _| json!([inner]))});
    assert_eq!(
        call(&mut agent, "db.look_tree", nested(3)).state,
        State::Executed
    );
    refused(
        agent.create("db.look_tree", nested(15)),
        InvalidArguments,
        "too long to check",
    );
    refused(
        agent.create("db.look_loop", nested(0)),
        InvalidArguments,
        "too long to check",
    );
    let backtracking = json!({"value": format!("{}!", "a".repeat(5000))});
    refused(
        agent.create("db.look_text", backtracking),
        InvalidArguments,
        "does not match",
    );
}
