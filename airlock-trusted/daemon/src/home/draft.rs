//! Replaces a file in one durable step.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::{HomeError, at};

pub fn write_file(path: &Path, content: &[u8], mode: u32) -> Result<(), HomeError> {
    Draft::write(path, content, mode)?.commit()
}

/// A file's new content, written beside it. Dropping the draft leaves the file as it was.
pub struct Draft {
    target: PathBuf,
    /// This is `None` if the file already has the content.
    path: Option<PathBuf>,
}

impl Draft {
    /// Content that is already there is not written again, so that a daemon can start on a full disk.
    /// No link is followed, since an agent may be able to write to its folder.
    pub fn write(target: &Path, content: &[u8], mode: u32) -> Result<Self, HomeError> {
        let mut draft = Self {
            target: target.to_owned(),
            path: None,
        };
        if is_in_place(target, content, mode) {
            return Ok(draft);
        }
        if target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Err(at(target)(io::ErrorKind::IsADirectory.into()));
        }
        let path = draft.path.insert(target.with_added_extension("new"));
        create(path, content, mode).map_err(at(target))?;
        Ok(draft)
    }

    pub fn commit(mut self) -> Result<(), HomeError> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        fs::rename(path, &self.target).map_err(at(&self.target))?;
        self.path = None;
        let folder = self.target.parent().unwrap_or(&self.target);
        File::open(folder)
            .and_then(|folder| folder.sync_all())
            .map_err(at(&self.target))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}

fn is_in_place(path: &Path, content: &[u8], mode: u32) -> bool {
    let plain_file = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let Ok(file) = File::options()
        .read(true)
        .custom_flags(plain_file)
        .open(path)
    else {
        return false;
    };
    let has_mode = file
        .metadata()
        .is_ok_and(|found| found.permissions().mode() & 0o777 == mode);
    let mut present = Vec::new();
    let read = file
        .take(content.len() as u64 + 1)
        .read_to_end(&mut present);
    has_mode && read.is_ok() && present == content
}

fn create(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let _ = fs::remove_file(path);
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.write_all(content)?;
    file.sync_all()
}
