//! Plays the demo's agent, which calls tools on a real `airlock-mcp` as a harness would.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use airlock_daemon::home::Home;
use airlock_daemon::os;
use serde_json::{Value, json};

use super::Result;

const SERVER_EXITED: &str =
    "airlock-mcp ended early. Check that it comes from the same build as airlock-trusted.";

pub struct Agent {
    server: Child,
    requests: ChildStdin,
    responses: BufReader<ChildStdout>,
    last_id: u64,
}

impl Agent {
    pub fn start(mcp: &Path, home: &Home) -> Result<Self> {
        // With no environment, AIRLOCK_SOCKET can't lead it to the user's own daemon.
        let mut server = os::in_own_session(&mut Command::new(mcp))
            .env_clear()
            .arg("--home")
            .arg(home.root())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| {
                format!(
                    "{} could not be started: {error}. Check its permissions.",
                    mcp.display()
                )
            })?;
        let (requests, responses) = server
            .stdin
            .take()
            .zip(server.stdout.take())
            .ok_or(SERVER_EXITED)?;
        let mut agent = Self {
            server,
            requests,
            responses: BufReader::new(responses),
            last_id: 0,
        };
        let client = json!({"name": "airlock-demo", "version": env!("CARGO_PKG_VERSION")});
        agent.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )?;
        agent.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(agent)
    }

    /// Calls a tool and returns its structured result.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let content = &result["structuredContent"];
        match content["error"]["message"].as_str() {
            Some(refusal) => Err(format!("the demo's agent was refused: {refusal}").into()),
            None => Ok(content.clone()),
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )?;
        for line in (&mut self.responses).lines() {
            let message: Value = serde_json::from_str(&line?)?;
            if message["id"] == self.last_id {
                return message
                    .get("result")
                    .cloned()
                    .ok_or_else(|| format!("airlock-mcp said: {message}").into());
            }
        }
        Err(SERVER_EXITED.into())
    }

    fn send(&mut self, message: &Value) -> Result {
        Ok(self
            .requests
            .write_all(format!("{message}\n").as_bytes())
            .map_err(|_| SERVER_EXITED)?)
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
