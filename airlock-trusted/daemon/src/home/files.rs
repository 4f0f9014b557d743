//! Reads the files that Airlock relies on, and checks who else can touch them.

use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use airlock_proto::limits::MIB;
use rustix::fs::OFlags;
use zeroize::Zeroizing;

use super::{HomeError, at};
use crate::os;

/// What other users may do with a file.
#[derive(Clone, Copy)]
pub enum Others {
    MayRead,
    KeepOut,
}

/// Opens a file or folder, and checks owner and mode on what was opened.
pub fn open_trusted(path: &Path, others: Others) -> Result<File, HomeError> {
    let never_hang = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options()
        .read(true)
        .custom_flags(never_hang)
        .open(path)
        .map_err(at(path))?;
    let metadata = file.metadata().map_err(at(path))?;
    let (forbidden, fix) = match others {
        Others::MayRead => (0o022, "go-w"),
        Others::KeepOut => (0o077, "go-rwx"),
    };
    check_owner_and_mode(path, &metadata, forbidden, fix).map(|()| file)
}

pub fn read_trusted(path: &Path, others: Others) -> Result<Zeroizing<String>, HomeError> {
    read_text(open_trusted(path, others)?, path)
}

/// Reads a small text file, and drops the byte order mark that some editors add.
pub fn read_text(file: File, path: &Path) -> Result<Zeroizing<String>, HomeError> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(4096));
    let text = read_text_into(&mut bytes, file, path)?;
    Ok(Zeroizing::new(text.to_owned()))
}

/// Works like [`read_text`] for a file that holds no secret. Wiping a large one takes longer than reading it.
pub fn read_text_into<'a>(
    buffer: &'a mut Vec<u8>,
    file: File,
    path: &Path,
) -> Result<&'a str, HomeError> {
    let length = file
        .take(MIB as u64 + 1)
        .read_to_end(buffer)
        .map_err(at(path))?;
    if length > MIB {
        return Err(HomeError::TooLarge(path.to_owned()));
    }
    let text = str::from_utf8(buffer).map_err(|_| HomeError::NotText(path.to_owned()))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Creates a folder with exactly this mode, whatever the umask. One that exists is left as it is.
pub fn create_dir(path: &Path, mode: u32) -> Result<(), HomeError> {
    if path.is_dir() {
        return Ok(());
    }
    if path.exists() {
        return Err(HomeError::NotAFolder(path.to_owned()));
    }
    let created = DirBuilder::new().recursive(true).mode(mode).create(path);
    created
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)))
        .map_err(at(path))
}

/// Checks that no other user can change a program or its settings. A missing file passes.
pub fn check_not_shared(path: &Path) -> Result<(), HomeError> {
    let Ok(metadata) = fs::metadata(path) else {
        return Ok(());
    };
    // Many systems give each user a group of their own, and let it write by default.
    let strangers = if metadata.gid() == metadata.uid() {
        0o002
    } else {
        0o022
    };
    check_owner_and_mode(path, &metadata, strangers, "go-w")
}

/// Checks a program and its folder too, since whoever can write to the folder can replace the program.
pub fn check_program_not_shared(program: &Path) -> Result<(), HomeError> {
    program.ancestors().take(2).try_for_each(check_not_shared)
}

fn check_owner_and_mode(
    path: &Path,
    metadata: &Metadata,
    forbidden: u32,
    fix: &'static str,
) -> Result<(), HomeError> {
    if ![0, os::own_uid()].contains(&metadata.uid()) {
        return Err(HomeError::Owner {
            path: path.to_owned(),
            owner: metadata.uid(),
        });
    }
    if metadata.mode() & forbidden != 0 {
        return Err(HomeError::Mode {
            path: path.to_owned(),
            fix,
        });
    }
    Ok(())
}
