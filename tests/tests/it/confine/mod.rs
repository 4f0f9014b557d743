//! Tests `airlock-trusted confine`, with a shell in the harness's place.

mod boundary;
mod everyday_work;
mod logins;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use airlock_tests::Gate;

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
