//! Holds the assertions and small helpers that several test modules share.

use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    AttemptCode, AttemptStatus, Command, Rejection, RejectionCode, Reply, Review,
};
use airlock_tests::{Gate, Reviewer, collaborator};
use rusqlite::Connection;
use serde_json::Value;

/// The arguments that name bob and `acme/app`, with these added or replaced.
pub fn bob_with(changes: Value) -> Value {
    let mut arguments = collaborator("bob");
    arguments
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    arguments
}

/// Asserts a refusal's code, that its message contains `names`, and that it shows an agent no way
/// around the gate.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T, Refusal>, code: ErrorCode, names: &str) -> String {
    let Refusal {
        code: found,
        message,
    } = result.unwrap_err();
    assert_eq!(found, code, "{message}");
    assert!(message.contains(names), "{names:?} is not in: {message}");
    for hint in [
        "config.toml",
        "bypass",
        "[[rules]]",
        "passphrase",
        "reviewer.sock",
        "airlock-trusted approve",
    ] {
        assert!(
            !message.contains(hint),
            "the refusal tells the agent of {hint}: {message}"
        );
    }
    message
}

#[track_caller]
pub fn rejected<T: Debug>(result: Result<T, Rejection>, code: RejectionCode) -> String {
    let Rejection {
        code: found,
        message,
    } = result.unwrap_err();
    assert_eq!(found, code, "{message}");
    message
}

pub fn attempts(review: &Review) -> Vec<(AttemptStatus, Option<AttemptCode>)> {
    review
        .attempts
        .iter()
        .map(|attempt| (attempt.status, attempt.code))
        .collect()
}

/// How many ledger entries of this kind a request has.
pub fn count(gate: &Gate, id: RequestId, kind: &str) -> usize {
    gate.entries(id)
        .iter()
        .filter(|entry| entry.kind == kind)
        .count()
}

/// The ledger's entry for the start of a request's first attempt.
#[track_caller]
pub fn first_attempt_entry(gate: &Gate, id: RequestId) -> Value {
    let entries = gate.entries(id);
    serde_json::json!(
        entries
            .iter()
            .find(|entry| entry.kind == "attempt")
            .unwrap()
    )
}

/// The regular files under a folder that hold this text.
pub fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            found.extend(files_holding(&path, text));
        } else if path.is_file()
            && String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(text)
        {
            found.push(path);
        }
    }
    found
}

/// The plan's digest, which `approve` and `retry` take as `--plan`.
#[track_caller]
pub fn plan_digest(gate: &Gate, id: RequestId) -> String {
    gate.show(id)["plan_digest"].as_str().unwrap().to_owned()
}

/// Reads a request and retries it. `checked` is the reviewer's word that the effect is absent.
pub fn retry(reviewer: &mut Reviewer, id: RequestId, checked: bool) -> Result<Reply, Rejection> {
    let binding = reviewer.read(id);
    reviewer.call(Command::Retry {
        id,
        binding,
        checked,
        assertion: None,
    })
}

/// Opens the database behind the daemon's back.
pub fn database(gate: &Gate) -> Connection {
    Connection::open(gate.home().join("private/airlock.db")).unwrap()
}

#[track_caller]
pub fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}
