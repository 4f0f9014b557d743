//! Shows a confined harness the programs that it may run: itself and Airlock's clients.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use airlock_daemon::exec::confinement;

use super::{Mounts, Result, refuse};

/// This folder comes first in the sandbox's `PATH`.
pub const AIRLOCK_PROGRAMS: &str = "/run/airlock/bin";

pub fn find(program: &OsStr) -> Result<PathBuf> {
    match which::which(program) {
        Ok(found) => Ok(std::path::absolute(found)?),
        Err(_) => refuse(format!(
            "there is no program {}. Install it, or give its path",
            program.display()
        )),
    }
}

pub fn show_installation(mounts: &mut Mounts, program: &Path) {
    confinement::show_installation(
        mounts,
        program,
        &std::env::var_os("PATH").unwrap_or_default(),
    );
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
