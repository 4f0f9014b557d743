//! Remembers what was asked for by commands that ended before all of their requests had run.
//!
//! The daemon can't tell a command that is run again after a late approval from one that is meant
//! to be repeated. A record that is kept only until its command succeeds tells them apart.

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

/// What is known of a call that was made before.
pub enum Earlier {
    /// It was about to be sent with this idempotency key, and no reply was seen.
    Key(String),
    Request(RequestId),
}

pub fn new_key() -> String {
    format!("{KEY_PREFIX}{}", RequestId::random())
}

/// Holds one file for each call, which is named by the call's digest.
pub struct Unfinished {
    /// A record goes into the first of these that can be written to.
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

    pub fn find(&self, call: Digest) -> Option<Earlier> {
        self.files_of(call).find_map(|file| read_record(&file))
    }

    /// Saves the record if any folder allows that.
    pub fn remember(&self, call: Digest, earlier: &Earlier) {
        let text = match earlier {
            Earlier::Key(key) => key.clone(),
            Earlier::Request(id) => id.to_string(),
        };
        for folder in &self.folders {
            if write_record(folder, call, &text).is_ok() {
                remove_old_records(folder);
                break;
            }
        }
    }

    pub fn forget(&self, call: Digest) {
        for file in self.files_of(call) {
            let _ = fs::remove_file(file);
        }
    }

    fn files_of(&self, call: Digest) -> impl Iterator<Item = PathBuf> {
        self.folders
            .iter()
            .map(move |folder| folder.join(call.to_string()))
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

fn read_record(file: &Path) -> Option<Earlier> {
    if age(file)? > KEPT_FOR {
        return None;
    }
    let mut text = String::new();
    let opened = fs::File::open(file).ok()?;
    let mut start = opened.take(IDEMPOTENCY_KEY_BYTES as u64);
    start.read_to_string(&mut text).ok()?;
    if text.starts_with(KEY_PREFIX) {
        return Some(Earlier::Key(text));
    }
    text.parse().ok().map(Earlier::Request)
}

fn write_record(folder: &Path, call: Digest, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(folder.join(call.to_string()))?;
    Ok(())
}

fn remove_old_records(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_record = name.to_string_lossy().parse::<Digest>().is_ok();
        if is_record && age(&entry.path()).is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
