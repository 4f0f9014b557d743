//! The short skill that tells a model how to work with Airlock.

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

/// By renaming, since an agent may have left a link in the file's place.
pub fn install(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(TEXT.as_bytes())?;
    temporary.persist(folder.join(FILE))?;
    Ok(())
}

/// The folder stays if it holds anything else.
pub fn remove(folder: &Path) -> io::Result<()> {
    if let Err(error) = fs::remove_file(folder.join(FILE))
        && error.kind() != io::ErrorKind::NotFound
    {
        return Err(error);
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}
