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

/// These signals would kill bubblewrap and the harness with it. So bubblewrap ignores them, and they are restored
/// inside the sandbox.
const HARNESS_SIGNALS: [i32; 3] = [SIGINT, SIGQUIT, SIGTERM];
/// The shell is there because `env` would take a path with `=` in it for a variable.
const RESTORE_SIGNALS: [&str; 6] = [
    "/usr/bin/env",
    "--default-signal=INT,QUIT,TERM",
    "/bin/sh",
    "-c",
    r#"exec "$@""#,
    "sh",
];

pub fn run(bwrap: &Path, mut flags: Flags, program: &Path, arguments: &[OsString]) -> Result<u8> {
    for path in bwrap.ancestors().take(2) {
        home::check_not_shared(path)?;
    }
    let (mut status_reader, status_writer) = io::pipe()?;
    flags.add_descriptor("--json-status-fd", status_writer.into());
    // The flags go through a file, because they hold the model's key, which must not be on a command line.
    let args = std::mem::take(&mut flags.args);
    let args: Vec<u8> = args
        .iter()
        .flat_map(|arg| arg.as_bytes().iter().copied().chain([0]))
        .collect();
    flags.add_descriptor("--args", os::file_in_memory(&Zeroizing::new(args))?);

    let mut command = Command::new(bwrap);
    command
        .env_clear()
        .current_dir("/")
        .args(flags.args)
        .arg("--")
        .args(RESTORE_SIGNALS)
        .arg(program)
        .args(arguments);
    os::keep_on_terminal(&mut command, flags.descriptors, &HARNESS_SIGNALS);
    let signals = Signals::new(HARNESS_SIGNALS.into_iter().chain([SIGCHLD]))?;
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
    // The harness may have made the terminal queue input, which must not reach the owner's shell.
    if let Some(terminal) = terminal.filter(os::is_in_foreground) {
        let _ = tcflush(terminal, QueueSelector::IFlush);
    }

    let mut status_json = String::new();
    status_reader.read_to_string(&mut status_json)?;
    match status.code() {
        Some(_) if !status_json.contains("exit-code") => refuse(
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
        let forwarded = signals
            .wait()
            .filter(|signal| *signal == SIGTERM || *signal != SIGCHLD && !on_terminal);
        for signal in forwarded.filter_map(Signal::from_named_raw) {
            // The harness is bubblewrap's grandchild, because the first process of the pid namespace is between
            // them.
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
