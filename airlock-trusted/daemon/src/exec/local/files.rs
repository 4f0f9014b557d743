//! Reads, writes and deletes inside a workspace.

use std::fs::Metadata;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::Mutex;

use airlock_proto::digest::Digest;
use airlock_proto::local::ResultCode;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::move_entry;
use super::tree::Tree;
use super::workspace::{self, Location};
use crate::actions::local::files::{FileTask, Operation};
use crate::model::Output;

pub fn run(
    task: FileTask,
    reviewed: Option<Digest>,
    replace_lock: &Mutex<()>,
) -> Result<Output, Output> {
    let workspace = workspace::open(&task.workspace)?;
    match task.operation {
        Operation::Read {
            path,
            offset,
            length,
        } => read(&workspace, path.as_ref(), offset, length),
        Operation::Write {
            path,
            content,
            expected,
        } => {
            let _lock = expected.map(|_| replace_lock.lock());
            write(&workspace, path.as_ref(), &content, expected)
        }
        Operation::Move { from, to } => move_entry::run(&workspace, from.as_ref(), to.as_ref()),
        Operation::Delete { path, recursive } => {
            delete(&workspace, path.as_ref(), recursive, reviewed)
        }
    }
}

fn read(workspace: &Dir, path: &Path, offset: u64, length: u64) -> Result<Output, Output> {
    let mut file = workspace::open_file(workspace, path)?;
    // The digest is taken first. If the file changes before the read, the digest is stale and a write based on it
    // fails.
    let digest = workspace::digest(&file)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset.min(size)))?;
    file.take(length).read_to_end(&mut bytes)?;
    // If the length cuts a character in two, that character is left out, so that the result is still text.
    if let Err(error) = str::from_utf8(&bytes)
        && error.error_len().is_none()
        && error.valid_up_to() > 0
        && offset + (bytes.len() as u64) < size
    {
        bytes.truncate(error.valid_up_to());
    }
    let (encoding, content) = match str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => ("utf-8", text.to_owned()),
        _ => ("base64", STANDARD.encode(&bytes)),
    };
    let end = offset + bytes.len() as u64;
    let output = Output::success()
        .with("content", content)
        .with("encoding", encoding)
        .with("size", size)
        .with("truncated", end < size)
        .with("digest", digest.map(String::from));
    Ok(if end < size {
        output.with("next_offset", end)
    } else {
        output
    })
}

fn write(
    workspace: &Dir,
    path: &Path,
    content: &[u8],
    expected: Option<Digest>,
) -> Result<Output, Output> {
    match workspace.symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && expected.is_some() => {
            return Err(digest_mismatch());
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Location::create_with(workspace, path, |location| {
                write_atomically(location, content, None)
            })?;
        }
        found => {
            let old = found
                .map_err(Output::from)
                .and_then(|_| workspace::open_file(workspace, path))?;
            if expected.is_some() && workspace::digest(&old)? != expected {
                return Err(digest_mismatch());
            }
            // A link stays a link, and what it points to is replaced.
            let location = Location::find(workspace, &workspace.canonicalize(path)?)?;
            workspace::require_writable(&location.folder, &location.name, "The file")?;
            write_atomically(&location, content, Some(old.metadata()?))?;
        }
    }
    Ok(Output::success()
        .with("size", content.len())
        .with("digest", Digest::of_bytes(content).to_string()))
}

fn write_atomically(
    location: &Location,
    content: &[u8],
    old: Option<Metadata>,
) -> Result<(), Output> {
    let temporary = workspace::temporary_name();
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let mut file = location
        .folder
        .open_with(
            &temporary,
            OpenOptions::new().write(true).create_new(true).mode(mode),
        )?
        .into_std();
    let mut replace = || {
        file.write_all(content)?;
        if let Some(old) = &old {
            // Only root can give a file away; for anyone else it becomes theirs.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            file.set_permissions(PermissionsExt::from_mode(old.mode() & 0o777))?;
        }
        file.sync_all()?;
        location
            .folder
            .rename(&temporary, &location.folder, &location.name)
    };
    Ok(replace().inspect_err(|_: &io::Error| drop(location.folder.remove_file(&temporary)))?)
}

fn digest_mismatch() -> Output {
    let message =
        "The file does not have `expected_digest`, so nothing was written. Read it again.";
    Output::failure(ResultCode::TargetChanged, message)
}

fn delete(
    workspace: &Dir,
    path: &Path,
    recursive: bool,
    reviewed: Option<Digest>,
) -> Result<Output, Output> {
    let location = Location::find(workspace, path)?;
    let tree = Tree::read(&location, recursive)?;
    // Checked on the very listing that is removed.
    if reviewed.is_some() && reviewed != Some(tree.identity(&location.folder)?) {
        return Err(Output::target_changed());
    }
    let mut removed = 0;
    let output = match tree.remove(&location.folder, &mut removed) {
        Ok(()) => Output::success(),
        Err(error) if removed == 0 => error.into(),
        Err(error) => {
            let message = format!(
                "It was deleted only in part: {error}. Look at what is left, and tell the user."
            );
            Output::failure(ResultCode::IoError, message)
        }
    };
    Ok(output.with("removed", removed))
}
