//! Remembers the idempotency keys of commands that ended before all of their requests had run.
//!
//! The daemon can't tell a command that is run again after a late approval from one that is meant
//! to be repeated. A key that is kept only until its command succeeds tells them apart.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::limits::IDEMPOTENCY_KEY_BYTES;
use airlock_proto::request::RequestId;

/// A request may wait a day for its decision, and the agent gets another day to come back.
const KEPT_FOR: Duration = Duration::from_secs(2 * 24 * 3600);
const KEY_PREFIX: &str = "stand-in-";

/// Holds one file for each step, which is named by the step's digest.
pub struct Unfinished {
    /// A key goes into the first of these that can be written to.
    folders: Vec<PathBuf>,
}

impl Unfinished {
    /// The checkout comes first, because under `confine` the home folder ends with the session.
    pub fn locate() -> Self {
        let folders = [git_folder(), state_folder()]
            .into_iter()
            .flatten()
            .map(|parent| parent.join("airlock-unfinished"))
            .collect();
        Self { folders }
    }

    pub fn key_of(&self, step: Digest) -> Option<String> {
        self.files_of(step).find_map(|file| read_key(&file))
    }

    /// Returns a new key for the step, and saves it if any folder allows that.
    pub fn remember(&self, step: Digest) -> String {
        self.forget(step);
        let key = format!("{KEY_PREFIX}{}", RequestId::random());
        for folder in &self.folders {
            if write_key(folder, step, &key).is_ok() {
                remove_old_keys(folder);
                break;
            }
        }
        key
    }

    pub fn forget(&self, step: Digest) {
        for file in self.files_of(step) {
            let _ = fs::remove_file(file);
        }
    }

    fn files_of(&self, step: Digest) -> impl Iterator<Item = PathBuf> {
        self.folders
            .iter()
            .map(move |folder| folder.join(step.to_string()))
    }
}

fn git_folder() -> Option<PathBuf> {
    let mut git = Command::new("git");
    let output = git.args(["rev-parse", "--git-common-dir"]).output().ok()?;
    let path = output.stdout.strip_suffix(b"\n")?;
    output
        .status
        .success()
        .then(|| OsString::from_vec(path.to_vec()).into())
}

fn state_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
    named
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))
}

/// Returns the age of a plain file. Anything else was not written by this module.
fn age(file: &Path) -> Option<Duration> {
    let metadata = fs::symlink_metadata(file).ok()?;
    let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
    metadata.is_file().then_some(age)
}

fn read_key(file: &Path) -> Option<String> {
    if age(file)? > KEPT_FOR {
        return None;
    }
    let mut key = String::new();
    let opened = fs::File::open(file).ok()?;
    let mut start = opened.take(IDEMPOTENCY_KEY_BYTES as u64);
    start.read_to_string(&mut key).ok()?;
    key.starts_with(KEY_PREFIX).then_some(key)
}

fn write_key(folder: &Path, step: Digest, key: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(key.as_bytes())?;
    file.persist(folder.join(step.to_string()))?;
    Ok(())
}

fn remove_old_keys(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_key = name.to_string_lossy().parse::<Digest>().is_ok();
        if is_key && age(&entry.path()).is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
