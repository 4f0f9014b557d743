//! Shows a confined program its own installation.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Mounts;
use super::resolve::ResolvedPath;

/// This is enough for a script, its interpreter, and the real interpreter behind a shim.
const MAX_INTERPRETERS: usize = 4;

/// Shows a path if it may be shown, and returns its real path if the search should go on from there.
type Show = fn(&mut Mounts, &Path) -> Option<PathBuf>;

/// Shows a program and the package that it belongs to, then does the same for its interpreter.
pub fn show_installation(mounts: &mut Mounts, program: &Path, search_path: &OsStr) {
    let show: Show = |mounts, path| mounts.show_if_allowed(path);
    let real = show(mounts, program);
    show_around(mounts, real, search_path, show, show);
}

/// Like [`show_installation`], for a file among a server's arguments. An agent may have written that file and all
/// around it, so a link is followed only to an interpreter, as in a venv. An error says why the file is not shown.
pub fn show_argument_file(
    mounts: &mut Mounts,
    file: &Path,
    search_path: &OsStr,
) -> Result<(), String> {
    let resolved = mounts.resolve_exactly(file)?;
    let real = mounts.show_resolved(file, resolved);
    show_around(mounts, real, search_path, show_exactly, show_if_program);
    Ok(())
}

fn show_exactly(mounts: &mut Mounts, path: &Path) -> Option<PathBuf> {
    let resolved = mounts.resolve_exactly(path).ok()?;
    mounts.show_resolved(path, resolved)
}

fn show_if_program(mounts: &mut Mounts, path: &Path) -> Option<PathBuf> {
    let resolved = ResolvedPath::of(path);
    if !is_executable(&resolved.real) || mounts.key_folder_around(&resolved.real).is_some() {
        return None;
    }
    mounts.show_resolved(path, resolved)
}

pub fn is_executable(real: &Path) -> bool {
    real.symlink_metadata()
        .is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}

fn show_around(
    mounts: &mut Mounts,
    mut program: Option<PathBuf>,
    search_path: &OsStr,
    show_packages: Show,
    show_interpreter: Show,
) {
    for _ in 0..MAX_INTERPRETERS {
        let Some(real) = program else {
            return;
        };
        let prefix = real
            .parent()
            .filter(|folder| folder.ends_with("bin"))
            .and_then(Path::parent);
        if let Some(venv) = prefix.filter(|prefix| prefix.join("pyvenv.cfg").is_file()) {
            show_packages(mounts, venv);
            let python = venv.join("bin/python");
            let is_other = python.canonicalize().is_ok_and(|python| python != real);
            program = is_other
                .then(|| show_interpreter(mounts, &python))
                .flatten();
            continue;
        }
        if let Some(packages) = real
            .ancestors()
            .filter(|folder| folder.ends_with("node_modules"))
            .last()
        {
            show_packages(mounts, packages);
        } else if let Some(prefix) = prefix.filter(|prefix| *prefix != mounts.real_home()) {
            show_packages(mounts, &prefix.join("lib"));
        }
        program = interpreter(&real, search_path).and_then(|next| show_interpreter(mounts, &next));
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
