//! Finds Airlock's home folder, and names the files in it that an agent knows about.

use std::path::{Path, PathBuf};

/// The name of the default home, inside the user's home folder.
pub const USUAL_HOME: &str = ".airlock";
pub const DEFAULT_AGENT: &str = "default";
pub const SOCKET_FILE: &str = "requester.sock";
pub const PUBLIC_KEY_FILE: &str = "key.pub";
pub const CATALOG_FILE: &str = "catalog.json";
pub const BOUNDARY_FILE: &str = "boundary.json";

// These paths are relative to the home. An agent knows them only so that `airlock doctor` can check
// that they are out of its reach.
pub const CONFIG_FILE: &str = "config.toml";
pub const SIGNING_KEY: &str = "private/signing.key";
pub const REVIEWER_SOCKET: &str = "private/reviewer.sock";

#[derive(Debug, thiserror::Error)]
#[error("there is no home folder to look in: set HOME or AIRLOCK_HOME, or pass --home")]
pub struct NoHome;

/// Returns the home as an absolute path: the first of `--home`, `AIRLOCK_HOME` and `~/.airlock`.
pub fn locate(flag: Option<&Path>) -> Result<PathBuf, NoHome> {
    let named = flag
        .map(Path::to_owned)
        .or_else(|| from_env("AIRLOCK_HOME"));
    let home = named.or_else(usual).ok_or(NoHome)?;
    std::path::absolute(expand_tilde(&home)?).map_err(|_| NoHome)
}

/// Returns `~/.airlock`. Harnesses don't pass `AIRLOCK_HOME` on, so a command that a harness runs
/// must name any other home explicitly.
pub fn usual() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(USUAL_HOME))
}

/// Whether this is the default agent's socket in `~/.airlock`, which needs no flag or variable.
pub fn is_usual_socket(socket: &Path) -> bool {
    usual().is_some_and(|home| socket == default_socket(&home))
}

fn default_socket(home: &Path) -> PathBuf {
    agent_dir(home, DEFAULT_AGENT).join(SOCKET_FILE)
}

/// Returns the agent's socket: the first of `--socket`, `AIRLOCK_SOCKET` and the default agent's
/// socket in the home.
pub fn locate_socket(
    socket_flag: Option<&Path>,
    home_flag: Option<&Path>,
) -> Result<PathBuf, NoHome> {
    match socket_flag
        .map(Path::to_owned)
        .or_else(|| from_env("AIRLOCK_SOCKET"))
    {
        Some(socket) => expand_tilde(&socket),
        None => Ok(default_socket(&locate(home_flag)?)),
    }
}

pub fn agent_dir(home: &Path, agent: &str) -> PathBuf {
    home.join("agents").join(agent)
}

/// Expands a leading `~/`. No shell has done that for a path from a configuration file.
pub fn expand_tilde(path: &Path) -> Result<PathBuf, NoHome> {
    match path.strip_prefix("~") {
        Ok(rest) => Ok(std::env::home_dir().ok_or(NoHome)?.join(rest)),
        Err(_) => Ok(path.to_owned()),
    }
}

fn from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
