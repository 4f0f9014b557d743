//! Serves an OpenAI-style model on loopback, whose every turn is played by the test's own code.

use std::collections::VecDeque;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use crate::github::http::Request;
use crate::watched::Watched;

pub struct ScriptedModel {
    pub base_url: String,
    turns: Watched<VecDeque<Turn>>,
    calls: usize,
}

/// A request for a completion, which waits for its answer.
#[derive(Debug)]
struct Turn {
    request: Value,
    stream: TcpStream,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base_url = format!("http://{}/v1", listener.local_addr().unwrap());
        let turns = Watched::<VecDeque<Turn>>::default();
        let queue = turns.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let queue = queue.clone();
                thread::spawn(move || serve(stream, &queue));
            }
        });
        Self {
            base_url,
            turns,
            calls: 0,
        }
    }

    /// Returns all that the harness sends for the next turn: `messages`, `tools` and so on.
    #[track_caller]
    pub fn prompt(&self) -> Value {
        self.turns.wait("the harness to ask the model", |turns| {
            Some(turns.front()?.request.clone())
        })
    }

    /// Calls a tool, and returns its result as the model gets it.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.begin_call(tool, arguments);
        self.result()
    }

    /// Calls a tool without waiting, so that the test can act meanwhile. The tool's name may omit
    /// the harness's prefix.
    #[track_caller]
    pub fn begin_call(&mut self, tool: &str, arguments: Value) {
        let turn = self.next_turn();
        let offered = turn.request["tools"].as_array().unwrap().iter();
        let names: Vec<&str> = offered
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect();
        let exact = names.iter().find(|name| **name == tool);
        let name = exact.or_else(|| {
            names
                .iter()
                .find(|name| name.ends_with(&format!("_{tool}")))
        });
        let name = name.unwrap_or_else(|| panic!("{tool} is not among {names:?}"));
        self.calls += 1;
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call =
            json!({"index": 0, "id": self.call_id(), "type": "function", "function": function});
        turn.answer(
            json!({"role": "assistant", "tool_calls": [call]}),
            "tool_calls",
        );
    }

    /// Waits for the result of the last call.
    #[track_caller]
    pub fn result(&self) -> String {
        let prompt = self.prompt();
        let mut messages = prompt["messages"].as_array().unwrap().iter();
        let result = messages.rfind(|message| message["tool_call_id"] == self.call_id());
        result.expect("the harness sent no result")["content"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Answers the user, which ends the loop.
    #[track_caller]
    pub fn say(&mut self, text: &str) {
        self.next_turn().say(text);
    }

    fn call_id(&self) -> String {
        format!("call_{}", self.calls)
    }

    #[track_caller]
    fn next_turn(&self) -> Turn {
        self.turns
            .wait("the harness to ask the model", VecDeque::pop_front)
    }
}

fn serve(stream: TcpStream, turns: &Watched<VecDeque<Turn>>) {
    let Ok(request) = Request::read(&stream) else {
        return;
    };
    match request.route().as_str() {
        "GET /v1/models" => reply(
            &stream,
            200,
            "application/json",
            &json!({"data": [{"id": "mock"}]}).to_string(),
        ),
        "POST /v1/chat/completions" => {
            let request = request.json();
            let turn = Turn { request, stream };
            if turn.request["tools"].is_array() {
                turns.with(|turns| turns.push_back(turn));
            } else {
                // The harness is asking something outside the conversation, such as a title for it.
                turn.say("Nothing to add");
            }
        }
        _ => reply(&stream, 404, "application/json", "{}"),
    }
}

impl Turn {
    fn say(&self, text: &str) {
        self.answer(json!({"role": "assistant", "content": text}), "stop");
    }

    fn answer(&self, message: Value, finish_reason: &str) {
        let completion = |key: &str| {
            let choice = json!({"index": 0, key: message, "finish_reason": finish_reason});
            json!({"id": "scripted", "created": 0, "model": "mock", "choices": [choice]})
        };
        if self.request["stream"] == true {
            reply(
                &self.stream,
                200,
                "text/event-stream",
                &format!("data: {}\n\ndata: [DONE]\n\n", completion("delta")),
            );
        } else {
            reply(
                &self.stream,
                200,
                "application/json",
                &completion("message").to_string(),
            );
        }
    }
}

fn reply(mut stream: &TcpStream, status: u16, kind: &str, body: &str) {
    let head = format!(
        "Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close",
        body.len()
    );
    let _ =
        stream.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n\r\n{body}").as_bytes());
}
