//! Speaks MCP to a server on its standard input and output.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Output, Process};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// Protocol version 2025-11-25, which opens with `initialize`.
    Handshake,
    /// Protocol version 2026-07-28, which sends `_meta` with each request.
    Stateless,
}

impl Generation {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];
}

pub struct Mcp {
    pub process: Process,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    generation: Generation,
    last_id: u64,
}

impl Mcp {
    pub fn start(command: &mut Command, generation: Generation) -> Self {
        let mut mcp = Self {
            process: Process::spawn(command),
            greeting: Value::Null,
            generation,
            last_id: 0,
        };
        if generation == Generation::Handshake {
            let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info()});
            mcp.greeting = mcp.request("initialize", params);
            mcp.notify("notifications/initialized", json!({}));
        } else {
            mcp.greeting = mcp.request("server/discover", json!({}));
        }
        mcp
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if self.generation == Generation::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = client_info();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.process.write(format!("{request}\n"));
        self.last_id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.process.write(format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "method": method, "params": params})
        ));
    }

    /// Waits for the first matching message from the server, even one that came earlier. A line
    /// that isn't JSON fails the test.
    #[track_caller]
    pub fn message(&self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        self.process.wait_for_stdout(what, |stdout| {
            let lines = stdout
                .split_inclusive('\n')
                .filter(|line| line.ends_with('\n'));
            lines
                .map(|line| {
                    serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))
                })
                .find(&matches)
        })
    }

    /// Waits for the whole response, with its `result` or `error`.
    #[track_caller]
    pub fn response(&self, id: u64) -> Value {
        self.message("a response", |message| {
            message["id"] == id && message.get("method").is_none()
        })
    }

    #[track_caller]
    pub fn result(&self, id: u64) -> Value {
        let response = self.response(id);
        response
            .get("result")
            .unwrap_or_else(|| panic!("no result: {response}"))
            .clone()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.result(id)
    }

    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Calls a tool without waiting, and returns the id for [`Mcp::result`].
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Calls a tool and returns its structured content. If `isError` is set, it returns that
    /// content's `error`.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let id = self.begin(tool, arguments);
        let result = self.result(id);
        let content = &result["structuredContent"];
        if result["isError"] == true {
            Err(content["error"].clone())
        } else {
            Ok(content.clone())
        }
    }

    /// Closes the server's standard input and waits for it to exit.
    #[track_caller]
    pub fn finish(self) -> Output {
        self.process.finish()
    }
}

fn client_info() -> Value {
    json!({"name": "airlock-tests", "version": "1"})
}
