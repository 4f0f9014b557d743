//! Installs and removes the short skill that tells a model how to work with Airlock.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use airlock_proto::harness::Harness;

const TEXT: &str = include_str!("SKILL.md");
const FILE: &str = "SKILL.md";

pub fn folder(harness: Harness) -> Option<PathBuf> {
    let user_home = std::env::home_dir()?;
    Some(harness.state_folder(&user_home).join("skills/airlock"))
}

/// Writes a temporary file and renames it, because an agent may have put a symbolic link where the
/// skill goes.
pub fn install(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(TEXT.as_bytes())?;
    temporary.persist(folder.join(FILE))?;
    Ok(())
}

/// Removes the skill, and also its folder if that is then empty.
pub fn remove(folder: &Path) -> io::Result<()> {
    if let Err(error) = fs::remove_file(folder.join(FILE))
        && error.kind() != io::ErrorKind::NotFound
    {
        return Err(error);
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}
