//! Finds the real `gh` behind the stand-in, and runs it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::thread;

use airlock_proto::digest::Digest;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Result;
use super::login_advice::{READ_TOKEN, copy_without_advice};
use crate::cli::output::print_notice;

/// What looks like `gh` may be a copy of the stand-in, or a wrapper that starts it again. This
/// variable holds a digest of the arguments, and then the programs that they were passed to.
const TRIED_VARIABLE: &str = "AIRLOCK_GH_TRIED";

pub const NOT_INSTALLED: &str = "the real gh is not in PATH. The user can install it";

/// Returns a command that runs the real `gh` with these arguments, if there is one.
pub fn command(arguments: &[impl AsRef<OsStr>]) -> Option<Command> {
    let words: Vec<&[u8]> = arguments
        .iter()
        .map(|word| word.as_ref().as_bytes())
        .collect();
    let call = PathBuf::from(Digest::of_bytes(&words.join(&0)).to_string());
    let inherited = std::env::var_os(TRIED_VARIABLE).unwrap_or_default();
    let mut tried: Vec<PathBuf> = std::env::split_paths(&inherited).collect();
    if tried.first() != Some(&call) {
        tried = vec![call];
    }
    let program = std::env::split_paths(&std::env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join("gh"))
        .find(|program| is_other_program(program) && !tried.contains(program))?;
    let mut command = Command::new(&program);
    tried.push(program);
    command
        .args(arguments)
        .env(TRIED_VARIABLE, std::env::join_paths(tried).ok()?);
    Some(command)
}

fn is_other_program(program: &Path) -> bool {
    let is_executable =
        fs::metadata(program).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    is_executable && fs::canonicalize(program).is_ok_and(|target| !target.ends_with("airlock"))
}

/// Runs a read. `input` is standard input, if the stand-in has already had to read it.
pub fn pass_on(arguments: &[OsString], input: Option<Vec<u8>>) -> Result<ExitCode> {
    let mut gh = start(arguments, |command| {
        command.stderr(Stdio::piped());
        if input.is_some() {
            command.stdin(Stdio::piped());
        }
    })?;
    if let Some(mut pipe) = gh.stdin.take() {
        thread::spawn(move || pipe.write_all(&input.unwrap_or_default()));
    }
    let needs_token = gh
        .stderr
        .take()
        .is_some_and(|errors| copy_without_advice(errors, io::stderr()).unwrap_or(false));
    let status = wait(gh)?;
    if needs_token && status != 0 {
        print_notice(&format!(
            "gh has no token that can read this. {READ_TOKEN} Don't look for one; writes work without it."
        ));
    }
    Ok(status.into())
}

pub fn help(path: &[&str]) -> Result<ExitCode> {
    let arguments = [&["help"], path].concat();
    let mut gh = start(&arguments, |command| {
        command.stdout(Stdio::piped());
    })?;
    if let Some(text) = gh.stdout.take() {
        let _ = copy_without_advice(text, io::stdout());
    }
    Ok(wait(gh)?.into())
}

fn start(arguments: &[impl AsRef<OsStr>], set_up: impl FnOnce(&mut Command)) -> Result<Child> {
    let mut command = command(arguments)
        .ok_or_else(|| format!("This can't be shown, because {NOT_INSTALLED}."))?;
    set_up(&mut command);
    let signals = Signals::new([SIGHUP, SIGINT, SIGTERM]);
    let gh = command.spawn().map_err(|error| {
        let program = command.get_program().display();
        format!("{program} can't be started: {error}")
    })?;
    // Whoever stops the stand-in means to stop `gh`, which may be watching a run for an hour.
    let pid = Pid::from_child(&gh);
    if let Ok(mut signals) = signals {
        thread::spawn(move || {
            for signal in signals.forever().filter_map(Signal::from_named_raw) {
                let _ = kill_process(pid, signal);
            }
        });
    }
    Ok(gh)
}

/// Returns the exit status as a shell would show it.
fn wait(mut gh: Child) -> Result<u8> {
    let status = gh
        .wait()
        .map_err(|error| format!("gh can't be waited for: {error}"))?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(1))
}
