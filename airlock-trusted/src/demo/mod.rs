//! `demo`: one real request, from the agent's call to the audit, in a folder that is thrown away.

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
    let (mcp, airlock) = (sibling("airlock-mcp")?, sibling("airlock")?);
    // Nothing exists yet, so Ctrl-C here leaves nothing behind.
    say(WELCOME)?;
    if io::stdin().lock().skip_until(b'\n')? == 0 {
        return Ok(());
    }

    let scratch = tempfile::Builder::new().prefix("airlock-demo-").tempdir()?;
    let (home, workspace) = (
        Home::new(scratch.path().join("home")),
        scratch.path().join("project"),
    );
    let passphrase = furnish(&home, &workspace)?;
    let daemon = Running::start(&home, Sockets::All(serve_page))?;
    let login = LoginOptions {
        home,
        elsewhere: None,
        reviewer: None,
        passphrase_file: None,
    };
    let (client, credentials) = login.connect_with(passphrase, View::Console)?;

    let mut agent = Agent::start(&mcp, &login.home)?;
    let reason = "These builds are stale, and the disk is filling up.";
    let asked = agent.call(
        "fs_delete",
        json!({"path": FOLDER, "recursive": true, "reason": reason, "wait_seconds": 0}),
    )?;
    let id = asked["id"].as_str().unwrap_or_default();
    review(&airlock, &login.home, id, client, credentials)?;
    tell_outcome(&last_word(&mut agent, id)?, &workspace)?;
    drop((agent, daemon));

    audit::show(&airlock, &login.home, scratch.path())?;
    scratch.close()?;
    say("\nThe scratch folder is removed. To set up your own, run `airlock-trusted`.")
}

fn sibling(name: &str) -> Result<PathBuf> {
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

/// Makes something to delete and a home whose agent may ask for that alone. Gives the reviewer's passphrase.
fn furnish(home: &Home, workspace: &Path) -> Result<Passphrase> {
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

/// Opens the console until the request is final, which `airlock wait` tells by ending.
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
    let said = waiting.stdout.take();
    let until = Box::new(move || drop(said.map(io::read_to_string)));
    let (socket, home) = (home.reviewer_socket(), home.root().to_owned());
    let closed = console::run(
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
    Ok(closed?)
}

/// A request that nobody decided is withdrawn, so that its story has an end.
fn last_word(agent: &mut Agent, id: &str) -> Result<Value> {
    if agent.call("get_request", json!({"id": id, "wait_seconds": 0}))?["state"] == "pending" {
        say("\nYou left without deciding, so the agent withdrew its request.")?;
        agent.call("cancel_request", json!({"id": id}))?;
    }
    agent.call("get_request", json!({"id": id}))
}

fn tell_outcome(request: &Value, workspace: &Path) -> Result {
    let fate = if workspace.join(FOLDER).exists() {
        "still there"
    } else {
        "gone"
    };
    say(format!(
        "\nThe folder {FOLDER} is {fate}. The agent was told:"
    ))?;
    for (name, value) in ["state", "result", "note", "next"]
        .iter()
        .filter_map(|name| Some((name, request.get(name)?)))
    {
        say(format!(
            "  {name:<7} {}",
            safe(
                &value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            )
        ))?;
    }
    Ok(())
}
