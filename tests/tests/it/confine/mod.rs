//! Tests `airlock-trusted confine`, with a shell in the harness's place.

mod agent_token;
mod boundary;
mod checkouts;
mod everyday_work;
mod git_settings;
mod job_control;
mod logins;
mod restricted_systems;
mod shared_user;
mod toolchains;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use airlock_tests::{Gate, run};

fn shell(gate: &Gate, script: &str) -> Command {
    let mut command = gate.confine();
    command.args(["--", "sh", "-c", script]);
    command
}

/// Writes an executable file in the scratch folder, creating the folders above it.
fn put(gate: &Gate, name: &str, content: &str) -> PathBuf {
    let path = gate.folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Runs a script as the owner would, in the home folder and not confined. Returns what it printed.
#[track_caller]
fn outside(gate: &Gate, script: &str) -> String {
    run(gate.program("sh").args(["-ec", script]))
        .success()
        .stdout
}

/// Starts a daemon whose owner has a name in git, and a repository with one commit in [`Gate::workspace`].
fn with_checkout() -> Gate {
    let gate = Gate::start();
    put(
        &gate,
        ".gitconfig",
        "[user]\nname = Ann\nemail = ann@example.org\n",
    );
    outside(
        &gate,
        "git init -q -b main workspace; cd workspace; echo one >file; git add file; git commit -qm first",
    );
    gate
}
