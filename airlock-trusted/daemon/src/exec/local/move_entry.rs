//! Moves an entry to a name that is free. Between file systems it is copied whole before the source is removed.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use airlock_proto::local::ResultCode;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::tree::Tree;
use super::workspace::{self, Location};
use crate::model::Output;
use crate::os;

pub fn run(workspace: &Dir, from: &Path, to: &Path) -> Result<Output, Output> {
    let from = Location::find(workspace, from)?;
    from.folder.symlink_metadata(&from.name)?;
    Location::create_with(workspace, to, |to| {
        match os::rename_to_free_name((&from.folder, &from.name), (&to.folder, &to.name)) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                move_across_mounts(&from, to)
            }
            renamed => Ok(renamed?),
        }
    })
    .map_err(|failure| match failure.code {
        Some(code @ ResultCode::AlreadyExists) if workspace.is_dir(to) => Output::failure(
            code,
            "`to` is a folder that exists. To move into it, end `to` with the entry's new name.",
        ),
        _ => failure,
    })?;
    Ok(Output::success())
}

fn move_across_mounts(from: &Location, to: &Location) -> Result<(), Output> {
    if to.folder.symlink_metadata(&to.name).is_ok() {
        return Err(io::Error::from(io::ErrorKind::AlreadyExists).into());
    }
    let tree = Tree::read(from, true)?;
    let temporary = workspace::temporary_name();
    let copy_into_place = || {
        copy(&tree, &from.folder, &to.folder, &temporary)?;
        if Tree::read(from, true)?.identity(&from.folder)? != tree.identity(&from.folder)? {
            return Err(Output::target_changed());
        }
        os::rename_to_free_name((&to.folder, &temporary), (&to.folder, &to.name))?;
        Ok(to.folder.open(".")?.sync_all()?)
    };
    copy_into_place().inspect_err(|_| {
        if to.folder.remove_file(&temporary).is_err() {
            let _ = to.folder.remove_dir_all(&temporary);
        }
    })?;
    tree.remove(&from.folder, &mut 0).map_err(|error| {
        let message = format!(
            "The copy is in place, but the source is not all gone: {error}. Delete what is left."
        );
        Output::failure(ResultCode::IoError, message)
    })
}

fn copy(entry: &Tree, from: &Dir, to: &Dir, name: &OsStr) -> Result<(), Output> {
    if entry.kind.is_symlink() {
        return Ok(to.symlink_contents(from.read_link_contents(&entry.name)?, name)?);
    }
    let (source, target) = if entry.kind.is_dir() {
        to.create_dir(name)?;
        let source = workspace::open_subfolder(from, &entry.name)?;
        let target = workspace::open_subfolder(to, name)?;
        for child in &entry.children {
            copy(child, &source, &target, &child.name)?;
        }
        (source.into_std_file(), target.into_std_file())
    } else {
        let mut source = workspace::open_file(from, &entry.name)?;
        let mut target = to
            .open_with(
                name,
                OpenOptions::new().write(true).create_new(true).mode(0o600),
            )?
            .into_std();
        io::copy(&mut source, &mut target)?;
        (source, target)
    };
    let original = source.metadata()?;
    target.set_permissions(PermissionsExt::from_mode(original.mode() & 0o777))?;
    target.set_modified(original.modified()?)?;
    Ok(target.sync_all()?)
}
