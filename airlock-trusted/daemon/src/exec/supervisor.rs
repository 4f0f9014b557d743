//! Runs as a small process between the daemon and a credentialed child, so that nothing outlives the daemon.
//!
//! Its standard input is a socket to the daemon, called the lifeline. The job comes in on it and the report goes
//! back. When it closes, as it does even after `kill -9`, the supervisor kills the child and every descendant.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::child::End;
use super::servers::supervised::ServerJob;
use crate::model::{CommandSpec, OutputFormat, Plan};
use crate::os;

/// `airlock-trusted` acts as a supervisor when started under this name. It has no more power than its caller.
pub const PROGRAM_NAME: &str = "airlock-supervisor";

pub(super) type Environment = Vec<(String, Zeroizing<String>)>;

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub command: CommandSpec,
    pub env: Environment,
    pub memory_bytes: Option<u64>,
    pub stderr: Stderr,
    /// With this, the command is a server, whose input comes from the daemon for as long as it runs.
    pub server: Option<ServerJob>,
}

impl Job {
    pub fn new(plan: &Plan, env: Environment) -> Self {
        Self {
            command: plan.command.clone(),
            env,
            memory_bytes: plan.memory_bytes,
            stderr: match plan.output_format {
                OutputFormat::GitMessages => Stderr::WithStdout,
                OutputFormat::ForAgent => Stderr::Apart,
                OutputFormat::Unknown | OutputFormat::GitHubReply { .. } => Stderr::Discarded,
            },
            server: None,
        }
    }

    pub fn encode(&self) -> io::Result<Zeroizing<Vec<u8>>> {
        let mut line = Zeroizing::new(serde_json::to_vec(self)?);
        line.push(b'\n');
        Ok(line)
    }
}

/// Where the child's standard error goes.
#[derive(Serialize, Deserialize)]
pub(super) enum Stderr {
    Discarded,
    WithStdout,
    /// To the supervisor's own standard error.
    Apart,
}

pub fn main() -> io::Result<()> {
    let lifeline = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let end = match start(&lifeline) {
        Ok(mut child) => {
            let watched = os::await_exit_or_hangup(&child, &lifeline);
            // This has no effect on a child that has already exited.
            let _ = child.kill();
            let status = child.wait();
            os::kill_descendants();
            watched
                .and(status)
                .map_or(End::Lost, |status| End::Exited(status.code()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => End::Missing,
        Err(_) => End::NotStarted,
    };
    (&lifeline).write_all(format!("{}\n", serde_json::to_string(&end)?).as_bytes())
}

fn start(lifeline: &UnixStream) -> io::Result<Child> {
    os::hide_memory()?;
    os::become_supervisor()?;
    let mut line = Zeroizing::new(String::new());
    BufReader::new(lifeline).read_line(&mut line)?;
    let Job {
        command,
        env,
        memory_bytes,
        stderr,
        server,
    } = serde_json::from_str(&line)?;
    if memory_bytes.is_some() {
        // It fails only where the limit is lower already.
        let _ = setrlimit(
            Resource::Data,
            Rlimit {
                current: memory_bytes,
                maximum: memory_bytes,
            },
        );
    }

    if let Some(server) = server {
        // The owner's commands show the standard error. The daemon discards it.
        return server
            .start(command, &env)
            .inspect_err(|error| _ = writeln!(io::stderr(), "airlock: {error}"));
    }

    // A thread writes the input, because a child may exit or hang without reading all of it.
    let (stdin, mut stdin_writer) = io::pipe()?;
    let body = command.stdin.unwrap_or_default();
    std::thread::Builder::new().spawn(move || stdin_writer.write_all(body.as_bytes()))?;

    os::die_with_this_thread(&mut Command::new(command.executable))
        .args(command.argv)
        .env_clear()
        .envs(env.iter().map(|(name, value)| (name, value.as_str())))
        .current_dir(command.cwd)
        .stdin(stdin)
        .stderr(match stderr {
            Stderr::Discarded => Stdio::null(),
            Stderr::WithStdout => io::stdout().into(),
            Stderr::Apart => Stdio::inherit(),
        })
        .spawn()
}
