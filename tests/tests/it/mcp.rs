//! Tests `airlock-mcp` as a harness sees it.

use std::fs::{self, File};
use std::io::Write;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use airlock_proto::limits::FRAME_BYTES;
use airlock_proto::message::Ask;
use airlock_proto::request::{RequestId, State};
use airlock_tests::{Gate, Generation, Mcp, Signal, collaborator};
use rustix::fs::{OFlags, fcntl_getfl};
use serde_json::{Value, json};

const ADD: &str = "github_add_collaborator";
const OBSERVING: [&str; 5] = [
    "get_status",
    "get_request",
    "list_requests",
    "cancel_request",
    "verify_request",
];

fn names(tools: &[Value]) -> Vec<&str> {
    tools
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

fn with(mut arguments: Value, name: &str, value: Value) -> Value {
    arguments[name] = value;
    arguments
}

fn message(error: &Value) -> &str {
    error["message"].as_str().unwrap()
}

/// Asks with the longest wait, and returns once the request is stored and the call is waiting.
fn begin_waiting(gate: &Gate, mcp: &mut Mcp) -> (u64, RequestId) {
    let mut observer = gate.requester();
    observer.call(Ask::Watch).unwrap();
    let call = mcp.begin(ADD, with(collaborator("bob"), "wait_seconds", json!(50)));
    observer.receive().unwrap();
    let listed = mcp.call("list_requests", json!({})).unwrap();
    (
        call,
        listed["requests"][0]["id"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap(),
    )
}

fn subscribe(mcp: &mut Mcp, generation: Generation) {
    if generation == Generation::Stateless {
        mcp.send(
            "subscriptions/listen",
            json!({"notifications": {"toolsListChanged": true}}),
        );
        mcp.message("the subscription", |message| {
            message["method"] == "notifications/subscriptions/acknowledged"
        });
    }
}

fn await_list_changed(mcp: &Mcp) {
    mcp.message("word of changed tools", |message| {
        message["method"] == "notifications/tools/list_changed"
    });
}

#[test]
fn a_waiting_call_ends_with_executed_once_a_reviewer_approves() {
    for generation in Generation::BOTH {
        let gate = Gate::start();
        let mut mcp = gate.mcp(generation);
        assert!(
            mcp.greeting.to_string().contains(r#""name":"airlock""#),
            "{}",
            mcp.greeting
        );
        let (call, id) = begin_waiting(&gate, &mut mcp);
        assert!(gate.gh.writes().is_empty());

        gate.reviewer().execute(id);

        let result = mcp.result(call);
        assert_eq!(result["structuredContent"]["state"], "executed");
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(text, result["structuredContent"]);
        assert_eq!(gate.gh.writes().len(), 1);
    }
}

#[test]
fn a_denial_is_a_normal_result_with_the_note() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let id = gate.requester().ask_to_add("bob");
    let call = mcp.begin("get_request", json!({"id": id}));
    gate.reviewer().deny(id, "Not this week.");

    let result = mcp.result(call);
    assert_eq!(result["isError"], false);
    assert_eq!(result["structuredContent"]["state"], "denied");
    assert_eq!(result["structuredContent"]["note"], "Not this week.");
}

#[test]
fn tools_are_flat_small_and_truthfully_annotated() {
    let gate = Gate::start();
    let tools = gate.mcp(Generation::Stateless).tools();
    for name in [ADD, "github_remove_collaborator"].iter().chain(&OBSERVING) {
        assert!(names(&tools).contains(name), "{name}");
    }
    for tool in &tools {
        let name = tool["name"].as_str().unwrap();
        let schema = &tool["inputSchema"];
        assert!(
            name.len() <= 40
                && name
                    .bytes()
                    .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_')),
            "{name}"
        );
        let reads = [
            "get_status",
            "get_request",
            "list_requests",
            "verify_request",
        ]
        .contains(&name);
        assert_eq!(tool["annotations"]["readOnlyHint"], reads, "{name}");
        assert_eq!(schema["type"], "object");
        for property in schema["properties"].as_object().unwrap().values() {
            assert!(
                ["string", "integer", "boolean", "array"]
                    .contains(&property["type"].as_str().unwrap()),
                "{name}"
            );
        }
        for word in ["$ref", "$schema", "oneOf", "anyOf", "nullable", "uint64"] {
            assert!(!schema.to_string().contains(word), "{name} has {word}");
        }
    }
    let bytes = json!(tools).to_string().len();
    assert!(
        bytes < 1000 * tools.len(),
        "{bytes} bytes for {} tools",
        tools.len()
    );
}

#[test]
fn with_the_daemon_down_tools_list_a_call_says_what_to_do_and_the_next_one_reconnects() {
    let mut gate = Gate::start();
    let live = gate.mcp(Generation::Handshake).tools();
    gate.stop();

    let mut mcp = gate.mcp(Generation::Handshake);
    assert_eq!(mcp.tools(), live);
    assert!(names(&live).contains(&ADD));
    assert_eq!(mcp.call("get_status", json!({})).unwrap()["daemon"], "down");
    let error = mcp.call(ADD, collaborator("bob")).unwrap_err();
    assert_eq!(error["code"], "unavailable");
    assert!(
        message(&error).contains(gate.socket("default").to_str().unwrap()),
        "{error}"
    );
    assert!(message(&error).contains("airlock-trusted"), "{error}");

    gate.serve();
    assert_eq!(gate.requester().list(), []);
    assert_eq!(
        mcp.call(ADD, collaborator("bob")).unwrap()["state"],
        "pending"
    );
}

#[test]
fn tools_list_while_the_daemon_is_frozen() {
    let gate = Gate::start();
    gate.daemon().signal(Signal::STOP);
    assert!(names(&gate.mcp(Generation::Handshake).tools()).contains(&ADD));
}

#[test]
fn a_server_started_before_the_first_daemon_announces_the_actions_when_it_comes() {
    for generation in Generation::BOTH {
        let mut gate = Gate::empty();
        let mut mcp = gate.mcp(generation);
        subscribe(&mut mcp, generation);
        assert_eq!(names(&mcp.tools()), OBSERVING);

        gate.init();
        gate.serve();
        await_list_changed(&mcp);
        assert!(names(&mcp.tools()).contains(&ADD));
    }
}

#[test]
fn a_reload_that_takes_an_action_away_is_announced() {
    for generation in Generation::BOTH {
        let mut gate = Gate::start();
        let mut mcp = gate.mcp(generation);
        subscribe(&mut mcp, generation);
        assert!(names(&mcp.tools()).contains(&ADD));

        gate.config
            .agent("default", r#"actions = ["github.remove_collaborator"]"#);
        gate.reload();
        await_list_changed(&mcp);
        assert!(!names(&mcp.tools()).contains(&ADD));
        assert_eq!(
            mcp.call(ADD, collaborator("bob")).unwrap_err()["code"],
            "not_permitted"
        );
    }
}

#[test]
fn the_same_call_after_a_restart_of_the_server_is_the_same_request() {
    let gate = Gate::start();
    let ask = |generation| {
        let mut mcp = gate.mcp(generation);
        let request = mcp.call(ADD, collaborator("bob")).unwrap();
        mcp.finish().success();
        request["id"].clone()
    };
    assert_eq!(ask(Generation::Handshake), ask(Generation::Stateless));
    assert_eq!(gate.requester().list().len(), 1);
}

#[test]
fn losing_the_daemon_during_a_wait_gives_the_request_and_no_error() {
    let mut gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let (call, id) = begin_waiting(&gate, &mut mcp);
    gate.kill();

    let result = mcp.result(call);
    assert_eq!(result["isError"], false);
    assert_eq!(result["structuredContent"]["id"], json!(id));
    assert!(
        result["structuredContent"]["next"]
            .as_str()
            .unwrap()
            .contains("last state seen"),
        "{result}"
    );

    gate.serve();
    assert_eq!(
        mcp.call("get_request", json!({"id": id, "wait_seconds": 0}))
            .unwrap()["state"],
        "pending"
    );
    assert_eq!(gate.requester().list().len(), 1);
}

#[test]
fn closing_the_input_ends_a_wait_and_the_server_but_not_the_request() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Stateless);
    subscribe(&mut mcp, Generation::Stateless);
    let (call, id) = begin_waiting(&gate, &mut mcp);

    let output = mcp.finish().success();
    let mut messages = output
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let last_word = messages.find(|message| message["id"] == call).unwrap();
    assert_eq!(last_word["result"]["structuredContent"]["state"], "pending");
    assert_eq!(gate.requester().get(id).state, State::Pending);
}

#[test]
fn a_cancelled_call_is_not_answered_and_its_request_stays() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let (call, id) = begin_waiting(&gate, &mut mcp);
    mcp.notify("notifications/cancelled", json!({"requestId": call}));

    assert_eq!(
        mcp.call("get_request", json!({"id": id, "wait_seconds": 0}))
            .unwrap()["state"],
        "pending"
    );
    assert_eq!(
        mcp.call("cancel_request", json!({"id": id})).unwrap()["state"],
        "cancelled"
    );
    let output = mcp.finish().success();
    assert!(
        output
            .stdout
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["id"] != call)
    );
}

#[test]
fn an_extra_argument_or_an_unknown_tool_makes_no_request() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let error = mcp
        .call(ADD, with(collaborator("bob"), "approved", json!(true)))
        .unwrap_err();
    assert_eq!(error["code"], "invalid_arguments");
    assert!(message(&error).contains("approved"), "{error}");
    assert!(
        message(&mcp.call("approve_request", json!({})).unwrap_err()).contains("approve_request")
    );
    assert_eq!(gate.requester().list(), []);
}

#[test]
fn an_observing_tool_names_every_problem_at_once() {
    let mut mcp = Gate::empty().mcp(Generation::Handshake);
    let error = mcp
        .call(
            "get_request",
            json!({"id": "42", "wait_seconds": 51, "approved": true}),
        )
        .unwrap_err();
    assert_eq!(error["code"], "invalid_arguments");
    for problem in ["\"42\" is not a request id", "from 0 to 50", "\"approved\""] {
        assert!(message(&error).contains(problem), "{error}");
    }
    assert!(
        message(&mcp.call("cancel_request", json!({})).unwrap_err()).contains("id is required")
    );
    assert_eq!(
        mcp.call("get_status", json!({"all": true})).unwrap_err()["code"],
        "invalid_arguments"
    );
}

#[test]
fn loosely_typed_arguments_are_read_as_meant() {
    let gate = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let first = mcp.call(ADD, collaborator("bob")).unwrap();
    let loose = json!({
        "repo": "acme/app", "user": "bob", "reason": "Again.",
        "permission": "", "idempotency_key": null, "ttl_seconds": "30", "wait_seconds": "0",
    });
    assert_eq!(mcp.call(ADD, loose).unwrap()["digest"], first["digest"]);
    let second = mcp.call(ADD, collaborator("carol")).unwrap();

    let page = mcp
        .call(
            "list_requests",
            json!({"state": " Pending", "limit": "1", "cursor": ""}),
        )
        .unwrap();
    assert_eq!(page["requests"], json!([second]));
    let page = mcp
        .call(
            "list_requests",
            json!({"state": null, "cursor": page["next_cursor"]}),
        )
        .unwrap();
    assert_eq!(page, json!({"requests": [first], "next_cursor": null}));

    let status = mcp.call("get_status", Value::Null).unwrap();
    assert_eq!(
        (&status["daemon"], &status["agent"], &status["pending"]),
        (&json!("up"), &json!("default"), &json!(2))
    );
    assert_eq!(
        mcp.call("get_status", json!({})).unwrap()["session_id"],
        status["session_id"]
    );
}

#[test]
fn no_state_is_reported_without_a_receipt_that_the_key_proves() {
    let gate = Gate::start();
    let other = Gate::start();
    let mut mcp = gate.mcp(Generation::Handshake);
    let id = gate.requester().ask_to_add("bob");
    let key = fs::read(gate.key_file()).unwrap();

    fs::remove_file(gate.key_file()).unwrap();
    assert!(message(&mcp.call(ADD, collaborator("carol")).unwrap_err()).contains("key.pub"));

    fs::copy(other.key_file(), gate.key_file()).unwrap();
    for (tool, arguments) in [
        ("get_request", json!({"id": id})),
        ("list_requests", json!({})),
        (ADD, collaborator("bob")),
    ] {
        let error = mcp.call(tool, arguments).unwrap_err();
        assert_eq!(error["code"], "unavailable");
        assert!(message(&error).contains("another key"), "{error}");
    }

    fs::write(gate.key_file(), key).unwrap();
    assert_eq!(
        mcp.call("list_requests", json!({})).unwrap()["requests"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

/// Node gives its children a socket, and a person may try the server with a file.
#[test]
fn the_input_may_be_a_socket_or_a_file_and_is_left_in_blocking_mode() {
    let gate = Gate::start();
    let client = json!({"name": "test", "version": "1"});
    let greeting =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "ping"}),
    ]
    .map(|message| format!("{message}\n"))
    .concat();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(lines.as_bytes()).unwrap();
    ours.shutdown(Shutdown::Write).unwrap();
    let file = File::open(gate.file("calls", lines)).unwrap();

    for input in [OwnedFd::from(theirs), OwnedFd::from(file)] {
        let mut server = gate.command("airlock-mcp");
        let output = server.stdin(input.try_clone().unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let answered: Vec<Value> = answers.map(|answer| answer.unwrap()["id"].take()).collect();
        assert_eq!(answered, [1, 2]);
        assert!(!fcntl_getfl(&input).unwrap().contains(OFlags::NONBLOCK));
    }
}

#[test]
fn stray_lines_and_windows_line_ends_do_not_end_the_server() {
    let mut mcp = Gate::empty().mcp(Generation::Stateless);
    mcp.process
        .write(b"not json\n\xff\xfe\n\r\n[]\n{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}\n");
    mcp.process
        .write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":100,\"method\":\"ping\"}\r\n");
    mcp.message("a parse error", |message| {
        message["error"]["code"] == -32700
    });
    mcp.message("an invalid request", |message| {
        message["error"]["code"] == -32600
    });
    mcp.result(100);
    assert_eq!(names(&mcp.tools()), OBSERVING);
}

#[test]
fn a_line_past_a_limit_is_refused_under_its_own_id() {
    let mut mcp = Gate::empty().mcp(Generation::Handshake);
    let ping = |id: u64, bytes: usize| {
        let line = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#);
        format!("{{{}{}\n", " ".repeat(bytes - line.len()), &line[1..])
    };
    mcp.process.write(ping(100, FRAME_BYTES));
    mcp.result(100);
    mcp.process.write(ping(101, FRAME_BYTES + 1));
    mcp.process.write(ping(102, FRAME_BYTES + 100_000));
    let id_first = mcp.begin(ADD, json!({"reason": "x".repeat(FRAME_BYTES)}));
    for id in [101, 102, id_first] {
        assert!(message(&mcp.response(id)["error"]).contains("8 MiB"));
    }

    let deep = mcp.begin(
        ADD,
        (0..32).fold(json!(1), |inner, _| json!({ "a": inner })),
    );
    assert!(message(&mcp.response(deep)["error"]).contains("limit of 32"));
    assert_eq!(names(&mcp.tools()), OBSERVING);
}

#[test]
fn verbose_logs_go_to_standard_error_and_hold_no_arguments() {
    let gate = Gate::start();
    let mut mcp = Mcp::start(
        gate.command("airlock")
            .arg("mcp")
            .env("AIRLOCK_LOG", "trace"),
        Generation::Handshake,
    );
    mcp.call(
        ADD,
        with(collaborator("bob"), "reason", json!("a private matter")),
    )
    .unwrap();

    let output = mcp.finish().success();
    assert!(
        output.stderr.contains(ADD) && !output.stderr.contains("private matter"),
        "{}",
        output.stderr
    );
    assert!(
        output
            .stdout
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["jsonrpc"] == "2.0")
    );
}
