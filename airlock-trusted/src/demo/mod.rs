//! Implements `demo`, which takes one real request from the agent's call to the audit in a temporary folder.

mod agent;
mod audit;

use std::fs;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use airlock_daemon::admin;
use airlock_daemon::admin::PassphraseHash;
use airlock_daemon::config::Name;
use airlock_daemon::home::{self, Home};
use airlock_daemon::server::{Running, Sockets};
use airlock_proto::reviewer::{Passphrase, View};
use airlock_proto::text::safe;
use airlock_review::client::{Client, Credentials};
use airlock_review::console;
use serde_json::{Value, json};
use zeroize::Zeroizing;

use self::agent::Agent;
use crate::cli::login::LoginOptions;
use crate::cli::start::require_terminal;
use crate::cli::{Result, say};
use crate::page_backend::serve_page;

const FOLDER: &str = "old-builds";
const FILES: [&str; 3] = ["app-1.0.tar", "app-1.1.tar", "build.log"];
const WELCOME: &str = "\
An agent is about to ask Airlock to delete a folder, and you decide.
It is all real, but in a scratch folder: no account, and none of your files.

  1. The console opens with the request. Read what would go.
  2. Press a to approve it, or d and Enter to deny it.
  3. The console closes, and you see what the agent was told and the audit.

Press Enter to begin.";

pub fn run() -> Result {
    require_terminal().map_err(|_| "the demo needs a terminal, since it opens the console.")?;
    let mcp = sibling_program("airlock-mcp")?;
    let airlock = sibling_program("airlock")?;
    // Nothing exists yet, so Ctrl-C here leaves nothing behind.
    say(WELCOME)?;
    if io::stdin().lock().skip_until(b'\n')? == 0 {
        return Ok(());
    }

    let scratch = tempfile::Builder::new().prefix("airlock-demo-").tempdir()?;
    let home = Home::new(scratch.path().join("home"));
    let workspace = scratch.path().join("project");
    let passphrase = set_up(&home, &workspace)?;
    let daemon = Running::start(&home, Sockets::All(serve_page))?;
    daemon.trust_agents_of_own_user();
    let login = LoginOptions {
        home,
        socket_override: None,
        reviewer: None,
        passphrase_file: None,
    };
    let (client, credentials) = login.connect_with(passphrase, View::Console)?;

    let mut agent = Agent::start(&mcp, &login.home)?;
    let reason = "These builds are stale, and the disk is filling up.";
    let request = agent.call(
        "fs_delete",
        json!({"path": FOLDER, "recursive": true, "reason": reason, "wait_seconds": 0}),
    )?;
    let id = request["id"].as_str().unwrap_or_default();
    review(&airlock, &login.home, id, client, credentials)?;
    print_outcome(&final_request(&mut agent, id)?, &workspace)?;
    drop(agent);
    drop(daemon);

    audit::show(&airlock, &login.home, scratch.path())?;
    scratch.close()?;
    say("\nThe scratch folder is removed. To set up your own, run `airlock-trusted`.")
}

fn sibling_program(name: &str) -> Result<PathBuf> {
    let path = std::env::current_exe()?.with_file_name(name);
    if path.is_file() {
        return Ok(path);
    }
    Err(format!(
        "the demo needs {}. Build or install all three of Airlock's programs together.",
        path.display()
    )
    .into())
}

/// Creates a folder to delete, and a home whose agent may only ask to delete. Returns the reviewer's passphrase.
fn set_up(home: &Home, workspace: &Path) -> Result<Passphrase> {
    fs::create_dir_all(workspace.join(FOLDER))?;
    for name in FILES {
        fs::write(
            workspace.join(FOLDER).join(name),
            "Made by Airlock's demo.\n".repeat(100),
        )?;
    }
    let workspace = toml::Value::from(
        workspace
            .to_str()
            .ok_or("TMPDIR is not UTF-8. Set it to another folder.")?,
    );
    let config = format!("[agents.default]\nactions = [\"fs.delete\"]\nworkspace = {workspace}\n");
    home::create_dir(home.root(), 0o700)?;
    home::write_file(&home.config(), config.as_bytes(), 0o600)?;
    let passphrase = Zeroizing::new(uuid::Uuid::new_v4().to_string());
    admin::init(
        home,
        Name::try_from("you".to_owned())?,
        PassphraseHash::new(&passphrase)?,
        None,
    )?;
    Ok(passphrase)
}

/// Keeps the console open until `airlock wait` exits, which means that the request is final.
fn review(
    airlock: &Path,
    home: &Home,
    id: &str,
    client: Client,
    credentials: Credentials,
) -> Result {
    let mut wait = Command::new(airlock);
    wait.env_clear()
        .args(["wait", id, "--home"])
        .arg(home.root())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut waiting = wait.spawn()?;
    let output = waiting.stdout.take();
    let until = Box::new(move || drop(output.map(io::read_to_string)));
    let socket = home.reviewer_socket();
    let home = home.root().to_owned();
    let result = console::run(
        client,
        console::Options {
            socket,
            credentials,
            home,
            owns_daemon: true,
            until: Some(until),
        },
    );
    waiting.kill()?;
    waiting.wait()?;
    Ok(result?)
}

/// Returns the request in its final state. If nobody decided it, the agent withdraws it first.
fn final_request(agent: &mut Agent, id: &str) -> Result<Value> {
    if agent.call("get_request", json!({"id": id, "wait_seconds": 0}))?["state"] == "pending" {
        say("\nYou left without deciding, so the agent withdrew its request.")?;
        agent.call("cancel_request", json!({"id": id}))?;
    }
    agent.call("get_request", json!({"id": id}))
}

fn print_outcome(request: &Value, workspace: &Path) -> Result {
    let status = if workspace.join(FOLDER).exists() {
        "still there"
    } else {
        "gone"
    };
    say(format!(
        "\nThe folder {FOLDER} is {status}. The agent was told:"
    ))?;
    for name in ["state", "result", "note", "next"] {
        let text = match request.get(name) {
            Some(Value::String(text)) => text.clone(),
            Some(value) => value.to_string(),
            None => continue,
        };
        say(format!("  {name:<7} {}", safe(&text)))?;
    }
    Ok(())
}
