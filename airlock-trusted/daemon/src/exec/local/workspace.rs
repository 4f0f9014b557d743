//! Opens a workspace as a folder handle, which no path or link can lead out of.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use airlock_proto::digest::Digest;
use airlock_proto::limits::MIB;
use airlock_proto::local::ResultCode;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, OFlags};
use rustix::io::Errno;

use crate::model::Output;
use crate::os;

/// A larger file gets no digest, so that no call keeps the disk busy for long.
pub const MAX_DIGEST_BYTES: u64 = 256 * MIB as u64;

pub fn open(workspace: &Path) -> Result<Dir, Output> {
    os::open_folder_exactly(workspace)
        .map(Dir::from_std_file)
        .map_err(|error| {
            Output::failure(
                ResultCode::IoError,
                format!("The workspace can't be opened: {error}. Tell the user."),
            )
        })
}

/// A location is a name in an open folder. If it names a link, the link is not followed.
pub struct Location {
    pub folder: Dir,
    pub name: OsString,
}

impl Location {
    pub fn find(workspace: &Dir, path: &Path) -> io::Result<Self> {
        let name = path
            .file_name()
            .ok_or(io::ErrorKind::IsADirectory)?
            .to_owned();
        Ok(Self {
            folder: workspace.open_dir(parent(path))?,
            name,
        })
    }

    /// Creates any missing parent folders and calls `put`. If that fails, the new folders are removed again.
    pub fn create_with(
        workspace: &Dir,
        path: &Path,
        put: impl FnOnce(&Self) -> Result<(), Output>,
    ) -> Result<(), Output> {
        let is_missing = |folder: &&Path| {
            workspace
                .symlink_metadata(folder)
                .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        let missing: Vec<&Path> = parent(path).ancestors().take_while(is_missing).collect();
        let made = if missing.is_empty() {
            Ok(())
        } else {
            workspace.create_dir_all(parent(path))
        };
        let location = made
            .and_then(|()| Self::find(workspace, path))
            .map_err(Output::from);
        location
            .and_then(|location| put(&location))
            .inspect_err(|_| {
                for folder in &missing {
                    let _ = workspace.remove_dir(folder);
                }
            })
    }
}

/// Checks for write access first. Otherwise a rename would replace a read-only file, and a removal would stop
/// half-way at a read-only folder.
pub fn require_writable(folder: &Dir, name: &OsStr, what: &str) -> Result<(), Output> {
    rustix::fs::accessat(folder, name, Access::WRITE_OK, AtFlags::empty()).map_err(|error| {
        match error {
            Errno::ACCESS | Errno::PERM | Errno::ROFS => Output::failure(
                ResultCode::PermissionDenied,
                format!(
                    "{what} is read-only for Airlock's user, so nothing was touched. Tell the user."
                ),
            ),
            other => io::Error::from(other).into(),
        }
    })
}

fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Returns a random name for an entry that is still being written.
pub fn temporary_name() -> OsString {
    format!(".airlock-{}", uuid::Uuid::new_v4().simple()).into()
}

/// Opens a regular file. Anything else is refused before opening, and a pipe that is swapped in meanwhile can't
/// block.
pub fn open_file(folder: &Dir, path: impl AsRef<Path>) -> Result<File, Output> {
    if !folder.metadata(&path)?.is_file() {
        return Err(not_a_file());
    }
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    let file = folder
        .open_with(path, OpenOptions::new().read(true).custom_flags(flags))?
        .into_std();
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(not_a_file())
    }
}

/// Opens a folder in this one, and never a link to one.
pub fn open_subfolder(folder: &Dir, name: &OsStr) -> io::Result<Dir> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(Dir::from_std_file(
        rustix::fs::openat(folder, name, flags, rustix::fs::Mode::empty())?.into(),
    ))
}

fn not_a_file() -> Output {
    Output::failure(
        ResultCode::NotAFile,
        "This is a folder, pipe, socket or device. Name a regular file.",
    )
}

/// Returns the file's digest, or `None` if it is over [`MAX_DIGEST_BYTES`].
pub fn digest(file: &File) -> io::Result<Option<Digest>> {
    if file.metadata()?.len() > MAX_DIGEST_BYTES {
        return Ok(None);
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(file.take(MAX_DIGEST_BYTES))?;
    Ok(Some(hasher.finalize().into()))
}
