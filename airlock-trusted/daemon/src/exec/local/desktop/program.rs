//! Starts desktop programs. They run without a supervisor, because they are meant to leave a process behind, such
//! as the clipboard's owner or a browser.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use airlock_proto::limits::MIB;
use airlock_proto::local::ResultCode;
use airlock_proto::text::safe;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::actions::local::desktop::Launch;
use crate::model::Output;
use crate::os;

pub(super) type Env = BTreeMap<String, String>;

/// `xdg-open` may run for as long as the browser does. If it has not failed after this long, that counts as a
/// success.
const DETACH_TIME: Duration = Duration::from_secs(3);
const STDERR_BYTES: usize = 500;
/// The programs print one of these, in any letter case, when they can't reach the display.
const NO_DISPLAY_PHRASES: [&str; 4] = [
    "open display",
    "open x display",
    "connect to a wayland",
    "create display",
];

pub(super) enum Failure {
    /// The program did not start, or reading from it or waiting for it failed.
    Broken(Output),
    /// The program printed too much. This holds the start of its output.
    Overflow(Vec<u8>),
    Exited {
        program: String,
        status: ExitStatus,
        stderr: String,
    },
}

impl Failure {
    pub fn exited(launch: &Launch, status: ExitStatus, stderr: &[u8]) -> Self {
        let stderr = String::from_utf8_lossy(stderr)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Self::Exited {
            program: launch.executable.display().to_string(),
            status,
            stderr,
        }
    }

    pub fn not_started(launch: &Launch, error: &io::Error) -> Self {
        let advice = match launch.program {
            Some(program) if error.kind() == ErrorKind::NotFound => {
                format!(" that it needs {}", program.package())
            }
            _ => String::new(),
        };
        let message = format!(
            "{} could not be started: {error}. Tell the user{advice}.",
            launch.executable.display()
        );
        Self::Broken(Output::failure(ResultCode::SpawnFailed, message))
    }

    pub fn stderr_contains(&self, phrases: &[&str]) -> bool {
        let Self::Exited { stderr, .. } = self else {
            return false;
        };
        phrases
            .iter()
            .any(|phrase| stderr.to_lowercase().contains(&phrase.to_lowercase()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(Output::failure(
            ResultCode::IoError,
            format!("{error}. Tell the user."),
        ))
    }
}

impl From<Failure> for Output {
    fn from(failure: Failure) -> Self {
        match failure {
            _ if failure.stderr_contains(&NO_DISPLAY_PHRASES) => Self::failure(
                ResultCode::NoDisplay,
                "Airlock can't reach the display: the desktop session has ended, or doesn't let it in. Tell the user.",
            ),
            Failure::Broken(output) => output,
            Failure::Overflow(start) => {
                let limit = (start.len() - 1) as f64 / MIB as f64;
                Self::failure(
                    ResultCode::TooLarge,
                    format!("The result is over the limit of {limit} MiB. Tell the user."),
                )
            }
            Failure::Exited {
                program,
                status,
                stderr,
            } => {
                let detail = if stderr.is_empty() {
                    stderr
                } else {
                    format!(": {}", safe(&stderr))
                };
                Self::failure(
                    ResultCode::NonzeroExit,
                    format!("{program} failed ({status}){detail}. Tell the user."),
                )
            }
        }
    }
}

/// Builds a command that inherits nothing from the daemon: no terminal, folder, streams or variables.
pub(super) fn command(launch: &Launch, env: &Env) -> std::process::Command {
    let mut command = std::process::Command::new(&launch.executable);
    os::in_own_session(&mut command)
        .args(&launch.argv)
        .env_clear()
        .envs(env)
        .current_dir("/");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

/// Runs a program to its end, and returns what it printed.
pub(super) async fn read_output(
    launch: &Launch,
    env: &Env,
    limit: usize,
) -> Result<Vec<u8>, Failure> {
    let mut running = Running::start(launch, env, Stdio::null(), Stdio::piped())?;
    let printed = read_at_most(running.0.stdout.take(), limit + 1).await?;
    if printed.len() > limit {
        return Err(Failure::Overflow(printed));
    }
    running.finish(launch).await.map(|()| printed)
}

/// Runs a program to its end with this on its standard input.
pub(super) async fn run_with_input(
    launch: &Launch,
    env: &Env,
    input: &[u8],
) -> Result<(), Failure> {
    let mut running = Running::start(launch, env, Stdio::piped(), Stdio::null())?;
    if let Some(mut stdin) = running.0.stdin.take() {
        // A program that stops reading has failed, and its exit status says why.
        let _ = stdin.write_all(input).await;
    }
    running.finish(launch).await
}

/// Starts a program that may keep running, and reports an error only if it fails at once.
pub(super) async fn start_detached(launch: &Launch, env: &Env) -> Result<(), Output> {
    let mut child = Command::from(command(launch, env))
        .spawn()
        .map_err(|error| Failure::not_started(launch, &error))?;
    let ended = tokio::spawn(async move { child.wait().await });
    match timeout(DETACH_TIME, ended).await {
        Ok(Ok(Ok(status))) if !status.success() => Err(Failure::exited(launch, status, b"").into()),
        _ => Ok(()),
    }
}

/// If this is dropped before the program ends, the program and all that it started are killed.
struct Running(Child);

impl Running {
    fn start(launch: &Launch, env: &Env, stdin: Stdio, stdout: Stdio) -> Result<Self, Failure> {
        let mut command = command(launch, env);
        os::die_with_this_thread(&mut command)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(Stdio::piped());
        Command::from(command)
            .spawn()
            .map(Self)
            .map_err(|error| Failure::not_started(launch, &error))
    }

    async fn finish(mut self, launch: &Launch) -> Result<(), Failure> {
        let status = self.0.wait().await?;
        if status.success() {
            // A process that it left behind may hold its standard error open, so that is read only after a failure.
            return Ok(());
        }
        let stderr = read_at_most(self.0.stderr.take(), STDERR_BYTES).await?;
        Err(Failure::exited(launch, status, &stderr))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The child has an id only until it is reaped, and until then no other group can have that number.
        if let Some(group) = self
            .0
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

async fn read_at_most(stream: Option<impl AsyncRead + Unpin>, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(limit as u64).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
