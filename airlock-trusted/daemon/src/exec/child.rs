//! Runs one plan under a supervisor, with a timeout. What the child prints leaves `exec` only as an `Answer`.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as StdUnixStream;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use super::supervisor::{self, Environment, Job};
use crate::home::{self, Others};
use crate::model::{Answer, Plan, Secrets};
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
    let end = stream(plan, stop, keep_in(&mut output, keep)).await;
    Finished { end, output }
}

/// There is an answer only if the child exited by itself.
pub(super) async fn run_for_agent(plan: &Plan, stop: &CancellationToken) -> (End, Option<Answer>) {
    let mut stdout = Zeroizing::new(Vec::new());
    let mut stderr = Zeroizing::new(Vec::new());
    let on_stdout = keep_in(&mut stdout, Answer::BYTES_TO_READ);
    let on_stderr = keep_in(&mut stderr, Answer::BYTES_TO_READ);
    let (end, secrets) = supervise(plan, stop, on_stdout, on_stderr).await;
    let End::Exited(Some(exit_code)) = end else {
        return (end, None);
    };
    let answer = Answer::of_command(exit_code, &stdout, &stderr, &secrets);
    (end, Some(answer))
}

fn keep_in(output: &mut Vec<u8>, keep: usize) -> impl FnMut(&[u8]) {
    move |bytes| {
        let room = keep - output.len();
        output.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

/// Passes on standard output as it comes.
pub(super) async fn stream(
    plan: &Plan,
    stop: &CancellationToken,
    on_output: impl FnMut(&[u8]),
) -> End {
    supervise(plan, stop, on_output, |_| {}).await.0
}

/// Also gives the secrets that the child was started with, since their files may change while it runs.
async fn supervise(
    plan: &Plan,
    stop: &CancellationToken,
    on_stdout: impl FnMut(&[u8]),
    on_stderr: impl FnMut(&[u8]),
) -> (End, Secrets) {
    if stop.is_cancelled() {
        return (End::NotStarted, Secrets::default());
    }
    let started = encode_job(plan).and_then(|job| Ok((job, start_supervisor()?)));
    let ((job, secrets), (mut supervisor, lifeline)) = match started {
        Ok(started) => started,
        Err(error) => {
            tracing::warn!(
                "{} was not started: {error}",
                plan.command.executable.display()
            );
            return (End::NotStarted, Secrets::default());
        }
    };
    let stdout = supervisor.stdout.take();
    let stderr = supervisor.stderr.take();
    let finish = async {
        let (report, ..) = tokio::join!(
            send_job_and_await_report(lifeline, &job),
            read_output(stdout, on_stdout),
            read_output(stderr, on_stderr)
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
    (end, secrets)
}

fn encode_job(plan: &Plan) -> io::Result<(Zeroizing<Vec<u8>>, Secrets)> {
    let env = environment(plan)?;
    let secrets = secrets_in(&env, plan);
    Ok((Job::new(plan, env).encode()?, secrets))
}

/// Checks the plan's files, and reads its secrets.
pub(super) fn environment(plan: &Plan) -> io::Result<Environment> {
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
    Ok(env)
}

pub(super) fn secrets_in(env: &Environment, plan: &Plan) -> Secrets {
    let secret = env
        .iter()
        .filter(|(name, _)| plan.secret_files.contains_key(name));
    Secrets::new(secret.map(|(_, value)| value.as_str()))
}

fn start_supervisor() -> io::Result<(Child, UnixStream)> {
    let (mut command, lifeline) = supervisor_command()?;
    Ok((command.stderr(Stdio::piped()).spawn()?, lifeline))
}

pub(super) fn supervisor_command() -> io::Result<(Command, UnixStream)> {
    let (ours, theirs) = StdUnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let lifeline = UnixStream::from_std(ours)?;
    let mut command = Command::new(os::OWN_EXECUTABLE);
    command
        .arg0(supervisor::PROGRAM_NAME)
        .env_clear()
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Ok((command, lifeline))
}

pub(super) async fn send_job_and_await_report(
    mut lifeline: UnixStream,
    job: &[u8],
) -> io::Result<End> {
    lifeline.write_all(job).await?;
    let mut report = String::new();
    BufReader::new(&mut lifeline).read_line(&mut report).await?;
    Ok(serde_json::from_str(&report)?)
}

async fn read_output(
    pipe: Option<impl AsyncRead + Unpin>,
    mut on_output: impl FnMut(&[u8]),
) -> io::Result<()> {
    let Some(mut pipe) = pipe else {
        return Ok(());
    };
    let mut chunk = Zeroizing::new(vec![0; 16 * 1024]);
    loop {
        match pipe.read(&mut chunk).await? {
            0 => return Ok(()),
            length => on_output(&chunk[..length]),
        }
    }
}
