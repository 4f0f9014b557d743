//! Runs one command under bubblewrap. When [`run`] returns, all that the command started has been killed.

pub mod filter;
pub mod flags;
mod start;

use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

use airlock_proto::text::safe;
use rustix::buffer::spare_capacity;
use tokio::net::unix::pipe::Receiver;
use tokio_util::sync::CancellationToken;

use self::start::{Started, start};
use crate::actions::local::commands::Sandbox;
use crate::model::CommandSpec;
use crate::os::SessionLeader;

/// This much of bubblewrap's error message is kept.
const ERROR_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum IoMode {
    /// The output goes to two pipes, and the input is empty.
    Pipes,
    /// The command gets a controlling terminal, all of whose output is [`Stream::Out`].
    Terminal,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

pub enum End<Reason> {
    /// If a signal ended the command, this is 128 plus the signal's number.
    Exited(i32),
    TimedOut,
    Stopped,
    /// The caller refused to take more output.
    Aborted(Reason),
}

#[derive(Debug, thiserror::Error)]
pub enum NotStarted {
    #[error("Nothing ran, because it was stopped first.")]
    Stopped,
    #[error(
        "Nothing ran, because the sandbox needs bubblewrap and {0} is not there. The owner can install it \
         (`apt install bubblewrap` or `dnf install bubblewrap`), or give its path as `sandbox.bwrap`."
    )]
    Missing(String),
    #[error("Nothing ran, because the sandbox could not be prepared ({0}). Tell the user.")]
    SetupFailed(io::Error),
    #[error(
        "Nothing ran, because the sandbox did not start ({0}). It needs user namespaces, and bubblewrap 0.10 or an \
         older one that has --bind-fd. `airlock-trusted doctor` gives the owner the steps."
    )]
    Failed(String),
}

/// Runs the command, and passes its output to `on_output` as it comes. The command's `stdin` is not used.
pub(in crate::exec) async fn run<Reason>(
    sandbox: &Sandbox,
    command: &CommandSpec,
    io_mode: IoMode,
    stop: &CancellationToken,
    mut on_output: impl FnMut(Stream, &[u8]) -> ControlFlow<Reason>,
) -> Result<End<Reason>, NotStarted> {
    let Started {
        mut bubblewrap,
        stdout,
        mut stderr,
    } = start(sandbox, command, io_mode).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if !sandbox.bwrap.exists() => {
            NotStarted::Missing(sandbox.bwrap.display().to_string())
        }
        _ => NotStarted::SetupFailed(error),
    })?;
    let mut stdout = Some(stdout);
    let mut first_output = Vec::new();
    let finish = async {
        while stdout.is_some() || stderr.is_some() {
            let (stream, bytes) = tokio::select! {
                bytes = read(&mut stdout, &bubblewrap.process) => (Stream::Out, bytes),
                bytes = read(&mut stderr, &bubblewrap.process) => (Stream::Err, bytes),
            };
            first_output.extend(bytes.iter().take(ERROR_BYTES - first_output.len()));
            if let ControlFlow::Break(reason) = on_output(stream, &bytes) {
                return End::Aborted(reason);
            }
            // A command that never stops printing must not keep the thread.
            tokio::task::coop::consume_budget().await;
        }
        End::Exited(bubblewrap.process.wait().await.unwrap_or(-1))
    };
    let end = tokio::select! {
        biased;
        () = stop.cancelled() => End::Stopped,
        () = tokio::time::sleep(Duration::from_secs(command.timeout_seconds.into())) => End::TimedOut,
        end = finish => end,
    };
    bubblewrap.process.kill_group();
    bubblewrap.process.wait().await;
    match end {
        end if bubblewrap.command_started() => Ok(end),
        End::Stopped => Err(NotStarted::Stopped),
        _ if first_output.is_empty() => Err(NotStarted::Failed("it gave no reason".to_owned())),
        _ => Err(NotStarted::Failed(safe(
            String::from_utf8_lossy(&first_output).trim(),
        ))),
    }
}

/// Reads the next bytes. At the end of the stream, which a terminal reports as an error, it returns none and sets
/// the stream to `None`.
async fn read(stream: &mut Option<Receiver>, writer: &SessionLeader) -> Vec<u8> {
    let Some(open) = stream else {
        return std::future::pending().await;
    };
    let mut bytes = Vec::with_capacity(16 * 1024);
    loop {
        let read = tokio::select! {
            ready = open.readable() => ready.and_then(|()| open.try_read_buf(&mut bytes)),
            // Everything that the command wrote is readable now, so there is no need to wait for the kernel to tear
            // the sandbox down.
            Ok(()) = writer.ended() => {
                writer.kill_group();
                Ok(rustix::io::read(&*open, spare_capacity(&mut bytes)).unwrap_or(0))
            }
        };
        match read {
            Ok(1..) => return bytes,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    *stream = None;
    bytes
}
