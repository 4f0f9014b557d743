//! Starts bubblewrap in a way that lets its own failure be told apart from the command's.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use tokio::net::unix::pipe::Receiver;

use super::IoMode;
use super::flags::Flags;
use crate::actions::local::commands::{SHELL, Sandbox};
use crate::home;
use crate::model::CommandSpec;
use crate::os::{self, OutputTarget, SessionLeader};

const COLUMNS: u16 = 80;
const ROWS: u16 = 24;

pub struct Bubblewrap {
    /// Its process group holds the first process of the pid namespace. When that dies, the kernel kills all the
    /// others.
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
pub fn start(sandbox: &Sandbox, command: &CommandSpec, io_mode: IoMode) -> io::Result<Started> {
    home::check_program_not_shared(&sandbox.bwrap).map_err(io::Error::other)?;
    let mut flags = Flags::of(sandbox, io_mode)?;
    flags.add([Path::new("--chdir"), &command.cwd]);

    // The first thing that runs inside reports that the sandbox is ready. That write fails if the daemon died
    // during the setup, which is too early for --die-with-parent.
    let (report, reporter) = UnixStream::pair()?;
    report.set_nonblocking(true)?;
    let script = match io_mode {
        IoMode::Pipes => r#"echo >&0 && exec "$@" </dev/null"#,
        // If bubblewrap's own output were a terminal, it would spend time mounting it as /dev/console. The input is
        // opened as /dev/tty, so that a program that asks for its name gets one that exists inside.
        IoMode::Terminal => r#"exec <>/dev/tty && echo && exec "$@" >&2"#,
    };
    flags.add(["--", SHELL, "-c", script, "sh"]);
    flags.add([&command.executable]);
    flags.add(&command.argv);

    let (stdout, stderr, output_target) = match io_mode {
        IoMode::Pipes => {
            let (out_reader, out_writer) = io::pipe()?;
            let (err_reader, err_writer) = io::pipe()?;
            (
                out_reader.into(),
                Some(err_reader.into()),
                OutputTarget::Pipes(out_writer.into(), err_writer.into()),
            )
        }
        IoMode::Terminal => {
            let (ours, theirs) = os::open_terminal(COLUMNS, ROWS)?;
            (ours, None, theirs)
        }
    };
    let stdout = receiver(stdout)?;
    let stderr = stderr.map(receiver).transpose()?;
    let process = SessionLeader::start(
        sandbox.bwrap.as_os_str(),
        &flags.args,
        reporter.into(),
        output_target,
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
    /// Whether the sandbox got as far as starting the command. Call this once, after bubblewrap has ended.
    pub fn command_started(&self) -> bool {
        (&self.report)
            .read(&mut [0])
            .is_ok_and(|length| length == 1)
    }
}
