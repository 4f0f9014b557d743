//! Starts bubblewrap, and tells its failure from the command's.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use tokio::net::unix::pipe::Receiver;

use super::Wiring;
use super::flags::Flags;
use crate::actions::local::commands::{SHELL, Sandbox};
use crate::home;
use crate::model::CommandSpec;
use crate::os::{self, OutputTarget, SessionLeader};

const COLUMNS: u16 = 80;
const ROWS: u16 = 24;

pub struct Bubblewrap {
    /// Its group holds the first process of the pid namespace, with which the kernel kills all the others.
    pub process: SessionLeader,
    report: UnixStream,
}

pub struct Started {
    pub bubblewrap: Bubblewrap,
    pub stdout: Receiver,
    /// A terminal has one stream.
    pub stderr: Option<Receiver>,
}

/// The sandbox dies with the calling thread, so this is for the runtime's own threads and never a blocking task.
pub fn start(sandbox: &Sandbox, command: &CommandSpec, wiring: Wiring) -> io::Result<Started> {
    for path in sandbox.bwrap.ancestors().take(2) {
        home::check_not_shared(path).map_err(io::Error::other)?;
    }
    let mut flags = Flags::of(sandbox, wiring)?;
    flags.add([Path::new("--chdir"), &command.cwd]);

    // The first thing inside reports that the sandbox stands. That write fails if the daemon died while it was
    // being built, which is too early for --die-with-parent.
    let (report, reporter) = UnixStream::pair()?;
    report.set_nonblocking(true)?;
    let script = match wiring {
        Wiring::Pipes => r#"echo >&0 && exec "$@" </dev/null"#,
        // With a terminal for its own output, bubblewrap would take the time to mount it as /dev/console.
        // The input goes by a name that exists inside, for programs that ask for it.
        Wiring::Terminal => r#"exec <>/dev/tty && echo && exec "$@" >&2"#,
    };
    flags.add(["--", SHELL, "-c", script, "sh"]);
    flags.add([&command.executable]);
    flags.add(&command.argv);

    let (stdout, stderr, outlet) = match wiring {
        Wiring::Pipes => {
            let (out, err) = (io::pipe()?, io::pipe()?);
            (
                out.0.into(),
                Some(err.0.into()),
                OutputTarget::Pipes(out.1.into(), err.1.into()),
            )
        }
        Wiring::Terminal => {
            let (ours, theirs) = os::open_terminal(COLUMNS, ROWS)?;
            (ours, None, theirs)
        }
    };
    let (stdout, stderr) = (receiver(stdout)?, stderr.map(receiver).transpose()?);
    let process = SessionLeader::start(
        sandbox.bwrap.as_os_str(),
        &flags.words,
        reporter.into(),
        outlet,
        &flags.descriptors,
    )?;
    Ok(Started {
        bubblewrap: Bubblewrap { process, report },
        stdout,
        stderr,
    })
}

fn receiver(end: OwnedFd) -> io::Result<Receiver> {
    rustix::io::ioctl_fionbio(&end, true)?;
    Receiver::from_owned_fd_unchecked(end)
}

impl Bubblewrap {
    /// Ask once, when it has ended.
    pub fn reached_the_command(&self) -> bool {
        (&self.report)
            .read(&mut [0])
            .is_ok_and(|length| length == 1)
    }
}
