//! Starts bubblewrap on this terminal, and stays until the harness ends.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::thread;

use airlock_daemon::exec::local::sandbox::flags::Flags;
use airlock_daemon::{home, os};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::job_control::{self, Job};
use super::{Result, refuse, restrictions};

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
    home::check_program_not_shared(bwrap)?;
    let (mut status_reader, status_writer) = io::pipe()?;
    flags.add_descriptor("--json-status-fd", status_writer.into());
    // The flags hold the model's key.
    flags.keep_off_command_line()?;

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
    let terminal = File::open("/dev/tty").ok();
    let status = while_running(command, |child| wait(child, signals, terminal.as_ref()))?;
    if let Some(terminal) = terminal.filter(os::is_in_foreground) {
        job_control::discard_input(&terminal);
    }

    let mut status_json = String::new();
    status_reader.read_to_string(&mut status_json)?;
    match status.code() {
        Some(_) if !status_json.contains("exit-code") => refuse(
            "the sandbox did not start. It needs user namespaces, and a bubblewrap that has --bind-fd. `airlock-trusted \
             doctor` prints the steps",
        ),
        code => Ok(code
            .or(status.signal().map(|signal| 128 + signal))
            .and_then(|code| code.try_into().ok())
            .unwrap_or(1)),
    }
}

/// Starts bubblewrap from a thread of its own. Landlock then restricts that thread alone, and this process can still
/// signal the rest of its job. The thread stays until `wait` returns, since bubblewrap dies with it.
fn while_running(
    mut command: Command,
    wait: impl FnOnce(Child) -> io::Result<ExitStatus>,
) -> Result<ExitStatus> {
    let (send_child, receive_child) = mpsc::channel();
    let (_waiting, until_done) = mpsc::channel::<()>();
    thread::Builder::new().spawn(move || {
        let child = restrictions::close_abstract_sockets()
            .or_else(refuse)
            .and_then(|()| spawn(&mut command));
        drop(command);
        let _ = send_child.send(child);
        let _ = until_done.recv();
    })?;
    let child = receive_child.recv().map_err(io::Error::other)??;
    Ok(wait(child)?)
}

fn spawn(bwrap: &mut Command) -> Result<Child> {
    match bwrap.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => refuse(format!(
            "confining needs bubblewrap, and {} is not there. Install it (`apt install bubblewrap` or `dnf install \
             bubblewrap`), or give its path as `sandbox.bwrap`",
            bwrap.get_program().display()
        )),
        spawned => Ok(spawned?),
    }
}

fn wait(mut bwrap: Child, mut signals: Signals, terminal: Option<&File>) -> io::Result<ExitStatus> {
    let (send_signal, caught) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        signals
            .forever()
            .try_for_each(|signal| send_signal.send(signal))
    })?;
    let mut job = terminal.map(|terminal| Job::new(terminal, Pid::from_child(&bwrap)));
    loop {
        if let Some(status) = bwrap.try_wait()? {
            return Ok(status);
        }
        let signal = match &mut job {
            Some(job) => {
                let signal = caught.recv_timeout(job_control::LOOK_EVERY).ok();
                if signal.is_none() {
                    job.stop_with_harness();
                }
                signal
            }
            None => Some(caught.recv().map_err(io::Error::other)?),
        };
        // A terminal sends its own signals to the harness too.
        let is_forwarded =
            |signal: &i32| *signal == SIGTERM || *signal != SIGCHLD && terminal.is_none();
        if let Some(signal) = signal.filter(is_forwarded).and_then(Signal::from_named_raw) {
            let inside = job_control::processes_inside(Pid::from_child(&bwrap));
            if inside.is_empty() {
                bwrap.kill()?;
            }
            for process in inside {
                let _ = kill_process(process, signal);
            }
        }
    }
}
