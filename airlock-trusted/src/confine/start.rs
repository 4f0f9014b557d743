//! Starts bubblewrap on this terminal, and stays until the harness ends.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use airlock_daemon::exec::local::sandbox::flags::Flags;
use airlock_daemon::{home, os};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{QueueSelector, tcflush};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use zeroize::Zeroizing;

use super::{Result, refuse};

/// bubblewrap would die of these and take the harness with it, so it ignores them, and they are restored inside.
const FOR_THE_HARNESS: [i32; 3] = [SIGINT, SIGQUIT, SIGTERM];
/// The shell is there because `env` would take a path with `=` in it for a variable.
const RESTORE_THEM: [&str; 6] = [
    "/usr/bin/env",
    "--default-signal=INT,QUIT,TERM",
    "/bin/sh",
    "-c",
    r#"exec "$@""#,
    "sh",
];

pub fn run(bwrap: &Path, mut flags: Flags, program: &Path, arguments: &[OsString]) -> Result<u8> {
    bwrap
        .ancestors()
        .take(2)
        .try_for_each(home::check_not_shared)?;
    let (mut report, reporter) = io::pipe()?;
    flags.add_descriptor("--json-status-fd", reporter.into());
    // They hold the model's key, which must not be on a command line.
    let words = std::mem::take(&mut flags.words);
    let words: Vec<u8> = words
        .iter()
        .flat_map(|word| word.as_bytes().iter().copied().chain([0]))
        .collect();
    flags.add_descriptor("--args", os::file_in_memory(&Zeroizing::new(words))?);

    let mut command = Command::new(bwrap);
    command
        .env_clear()
        .current_dir("/")
        .args(flags.words)
        .arg("--")
        .args(RESTORE_THEM)
        .arg(program)
        .args(arguments);
    os::keep_on_terminal(&mut command, flags.descriptors, &FOR_THE_HARNESS);
    let signals = Signals::new(FOR_THE_HARNESS.into_iter().chain([SIGCHLD]))?;
    let child = match command.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return refuse(format!(
                "confining needs bubblewrap, and {} is not there. Install it (`apt install bubblewrap` or `dnf install \
                 bubblewrap`), or give its path as `sandbox.bwrap`",
                bwrap.display()
            ));
        }
        spawned => spawned?,
    };
    drop(command);
    let terminal = File::open("/dev/tty").ok();
    let status = wait(child, signals, terminal.is_some())?;
    // What the harness made the terminal answer must not reach the owner's shell.
    if let Some(terminal) = terminal.filter(os::is_in_foreground) {
        let _ = tcflush(terminal, QueueSelector::IFlush);
    }

    let mut reported = String::new();
    report.read_to_string(&mut reported)?;
    match status.code() {
        Some(_) if !reported.contains("exit-code") => refuse(
            "the sandbox did not start. It needs bubblewrap 0.10 or newer, with user namespaces allowed: see `sysctl \
             user.max_user_namespaces` and, on Ubuntu, bwrap's AppArmor profile",
        ),
        code => Ok(code
            .or(status.signal().map(|signal| 128 + signal))
            .and_then(|code| code.try_into().ok())
            .unwrap_or(1)),
    }
}

fn wait(mut bwrap: Child, mut signals: Signals, on_terminal: bool) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = bwrap.try_wait()? {
            return Ok(status);
        }
        // A terminal sends its own signals to the harness too.
        let passed_on = signals
            .wait()
            .filter(|signal| *signal == SIGTERM || *signal != SIGCHLD && !on_terminal);
        for signal in passed_on.filter_map(Signal::from_named_raw) {
            // Between the two stands the first process of the pid namespace.
            let inside: Vec<Pid> = os::children_of(Pid::from_child(&bwrap))
                .flat_map(os::children_of)
                .collect();
            if inside.is_empty() {
                bwrap.kill()?;
            }
            for process in inside {
                let _ = kill_process(process, signal);
            }
        }
    }
}
