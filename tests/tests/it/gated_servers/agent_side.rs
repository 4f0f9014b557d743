//! What the agent and the reviewer see of a server's tool.

use airlock_tests::{Gate, Generation, Mcp, Process, Receiver, run};
use serde_json::{Value, json};

use super::{Scripted, listed_tools, serving, serving_tools, tool, tool_taking};
use crate::notifications::posting;
use crate::released::released;

fn schema() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"row": {"type": "object", "properties": {"id": {"type": "integer"}}}},
        "properties": {
            "sql": {"type": "string"},
            "rows": {"type": "array", "items": {"$ref": "#/$defs/row"}},
            "ids": {"anyOf": [{"type": "array", "items": {"type": "number"}}, {"type": "null"}]},
            "reason": {"type": "string"},
            "wait_seconds": {"type": "boolean"},
        },
        "required": ["sql"],
    })
}

fn with_schema() -> (Gate, Scripted) {
    serving_tools(&[tool_taking("change", schema()), tool("look")])
}

fn rich_result() -> Value {
    json!({
        "content": [
            {"type": "text", "text": "two\nlines", "annotations": {"audience": ["user"], "priority": 0.7}},
            {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"},
            {"type": "resource_link", "uri": "db://rows/1", "name": "row", "mimeType": "text/csv"},
            {"type": "resource", "resource": {"uri": "db://rows/2", "text": "1,Ann"}},
        ],
        "structuredContent": {"rows": [{"share": 0.125, "name": null}]},
    })
}

/// Arguments that make the scripted server give this result.
fn giving(result: &Value) -> Value {
    json!({"do": "answer", "text": result.to_string()})
}

fn call_for_blocks(mcp: &mut Mcp, tool: &str, arguments: Value) -> Value {
    let call = mcp.begin(tool, arguments);
    mcp.result(call)
}

/// The scripted server answers with the arguments that it got.
fn received(request: &Value) -> Value {
    serde_json::from_str(request["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_schema_is_listed_whole_and_airlocks_options_step_aside() {
    let (gate, _server) = with_schema();
    let mut listed = listed_tools(&gate).remove(0)["inputSchema"].take();
    let properties = listed["properties"].as_object_mut().unwrap();
    for option in [
        "airlock_reason",
        "airlock_wait_seconds",
        "idempotency_key",
        "ttl_seconds",
    ] {
        properties.remove(option).unwrap();
    }
    assert_eq!(
        listed["required"].as_array_mut().unwrap().pop().unwrap(),
        "airlock_reason"
    );
    assert_eq!(listed, schema());
    gate.airlock(&["actions", "db.change"])
        .success()
        .says("list of number or null")
        .says("wait_seconds");
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_tools_own_reason_reaches_it_from_a_call_a_batch_and_the_command_line() {
    let (gate, _server) = with_schema();
    let mut mcp = gate.mcp(Generation::Handshake);
    let approve = |mcp: &mut Mcp, asked: &Value| {
        gate.approve(asked["id"].as_str().unwrap()).success();
        mcp.call("get_request", json!({"id": asked["id"]})).unwrap()
    };

    let own = json!({"sql": " 1 ", "reason": "", "wait_seconds": true, "ids": null});
    let mut arguments = own.clone();
    arguments["airlock_reason"] = "For the reviewer.".into();
    let asked = mcp.call("db_change", arguments).unwrap();
    assert_eq!(
        gate.show(asked["id"].as_str().unwrap())["reason"],
        "For the reviewer."
    );
    assert_eq!(received(&approve(&mut mcp, &asked)), own);

    assert!(
        mcp.tools()
            .iter()
            .any(|tool| tool["name"] == "request_batch")
    );
    let own = [json!({"sql": "2"}), json!({"sql": "3", "reason": ""})];
    let steps = own
        .clone()
        .map(|arguments| json!({"action": "db_change", "arguments": arguments}));
    let batch = json!({"steps": steps, "reason": "For the reviewer."});
    let asked = mcp.call("request_batch", batch).unwrap();
    let ended = approve(&mut mcp, &asked);
    assert_eq!([0, 1].map(|step| received(&ended["requests"][step])), own);

    let pairs = [
        "sql=4",
        "reason=true",
        "ids=1.5",
        r#"rows={"id": 1}"#,
        r#"rows={"id": 2}"#,
    ];
    let command = [
        "request",
        "db.change",
        "--json",
        "--reason",
        "For the reviewer.",
    ];
    let asked = gate
        .airlock(&[&command[..], &pairs].concat())
        .success()
        .json();
    assert_eq!(
        received(&approve(&mut mcp, &asked)),
        json!({"sql": "4", "reason": "true", "ids": [1.5], "rows": [{"id": 1}, {"id": 2}]})
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn every_kind_of_content_reaches_the_agent_as_sent_at_once_or_later() {
    let (gate, _server) = serving("");
    let sent = rich_result();
    let assert_as_sent = |result: Value| {
        assert_eq!(result["structuredContent"]["result"], sent);
        let blocks = result["content"].as_array().unwrap();
        assert_eq!(json!(blocks[1..]), sent["content"]);
        let first = blocks[0]["text"].as_str().unwrap();
        assert!(first.contains("executed") && !first.contains("iVBOR"));
    };
    for generation in Generation::BOTH {
        assert_as_sent(call_for_blocks(
            &mut gate.mcp(generation),
            "db_look",
            giving(&sent),
        ));
    }

    let mut arguments = giving(&sent);
    arguments["reason"] = "It is needed.".into();
    let id = gate
        .requester()
        .create("db.change", arguments)
        .unwrap()
        .id
        .to_string();
    let waiting = Process::spawn(gate.command("airlock").args(["wait", &id, "--json"]));
    waiting.wait_for_stderr("the wait to begin", |text| text.find("waiting"));
    gate.approve(&id).success();

    assert_eq!(waiting.finish().success().json()["result"], sent);
    let mut mcp = gate.mcp(Generation::Handshake);
    assert_as_sent(call_for_blocks(&mut mcp, "get_request", json!({"id": id})));
    gate.airlock(&["wait", &id])
        .success()
        .says("  lines\n")
        .says("(image: shown only with --json")
        .says("db://rows/1");

    let step = json!({"action": "db_look", "arguments": giving(&sent)});
    let batch = json!({"steps": [step, step], "reason": "Twice."});
    let result = call_for_blocks(&mut mcp, "request_batch", batch);
    assert_eq!(result["content"][6]["text"], "The result of step 2:");
    assert_eq!(result["content"][8], sent["content"][1]);
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn a_review_shows_each_argument_once_and_sql_as_it_reads() {
    let (gate, _server) = with_schema();
    let arguments = json!({
        "sql": "UPDATE users\nSET name = \"Ann\"\u{202e}\nWHERE id = 1",
        "rows": [{"id": 1, "a.b": "flat", "a": {"b": "nested"}}, {"note": "one two three"}],
        "ids": [1, 2.5],
        "airlock_reason": "It is needed.",
    });
    let id = gate.requester().create("db.change", arguments).unwrap().id;
    let shown = gate.review(&["show", &id.to_string()]).success().stdout;
    let rows = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = [
        "Call change on the server db",
        "The agent will see the output.",
        "Server db, in a sandbox Tool change",
        "ids [1, 2.5]",
        r#"rows[1]."a.b" │ flat rows[1].id 1 rows[1].a.b │ nested rows[2].note │ one two three"#,
        r#"sql │ UPDATE users │ SET name = "Ann"\u{202e} │ WHERE id = 1"#,
        r#"Input {"arguments":‹content as JSON›,"name":"change"}"#,
    ];
    let places = expected.map(|text| rows.find(text).unwrap_or_else(|| panic!("{text}\n{shown}")));
    assert!(places.is_sorted(), "{shown}");
    // The summary has its start too.
    assert_eq!(rows.matches("UPDATE").count(), 2, "{shown}");
}

#[test]
#[ignore = "needs python3, bubblewrap and curl"]
fn a_summary_has_the_start_of_the_arguments_and_a_notification_has_none() {
    let (mut gate, _server) = with_schema();
    let receiver = Receiver::start();
    gate.config.notify = vec![posting(&receiver.origin, "")];
    gate.reload();

    let arguments = json!({
        "sql": format!("DROP\n\u{202e}{}", "x".repeat(500)),
        "ids": vec![1; 500],
        "reason": "its own",
        "rows": [],
        "airlock_reason": "It is needed.",
    });
    let request = gate.requester().create("db.change", arguments).unwrap();
    let expected = format!(
        r#"Call change on the server db: sql="DROP\n\u{{202e}}{}"…, ids=[{}1…, reason="its own", and 1 more"#,
        "x".repeat(54),
        "1,".repeat(29)
    );
    assert_eq!(request.summary, expected);
    let event = receiver.next().json().to_string();
    assert!(
        event.contains("Call change on the server db") && !event.contains("DROP"),
        "{event}"
    );
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn the_command_line_prints_the_answer_of_a_read_and_of_each_step() {
    let (gate, _server) = serving("");
    gate.airlock(&["request", "db.look", "do=reverse", "text=owt"])
        .success()
        .says("result.content  two\n");
    let step = |text| json!({"action": "db.look", "arguments": {"do": "reverse", "text": text}});
    let steps = gate.file("steps.json", json!([step("eno"), step("owt")]).to_string());
    for flags in [&[][..], &["--wait"]] {
        gate.airlock(&[&["batch", &steps, "--reason", "Twice."], flags].concat())
            .success()
            .says("step 1\nresult.content  one\n\nstep 2\nresult.content  two\n");
    }
}

#[test]
#[ignore = "needs python3 and bubblewrap"]
fn an_unused_option_is_left_out_unless_the_schema_takes_that_value() {
    let properties = json!({
        "id": {"type": "integer"},
        "limit": {"type": "integer"},
        "order": {"$ref": "#/$defs/order"},
        "page": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
        "owner": {"type": ["integer", "null"]},
        "title": {"type": "string"},
    });
    let schema =
        json!({"properties": properties, "required": ["id"], "$defs": {"order": {"enum": ["up"]}}});
    let (gate, _server) = serving_tools(&[tool_taking("look", schema)]);
    let mut mcp = gate.mcp(Generation::Handshake);
    let sent =
        json!({"id": 1, "limit": null, "order": "", "page": null, "owner": null, "title": ""});
    assert_eq!(
        received(&mcp.call("db_look", sent).unwrap()),
        json!({"id": 1, "owner": null, "title": ""})
    );
    assert!(mcp.call("db_look", json!({"id": null})).is_err());
}

#[test]
#[ignore = "needs python3, bubblewrap and the released binaries that .ci/run builds"]
fn the_released_programs_list_and_call_a_servers_tools() {
    let (gate, _server) = with_schema();
    let mut mcp = Mcp::start(&mut released(&gate, "airlock-mcp"), Generation::Handshake);
    let listed = mcp
        .tools()
        .into_iter()
        .find(|tool| tool["name"] == "db_change");
    assert_eq!(listed.unwrap()["inputSchema"]["$defs"], schema()["$defs"]);

    let read = mcp.call("db_look", giving(&rich_result())).unwrap();
    assert_eq!(read["result"], rich_result());
    // This result has more values than a frame may hold.
    let huge = json!({"content": [], "structuredContent": {"rows": vec![0; 70_000]}});
    let cut = mcp.call("db_look", giving(&huge)).unwrap();
    assert_eq!(cut["result"]["truncated"], true);
    let failed = mcp.call("db_look", json!({"do": "fail"})).unwrap();
    assert_eq!(failed["state"], "closed");

    let export = gate.file("ledger.jsonl", gate.export());
    let mut audit = released(&gate, "airlock");
    run(audit.args(["audit", &export, "--key"]).arg(gate.key_file())).success();
}
