//! Finds the action files of a home.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::file;
use crate::actions::Action;
use crate::config::{ConfigError, Host};
use crate::home::{self, Home, HomeError, Others};

pub fn load(home: &Home, host: &Host) -> Result<Vec<Action>, ConfigError> {
    let mut actions = Vec::new();
    for path in list(&home.actions())? {
        actions.push(file::read(&path, &actions, host)?);
    }
    Ok(actions)
}

/// The files are sorted by name, so that the same error is reported first every time.
fn list(folder: &Path) -> Result<Vec<PathBuf>, HomeError> {
    if !folder.try_exists().map_err(home::at(folder))? {
        return Ok(Vec::new());
    }
    home::open_trusted(folder, Others::MayRead)?;
    let listed: io::Result<Vec<_>> =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths = listed.map_err(home::at(folder))?;
    paths.retain(|path| is_action_file(path));
    paths.sort();
    Ok(paths)
}

/// Skips editors' lock files, which are hidden, and their backups, which have another extension.
fn is_action_file(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        && path
            .file_name()
            .is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
}
