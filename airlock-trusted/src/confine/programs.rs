//! Shows a confined harness the programs that it may run: itself and Airlock's clients.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use super::{Result, refuse};

/// This folder comes first in the sandbox's `PATH`.
pub const AIRLOCK_PROGRAMS: &str = "/run/airlock/bin";
/// This is enough for a script, its interpreter, and the real interpreter behind a shim.
const MAX_INTERPRETERS: usize = 4;

pub fn find(program: &OsStr) -> Result<PathBuf> {
    match which::which(program) {
        Ok(found) => Ok(std::path::absolute(found)?),
        Err(_) => refuse(format!(
            "there is no program {}. Install it, or give its path",
            program.display()
        )),
    }
}

/// Shows a program and the package that it belongs to, then does the same for its interpreter.
pub fn show_installation(mounts: &mut Mounts, program: &Path) {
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
        next = interpreter(&real);
    }
}

/// Shows the clients beside this program and those in `PATH`, since `airlock connect` may have registered either.
pub fn show_airlock(mounts: &mut Mounts) {
    for name in ["airlock", "airlock-mcp"] {
        let beside = std::env::current_exe()
            .ok()
            .map(|own| own.with_file_name(name));
        for program in beside.into_iter().chain(which::which(name).ok()) {
            if let Some(real) = mounts.show_if_allowed(&program) {
                mounts.link(Path::new(AIRLOCK_PROGRAMS).join(name), real);
            }
        }
    }
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256))
        .read_line(&mut line)
        .ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    which::which(name).ok()
}
