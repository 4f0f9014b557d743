//! Defines how an agent without a workspace sends commits or a file. The daemon names one need at a
//! time, and the agent answers it in parts.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::catalog::tool_name;
use crate::source::GitQuery;

/// The most bytes that one part may hold.
pub const PART_BYTES: usize = 128 * 1024;
/// How many parts of one transfer may be unanswered.
pub const PARTS_IN_FLIGHT: usize = 8;
/// How long the daemon waits for the next part. A sender whose git is still working sends empty ones.
pub const STALL_TIME: Duration = Duration::from_secs(10);

/// What an action takes from its `path`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathKind {
    Checkout,
    File,
}

impl PathKind {
    /// Takes the name of an action or of its tool. The agent's side has this list for itself, so
    /// that a daemon can't make it send the `path` of any other action.
    pub fn of_action(name: &str) -> Option<Self> {
        match tool_name(name.trim()).to_ascii_lowercase().as_str() {
            "github_push" | "github_push_tag" => Some(Self::Checkout),
            "github_upload_asset" => Some(Self::File),
            _ => None,
        }
    }
}

/// What the daemon needs from a call's `path`. It names no path itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Git(GitQuery),
    File,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Part {
    Bytes(Chunk),
    /// This is sent once all earlier parts have been answered, so that none can be missing.
    End(Ending),
}

/// `stderr` is the start of what git printed there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Ending {
    Complete { stderr: String },
    GitFailed { stderr: String },
    NoGit,
    NoFolder,
    Unreadable { cause: String },
}

/// At most [`PART_BYTES`] bytes, which travel as base64.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Chunk(pub Vec<u8>);

impl TryFrom<String> for Chunk {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match STANDARD.decode(text) {
            Ok(bytes) if bytes.len() <= PART_BYTES => Ok(Self(bytes)),
            Ok(_) => Err("a part is over the limit of 128 KiB"),
            Err(_) => Err("a part is not base64"),
        }
    }
}

impl From<Chunk> for String {
    fn from(chunk: Chunk) -> Self {
        STANDARD.encode(chunk.0)
    }
}

impl fmt::Debug for Chunk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.0.len())
    }
}

/// Returns the digest of a file to upload, in lowercase hexadecimal, as its `sha256` argument has it.
pub fn sha256_of(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 * 1024];
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    let digest = hasher.finalize();
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}
