//! Starts a server under a supervisor, and ends it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use airlock_proto::text::safe;
use tokio::net::unix::pipe;
use tokio::process::ChildStdout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::supervised::ServerJob;
use super::{ServerError, code_writers};
use crate::actions::{Access, Registry};
use crate::exec::child;
use crate::exec::confinement::{self, Layout, Mounts, NETWORK_FILES};
use crate::exec::supervisor::{Environment, Job};
use crate::model::{Plan, Secrets, ServerSandbox};
use crate::os;

/// How long a server has to exit by itself once its input is closed.
pub const GRACE: Duration = Duration::from_secs(1);

/// All that a server is started with, after its program and its secret files have passed their checks.
///
/// A running server can take a call only if it was started with an equal one.
#[derive(PartialEq)]
pub struct Launch {
    name: String,
    plan: Plan,
    env: Environment,
    /// The credentials that its sandbox hides.
    hidden: BTreeSet<PathBuf>,
}

/// Dropping this ends the server and all that it started.
pub struct Process {
    _keep_running: DropGuard,
    /// This is cancelled once they are all gone.
    pub gone: CancellationToken,
}

impl Launch {
    pub fn of(name: &str, mut plan: Plan, registry: &Registry) -> Result<Self, ServerError> {
        plan.command.stdin = None;
        let env = child::environment(&plan)?;
        Ok(Self {
            name: name.to_owned(),
            plan,
            env,
            hidden: registry.secrets.clone(),
        })
    }

    /// Whether these settings would start the server in the same way. The secrets are not read again.
    pub fn fits(&self, registry: &Registry) -> bool {
        let server = registry.server(&self.name);
        server.is_some_and(|server| *server.launch == self.plan) && registry.secrets == self.hidden
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.plan.command.timeout_seconds.into())
    }

    pub fn secrets(&self) -> Secrets {
        child::secrets_in(&self.env, &self.plan)
    }

    /// Without `stderr`, the server's standard error is discarded.
    pub fn start(
        &self,
        registry: &Registry,
        stderr: Option<&OwnedFd>,
    ) -> Result<(Process, pipe::Sender, ChildStdout), ServerError> {
        let program = &self.plan.command.executable;
        if !program.is_file() {
            return Err(ServerError::NotStarted(format!(
                "there is no {}. Install it, or correct `command`",
                program.display()
            )));
        }
        code_writers::check(&self.name, registry).map_err(ServerError::NotStarted)?;
        let sandbox = match &self.plan.sandbox {
            Some(sandbox) => Some((
                sandbox.bwrap.clone(),
                self.layout(sandbox, registry, stderr)
                    .map_err(ServerError::NotStarted)?,
            )),
            None => None,
        };
        let (input, its_input) = pipe::pipe()?;
        let its_input = its_input.into_blocking_fd()?;
        let mut job = Job::new(&self.plan, self.env.clone());
        job.server = Some(ServerJob {
            input: its_input.as_raw_fd(),
            sandbox,
        });
        let job = job.encode()?;

        let (mut command, lifeline) = child::supervisor_command()?;
        if let Some(stderr) = stderr {
            command.stderr(Stdio::from(stderr.try_clone()?));
        }
        os::pass_descriptors(command.as_std_mut(), vec![its_input]);
        let mut supervisor = command.spawn()?;
        let output = supervisor.stdout.take().ok_or(ServerError::Exited)?;

        let stop = CancellationToken::new();
        let gone = CancellationToken::new();
        let process = Process {
            _keep_running: stop.clone().drop_guard(),
            gone: gone.clone(),
        };
        tokio::spawn(async move {
            let overdue = async {
                stop.cancelled().await;
                tokio::time::sleep(GRACE).await;
            };
            // Both branches drop the lifeline, which makes the supervisor kill whatever is left.
            tokio::select! {
                _ = child::send_job_and_await_report(lifeline, &job) => {}
                () = overdue => {}
            }
            let _ = supervisor.wait().await;
            gone.cancel();
        });
        Ok((process, input, output))
    }

    fn layout(
        &self,
        sandbox: &ServerSandbox,
        registry: &Registry,
        stderr: Option<&OwnedFd>,
    ) -> Result<Layout, String> {
        if !sandbox.bwrap.is_file() {
            return Err(format!(
                "its sandbox needs bubblewrap, and {} is not there. Install it (`apt install bubblewrap` or \
                 `dnf install bubblewrap`), or give its path as `sandbox.bwrap`",
                sandbox.bwrap.display()
            ));
        }
        let mut mounts = Mounts::new(registry)?;
        for (paths, access) in [
            (&sandbox.write, Access::Write),
            (&sandbox.read, Access::Read),
        ] {
            for path in paths {
                mounts.grant_exactly(path, access)?;
            }
        }

        let command = &self.plan.command;
        let search_path = self.plan.search_path();
        confinement::show_installation(&mut mounts, &command.executable, search_path);
        // The program may be an interpreter, and the server the script that it is given.
        let files = self.plan.argument_files();
        for file in files.filter(|file| !registry.is_writable_by_an_agent(file)) {
            if let Err(why) = confinement::show_argument_file(&mut mounts, file, search_path)
                && !mounts.is_there_inside(file)
            {
                self.warn(
                    &format!("is not shown a file among its arguments: {why}."),
                    stderr,
                );
            }
        }
        for file in NETWORK_FILES {
            mounts.show_if_allowed(Path::new(file));
        }
        Ok(mounts.layout())
    }

    /// The owner's commands show the server's standard error, and the daemon has its log.
    fn warn(&self, what: &str, stderr: Option<&OwnedFd>) {
        let warning = format!("the server {} {}", self.name, safe(what));
        match stderr.and_then(|stderr| stderr.try_clone().ok()) {
            Some(stderr) => {
                let _ = writeln!(File::from(stderr), "airlock: {warning}");
            }
            None => tracing::warn!("{warning}"),
        }
    }
}
