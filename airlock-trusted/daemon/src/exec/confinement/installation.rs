//! Shows a confined program its own installation.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::Mounts;

/// This is enough for a script, its interpreter, and the real interpreter behind a shim.
const MAX_INTERPRETERS: usize = 4;

/// Shows a program and the package that it belongs to, then does the same for its interpreter.
pub fn show_installation(mounts: &mut Mounts, program: &Path, search_path: &OsStr) {
    let mut next = Some(program.to_owned());
    for _ in 0..MAX_INTERPRETERS {
        let Some(real) = next.and_then(|program| mounts.show_if_allowed(&program)) else {
            return;
        };
        let prefix = real
            .parent()
            .filter(|folder| folder.ends_with("bin"))
            .and_then(Path::parent);
        if let Some(venv) = prefix.filter(|prefix| prefix.join("pyvenv.cfg").is_file()) {
            mounts.show_if_allowed(venv);
            let python = venv.join("bin/python");
            next = python
                .canonicalize()
                .is_ok_and(|python| python != real)
                .then_some(python);
            continue;
        }
        if let Some(packages) = real
            .ancestors()
            .filter(|folder| folder.ends_with("node_modules"))
            .last()
        {
            mounts.show_if_allowed(packages);
        } else if let Some(prefix) = prefix.filter(|prefix| *prefix != mounts.real_home()) {
            mounts.show_if_allowed(&prefix.join("lib"));
        }
        next = interpreter(&real, search_path);
    }
}

/// Finds the program that a script's first line names.
pub fn interpreter(script: &Path, search_path: &OsStr) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256))
        .read_line(&mut line)
        .ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    which::which_in(name, Some(search_path), "/").ok()
}
