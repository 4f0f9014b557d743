//! Finds the two builds of `gh` that Airlock is tested with.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GhVersion {
    /// The one in `PATH`, where `.ci/run` installs Debian's.
    Debian,
    /// The newest from conda-forge.
    Newest,
}

impl GhVersion {
    pub fn both() -> [Self; 2] {
        [Self::Debian, Self::Newest]
    }

    /// Panics if this build is not installed, so that no test passes without it.
    pub fn path(self) -> PathBuf {
        match self {
            Self::Debian => std::env::split_paths(&std::env::var_os("PATH").unwrap())
                .map(|folder| folder.join("gh"))
                .find(|gh| gh.is_file())
                .expect("this test needs gh in PATH"),
            Self::Newest => crate::installed("gh/bin/gh"),
        }
    }
}
