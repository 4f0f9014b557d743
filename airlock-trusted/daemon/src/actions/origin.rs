//! Says where a request's commits or file come from.

use std::path::PathBuf;

use super::local::Place;
use super::local::commands::Sandbox;
use crate::config::SandboxMode;

#[derive(Clone)]
pub struct Origin {
    /// The only place where the daemon opens what is the agent's. An agent without one sends the bytes itself.
    pub workspace: Option<Sandbox>,
    /// The request's `path`, which names the checkout or the file.
    pub path: String,
    pub git: PathBuf,
    /// The size limit for all that the agent's open requests have copied.
    pub max_mib: usize,
}

impl Origin {
    pub fn new(place: &Place<'_>, path: Option<&str>) -> Self {
        let config = &place.registry.config;
        let mut workspace = place.sandbox().ok();
        if let Some(sandbox) = &mut workspace {
            sandbox.folder_access.sandbox = SandboxMode::ReadOnly;
        }
        Self {
            workspace,
            path: path.unwrap_or(".").to_owned(),
            git: config.github.git.to_path_buf(),
            max_mib: config.limits.max_push_mib.0,
        }
    }
}
