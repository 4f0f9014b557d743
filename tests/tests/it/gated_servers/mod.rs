//! Tests other MCP servers behind the gate, with a scripted one that can misbehave.

mod agent_side;
mod boundary;
mod faults;
mod lifecycle;
mod paths;
mod pins;
mod requests;
mod schemas;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use airlock_proto::message::Ask;
use airlock_proto::request::{RequestId, RequestView, State};
use airlock_tests::{DEADLINE, Gate, Output, Requester};
use serde_json::{Value, json};

const SCRIPT: &str = include_str!("../../../python/scripted_server.py");
const SECRET: &str = "s3cret-of-the-server";

/// The scripted server's folder, and what its processes report: `started`, `hanging` and `gone`.
struct Scripted {
    folder: PathBuf,
    events: Receiver<String>,
}

impl Scripted {
    /// Configures it with the tools `look`, which is read-only, and `change`.
    fn add(gate: &mut Gate, name: &str, lines: &str) -> Self {
        let folder = gate.folder().join(format!("{name}-state"));
        fs::create_dir(&folder).unwrap();
        let script = gate.file("server.py", SCRIPT);
        let token = gate.file(&format!("{name}-token"), SECRET);
        let command = json!(["/usr/bin/python3", script, folder]);
        let mut table = format!(
            "command = {command}\nenv_files.TOKEN = '{token}'\nread_only = ['look*']\n{lines}"
        );
        if !lines.contains("sandbox = false") {
            table += &format!("\nwrite = {}", json!([folder]));
        }
        gate.config.line(&format!("servers.{name}"), &table);

        let listener = UnixListener::bind(folder.join("events.sock")).unwrap();
        let (report, events) = mpsc::channel();
        thread::spawn(move || {
            for life in listener.incoming() {
                let said = BufReader::new(life.unwrap()).lines().map_while(Result::ok);
                for event in ["started".to_owned()]
                    .into_iter()
                    .chain(said)
                    .chain(["gone".to_owned()])
                {
                    let _ = report.send(event);
                }
            }
        });
        let server = Self { folder, events };
        server.offer(&[tool("look"), tool("change")]);
        server
    }

    fn offer(&self, tools: &[Value]) {
        fs::write(self.folder.join("tools.json"), json!(tools).to_string()).unwrap();
    }

    fn at_start(&self, how: &str) {
        fs::write(self.folder.join("start"), how).unwrap();
    }

    fn calls(&self) -> usize {
        let calls = fs::read_to_string(self.folder.join("calls"));
        calls.unwrap_or_default().lines().count()
    }

    #[track_caller]
    fn expect(&self, events: &[&str]) {
        for event in events {
            assert_eq!(self.events.recv_timeout(DEADLINE).as_deref(), Ok(*event));
        }
    }

    #[track_caller]
    fn expect_nothing(&self) {
        assert_eq!(self.events.try_recv().ok(), None);
    }

    #[track_caller]
    fn trust(&self, gate: &Gate, name: &str) {
        try_to_trust(gate, name).success();
        self.expect(&["started", "gone"]);
    }
}

/// Adds these to the command of `db` in `config.toml`, where its folder is the last argument.
fn add_arguments(gate: &Gate, arguments: &[&str]) {
    let added: String = arguments
        .iter()
        .map(|argument| format!(", {}", json!(argument)))
        .collect();
    let before = gate.read_config();
    let after = before.replacen("db-state\"]", &format!("db-state\"{added}]"), 1);
    assert_ne!(after, before);
    gate.file(".airlock/config.toml", after);
}

fn try_to_trust(gate: &Gate, name: &str) -> Output {
    gate.trusted(&["server", "trust", name, "--yes"])
}

fn tool(name: &str) -> Value {
    let properties = json!({"do": {"type": "string"}, "text": {"type": "string"}});
    tool_taking(name, json!({"properties": properties}))
}

fn tool_taking(name: &str, mut schema: Value) -> Value {
    schema["type"] = "object".into();
    json!({"name": name, "description": "Does as it is told.", "inputSchema": schema})
}

/// A home with the server `db`, which is not trusted yet, and no daemon.
fn untrusted(lines: &str) -> (Gate, Scripted) {
    let mut gate = Gate::empty();
    gate.config.agent("default", "actions = ['db.*']");
    let server = Scripted::add(&mut gate, "db", lines);
    gate.init();
    (gate, server)
}

fn serving(lines: &str) -> (Gate, Scripted) {
    let (mut gate, server) = untrusted(lines);
    server.trust(&gate, "db");
    gate.serve();
    (gate, server)
}

fn serving_tools(tools: &[Value]) -> (Gate, Scripted) {
    let (mut gate, server) = untrusted("");
    server.offer(tools);
    server.trust(&gate, "db");
    gate.serve();
    (gate, server)
}

/// Calls a tool that runs unasked, and waits until its attempt has ended.
#[track_caller]
fn call(agent: &mut Requester, action: &str, arguments: Value) -> RequestView {
    let request = agent.create(action, arguments).unwrap();
    if request.state.is_final() {
        return agent.get(request.id);
    }
    agent
        .request(Ask::Get {
            id: request.id,
            wait_seconds: 50,
        })
        .unwrap()
}

#[track_caller]
fn look(agent: &mut Requester, how: &str, text: &str) -> String {
    let request = call(agent, "db.look", json!({"do": how, "text": text}));
    assert_eq!(request.state, State::Executed, "{request:?}");
    text_of(&request)
}

#[track_caller]
fn text_of(request: &RequestView) -> String {
    let result = request.result.as_ref().expect("a result");
    result["content"][0]["text"].as_str().unwrap().to_owned()
}

#[track_caller]
fn ask_to_change(agent: &mut Requester, how: &str) -> RequestId {
    let request = agent
        .create("db.change", json!({"do": how, "reason": "it is needed"}))
        .unwrap();
    assert_eq!(request.state, State::Pending);
    request.id
}

fn retry(gate: &Gate, id: RequestId) -> Output {
    let shown = gate.show(id);
    gate.review(&[
        "retry",
        &id.to_string(),
        "--plan",
        shown["plan_digest"].as_str().unwrap(),
    ])
}

fn listed_tools(gate: &Gate) -> Vec<Value> {
    let mut tools = gate.mcp(airlock_tests::Generation::Handshake).tools();
    tools.retain(|tool| tool["name"].as_str().unwrap().starts_with("db_"));
    tools
}

fn listed_names(gate: &Gate) -> Value {
    listed_tools(gate)
        .iter()
        .map(|tool| tool["name"].clone())
        .collect()
}
