//! Puts the stand-ins for `gh` and `git push` in the sandbox, so that those commands ask by themselves.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use airlock_daemon::actions::Registry;
use airlock_daemon::exec::local::sandbox::flags::SYSTEM_PATH;
use airlock_proto::shims::{self, BYPASS_QUERY, PROGRAMS};

use super::programs::AIRLOCK_PROGRAMS;
use super::{HomeFile, Mounts, warn};

/// git reads this file before `~/.gitconfig`, and of two rules for one address the first wins. It is a file because
/// harnesses keep variables such as `GIT_CONFIG_KEY_0` from the commands that they run.
const GIT_SETTINGS: &str = ".config/git/config";

/// The agent can write a checkout's settings, and can have them include a pipe that never ends.
const SETTINGS_TIME: Duration = Duration::from_secs(2);
const MAX_SETTINGS_BYTES: u64 = 64 * 1024;

/// Links each stand-in to the `airlock` in the same folder, and returns the settings that lead git to its own.
pub fn install(mounts: &mut Mounts, registry: &Registry, start_in: &Path) -> HomeFile {
    let folder = Path::new(AIRLOCK_PROGRAMS);
    for name in PROGRAMS {
        mounts.link(folder.join(name), folder.join("airlock"));
    }
    let host = &registry.config.github.host;
    let settings = checkouts_settings(start_in).unwrap_or_default();
    shims::bypass_warnings(&settings, host)
        .into_iter()
        .for_each(warn);
    if !mounts.has_link(&folder.join("airlock")) {
        warn(
            "there is no `airlock` beside this program or in PATH, so `git push` and `gh` can't ask. Install airlock-mcp."
                .to_owned(),
        );
    }
    if mounts.is_shown(&mounts.resolve_inside(&mounts.real_home().join(GIT_SETTINGS))) {
        warn(format!(
            "your own ~/{GIT_SETTINGS} is shown in place of Airlock's, so `git push` won't ask. Don't show that folder."
        ));
    }
    (GIT_SETTINGS.into(), shims::git_settings(host).into())
}

/// Returns the stand-in that this command's name leads to in the sandbox, if there is one.
pub fn stand_in_for(command: &OsStr) -> Option<PathBuf> {
    let name = PROGRAMS.into_iter().find(|name| *name == command)?;
    Some(Path::new(AIRLOCK_PROGRAMS).join(name))
}

/// It uses the system's `git`, because `PATH` may lead to a folder that the agent can write to. The owner's own
/// settings are left out, since their rules for addresses stay outside.
fn checkouts_settings(folder: &Path) -> Option<String> {
    let mut git = Command::new(which::which_in("git", Some(SYSTEM_PATH), "/").ok()?);
    git.args(BYPASS_QUERY).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.current_dir(folder).stdin(Stdio::null());
    let mut git = git
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (sender, receiver) = mpsc::channel();
    if let Some(output) = git.stdout.take() {
        thread::spawn(move || sender.send(io::read_to_string(output.take(MAX_SETTINGS_BYTES))));
    }
    let settings = receiver.recv_timeout(SETTINGS_TIME);
    let _ = git.kill();
    let _ = git.wait();
    settings.ok()?.ok()
}
