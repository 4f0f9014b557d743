//! Provides minimal clients, so that a benchmark times the other side and not the client.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use airlock_proto::reviewer::ShownPlan;
use airlock_tests::{Config, Gate};
use serde_json::{Value, json};

use crate::timing::timed;

pub fn raise_limits(config: &mut Config) {
    for limit in ["max_pending", "requests_per_minute", "stored_mib_per_day"] {
        config.limit(limit, 1_000_000);
    }
}

/// Runs a plan's `gh` as a person would, without Airlock.
pub fn run_bare(gate: &Gate, plan: &ShownPlan) {
    let mut gh = Command::new(&plan.executable)
        .args(&plan.argv)
        .env_clear()
        .env("HOME", gate.folder())
        .env("GH_CONFIG_DIR", &gate.config.gh_config_dir)
        .envs([("GH_NO_UPDATE_NOTIFIER", "1"), ("GH_TELEMETRY", "0")])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let input = plan.stdin.as_deref().unwrap_or_default();
    gh.stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    assert!(gh.wait().unwrap().success());
}

/// A running program that answers each line of input with a line of output.
pub struct Lines {
    pub child: Child,
    output: BufReader<ChildStdout>,
    pub reply: String,
    calls: u64,
}

impl Lines {
    /// Starts the program and waits for its answer to MCP's `initialize`.
    pub fn greet(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut lines = Self {
            child,
            output,
            reply: String::new(),
            calls: 0,
        };
        let client = json!({"name": "figures", "version": "1"});
        lines.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        lines
    }

    pub fn connect(command: &mut Command) -> Self {
        let mut lines = Self::greet(command);
        lines.write(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#.to_owned() + "\n");
        lines.request("tools/list", json!({}));
        lines
    }

    pub fn time_to_greet(command: &mut Command) -> Duration {
        let mut started = None;
        timed(|| started = Some(Self::greet(command)))
    }

    /// Calls a tool, whose answer must hold `expected`.
    pub fn call(&mut self, tool: &str, arguments: Value, expected: &str) -> Duration {
        let took = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(self.reply.contains(expected), "{}", self.reply);
        took
    }

    pub fn create(&mut self) -> Duration {
        let user = format!("user-{}-{}", self.child.id(), self.calls);
        let arguments = json!({"repo": "acme/app", "user": user, "reason": "They work on it.", "wait_seconds": 0});
        self.call("github_add_collaborator", arguments, r#""state":"pending""#)
    }

    pub fn read_file(&mut self) -> Duration {
        self.call(
            "fs_read_file",
            json!({"path": "note"}),
            r#""state":"executed""#,
        )
    }

    pub fn request(&mut self, method: &str, params: Value) -> Duration {
        self.calls += 1;
        let line = format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": self.calls, "method": method, "params": params})
        );
        self.reply.clear();
        timed(|| {
            self.write(line);
            assert!(
                self.output.read_line(&mut self.reply).unwrap() > 0,
                "no answer"
            );
        })
    }

    fn write(&mut self, line: String) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A SQLite database with one table and the same durability settings as the daemon's.
pub struct BareStore(rusqlite::Connection);

impl BareStore {
    pub fn new(folder: &Path) -> Self {
        let db = rusqlite::Connection::open(folder.join("bare.db")).unwrap();
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (row BLOB)",
        )
        .unwrap();
        Self(db)
    }

    /// Times the commit of one row that is as large as a receipt.
    pub fn commit(&self) -> Duration {
        let mut insert = self
            .0
            .prepare_cached("INSERT INTO rows VALUES (?)")
            .unwrap();
        timed(|| assert_eq!(insert.execute([[7_u8; 600]]).unwrap(), 1))
    }
}
