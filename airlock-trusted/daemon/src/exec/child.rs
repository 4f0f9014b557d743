//! Runs one plan under a supervisor, with a timeout. What the child prints never leaves `exec`.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStdout, Command};
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use super::supervisor::{self, Job};
use crate::home::{self, Others};
use crate::model::{OutputFormat, Plan};
use crate::os;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum End {
    Missing,
    NotStarted,
    /// There is no code if a signal ended the child.
    Exited(Option<i32>),
    TimedOut,
    Stopped,
    /// The supervisor went away without a report.
    Lost,
}

pub(super) struct Finished {
    pub end: End,
    pub output: Zeroizing<Vec<u8>>,
}

/// Keeps the first `keep` bytes of standard output and discards the rest.
pub(super) async fn run(plan: &Plan, keep: usize, stop: &CancellationToken) -> Finished {
    let mut output = Zeroizing::new(Vec::new());
    let end = stream(plan, stop, |bytes| {
        let room = keep - output.len();
        output.extend_from_slice(&bytes[..bytes.len().min(room)]);
    })
    .await;
    Finished { end, output }
}

/// Passes on standard output as it comes.
pub(super) async fn stream(
    plan: &Plan,
    stop: &CancellationToken,
    on_output: impl FnMut(&[u8]),
) -> End {
    if stop.is_cancelled() {
        return End::NotStarted;
    }
    let started = encode_job(plan).and_then(|job| Ok((job, start_supervisor()?)));
    let (job, (mut supervisor, lifeline)) = match started {
        Ok(started) => started,
        Err(error) => {
            tracing::warn!(
                "{} was not started: {error}",
                plan.command.executable.display()
            );
            return End::NotStarted;
        }
    };
    let stdout = supervisor.stdout.take();
    let finish = async {
        let (report, _) = tokio::join!(
            send_job_and_await_report(lifeline, &job),
            read_output(stdout, on_output)
        );
        report
    };
    // Every branch drops the lifeline socket, which makes the supervisor kill whatever is left.
    let end = tokio::select! {
        biased;
        () = stop.cancelled() => End::Stopped,
        end = finish => end.unwrap_or(End::Lost),
        () = tokio::time::sleep(Duration::from_secs(plan.command.timeout_seconds.into())) => End::TimedOut,
    };
    let _ = supervisor.wait().await;
    end
}

fn encode_job(plan: &Plan) -> io::Result<Zeroizing<Vec<u8>>> {
    plan.check_files().map_err(io::Error::other)?;
    home::create_dir(&plan.command.cwd, 0o700).map_err(io::Error::other)?;
    let mut env: Vec<_> = plan
        .env
        .iter()
        .map(|(name, value)| (name.clone(), Zeroizing::new(value.clone())))
        .collect();
    for (name, path) in &plan.secret_files {
        let secret = home::read_trusted(path, Others::KeepOut).map_err(io::Error::other)?;
        // A program may take an empty variable for none, and fall back on a wider login.
        if secret.trim().is_empty() {
            return Err(io::Error::other(format!("{} is empty", path.display())));
        }
        env.push((
            name.clone(),
            Zeroizing::new(secret.trim_end_matches(['\r', '\n']).to_owned()),
        ));
    }
    let mut line = Zeroizing::new(serde_json::to_vec(&Job {
        command: plan.command.clone(),
        env,
        memory_bytes: plan.memory_bytes,
        reads_stderr: matches!(plan.output_format, OutputFormat::GitMessages),
    })?);
    line.push(b'\n');
    Ok(line)
}

fn start_supervisor() -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = StdUnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let lifeline = UnixStream::from_std(ours)?;
    let supervisor = Command::new(os::OWN_EXECUTABLE)
        .arg0(supervisor::PROGRAM_NAME)
        .env_clear()
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    Ok((supervisor, lifeline))
}

async fn send_job_and_await_report(mut lifeline: UnixStream, job: &[u8]) -> io::Result<End> {
    lifeline.write_all(job).await?;
    let mut report = String::new();
    BufReader::new(&mut lifeline).read_line(&mut report).await?;
    Ok(serde_json::from_str(&report)?)
}

async fn read_output(
    stdout: Option<ChildStdout>,
    mut on_output: impl FnMut(&[u8]),
) -> io::Result<()> {
    let Some(mut stdout) = stdout else {
        return Ok(());
    };
    let mut chunk = Zeroizing::new(vec![0; 16 * 1024]);
    loop {
        match stdout.read(&mut chunk).await? {
            0 => return Ok(()),
            length => on_output(&chunk[..length]),
        }
    }
}
