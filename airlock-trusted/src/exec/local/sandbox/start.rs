//! Starts bubblewrap, and tells its failure from the command's.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;

use super::Wiring;
use super::flags::Flags;
use crate::registry::local::commands::{SHELL, Sandbox};
use crate::review::api::ShownPlan;
use crate::{home, os};

const COLUMNS: u16 = 80;
const ROWS: u16 = 24;

/// Dropping it kills the sandbox.
pub struct Bubblewrap {
    pub child: Child,
    report: UnixStream,
}

pub struct Started {
    pub bubblewrap: Bubblewrap,
    pub stdout: Receiver,
    /// A terminal has one stream.
    pub stderr: Option<Receiver>,
}

/// The sandbox dies with the calling thread, so this is for the runtime's own threads and never a blocking task.
pub fn start(sandbox: &Sandbox, command: &ShownPlan, wiring: Wiring) -> io::Result<Started> {
    for path in sandbox.bwrap.ancestors().take(2) {
        home::check_not_shared(path).map_err(io::Error::other)?;
    }
    let Flags { words, descriptors } = Flags::of(sandbox, wiring)?;
    let mut bwrap = Command::new(&sandbox.bwrap);
    bwrap.env_clear().current_dir("/").args(words).arg("--chdir").arg(&command.cwd);

    // The first thing inside reports that the sandbox stands. That write fails if the daemon died while it was
    // being built, which is too early for --die-with-parent.
    let (report, reporter) = UnixStream::pair()?;
    report.set_nonblocking(true)?;
    let input = if wiring == Wiring::Terminal { "&1" } else { "/dev/null" };
    bwrap.args(["--", SHELL, "-c", &format!(r#"echo >&0 && exec "$@" <{input}"#), "sh"]);
    bwrap.arg(&command.executable).args(&command.argv).stdin(OwnedFd::from(reporter));

    let (stdout, stderr) = match wiring {
        Wiring::Pipes => {
            let (out, err) = (io::pipe()?, io::pipe()?);
            bwrap.stdout(out.1).stderr(err.1);
            (receiver(out.0.into())?, Some(receiver(err.0.into())?))
        }
        Wiring::Terminal => {
            let (ours, theirs) = os::open_terminal(COLUMNS, ROWS)?;
            bwrap.stdout(theirs.try_clone()?).stderr(theirs);
            (receiver(ours)?, None)
        }
    };
    os::set_apart(&mut bwrap, descriptors, wiring == Wiring::Terminal);
    let child = tokio::process::Command::from(bwrap).spawn()?;
    Ok(Started { bubblewrap: Bubblewrap { child, report }, stdout, stderr })
}

fn receiver(end: OwnedFd) -> io::Result<Receiver> {
    rustix::io::ioctl_fionbio(&end, true)?;
    Receiver::from_owned_fd_unchecked(end)
}

impl Bubblewrap {
    /// Its group holds the first process of the pid namespace, with which the kernel kills all the others.
    pub fn kill(&self) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    /// Ask once, when it has ended.
    pub fn reached_the_command(&self) -> bool {
        (&self.report).read(&mut [0]).is_ok_and(|length| length == 1)
    }
}

impl Drop for Bubblewrap {
    fn drop(&mut self) {
        self.kill();
    }
}
