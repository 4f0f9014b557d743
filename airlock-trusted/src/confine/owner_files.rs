//! Finds and reads the files in which the owner's tools keep their settings.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use airlock_daemon::home;
use zeroize::Zeroizing;

/// Each is a folder of the home, and the variable that moves it.
const MOVABLE: [(&str, &str); 3] = [
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

/// Returns where the owner has what is usually at this path in the home folder.
pub fn in_home(home: &Path, usual: &str) -> PathBuf {
    let moved = MOVABLE.iter().find_map(|(folder, variable)| {
        let rest = Path::new(usual).strip_prefix(folder).ok()?;
        Some(Path::new(&std::env::var_os(variable)?).join(rest))
    });
    moved
        .filter(|path| path.is_absolute())
        .unwrap_or_else(|| home.join(usual))
}

/// Reads a small text file. It doesn't hang on a FIFO, which the agent may have put in its place.
pub fn read_text(path: &Path) -> Option<Zeroizing<String>> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
        .ok()?;
    if !file.metadata().ok()?.is_file() {
        return None;
    }
    home::read_text(file, path).ok()
}
