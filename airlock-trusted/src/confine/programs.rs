//! The programs that a confined harness can run: itself, Airlock's two, and the usual toolchains.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::mounts::View;
use super::{Result, refuse};

/// First in the `PATH` inside.
pub const AIRLOCK_PROGRAMS: &str = "/run/airlock/bin";
/// Each names a toolchain's folder, and is passed on.
pub const TOOLCHAIN_VARIABLES: [&str; 6] = [
    "RUSTUP_HOME",
    "NVM_DIR",
    "PYENV_ROOT",
    "JAVA_HOME",
    "GOROOT",
    "VOLTA_HOME",
];
/// Relative ones are in the home folder. None is where its tool keeps a registry's token.
const TOOLCHAINS: &str = "/opt /nix/store /home/linuxbrew/.linuxbrew .nix-profile .local/bin .cargo/bin .rustup go/bin \
    .nvm .volta .bun/bin .deno/bin .local/share/fnm .local/share/pnpm .pyenv .local/share/uv/python \
    .local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs .rbenv .sdkman/candidates .asdf \
    .local/share/mise";
/// A script, its interpreter, and that one's if it is a shim.
const MOST_INTERPRETERS: usize = 4;

pub fn find(program: &OsStr) -> Result<PathBuf> {
    match which::which(program) {
        Ok(found) => Ok(std::path::absolute(found)?),
        Err(_) => refuse(format!(
            "there is no program {}. Install it, or give its path",
            program.display()
        )),
    }
}

pub fn show_toolchains(view: &mut View) {
    let usual: Vec<_> = TOOLCHAINS
        .split_whitespace()
        .map(|folder| view.home().join(folder))
        .collect();
    for folder in usual.into_iter().chain(
        TOOLCHAIN_VARIABLES
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from),
    ) {
        view.offer(&folder);
    }
}

/// A program, the package that it belongs to, and the same for its interpreter.
pub fn show_installation(view: &mut View, program: &Path) {
    let mut next = Some(program.to_owned());
    for _ in 0..MOST_INTERPRETERS {
        let Some(real) = next.and_then(|program| view.offer(&program)) else {
            return;
        };
        let prefix = real
            .parent()
            .filter(|folder| folder.ends_with("bin"))
            .and_then(Path::parent);
        if let Some(venv) = prefix.filter(|prefix| prefix.join("pyvenv.cfg").is_file()) {
            view.offer(venv);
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
            view.offer(packages);
        } else if let Some(prefix) = prefix.filter(|prefix| *prefix != view.real_home()) {
            view.offer(&prefix.join("lib"));
        }
        next = interpreter(&real);
    }
}

/// Those beside this program and those in `PATH`, since `airlock connect` may have registered either.
pub fn show_airlock(view: &mut View) {
    for name in ["airlock", "airlock-mcp"] {
        let beside = std::env::current_exe()
            .ok()
            .map(|own| own.with_file_name(name));
        for program in beside.into_iter().chain(which::which(name).ok()) {
            if let Some(real) = view.offer(&program) {
                view.link(Path::new(AIRLOCK_PROGRAMS).join(name), real);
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
