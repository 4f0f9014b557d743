//! Tracks the applications that this daemon started. They outlive it, since they may hold a person's unsaved work.

use std::collections::BTreeMap;
use std::process::{Child, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use airlock_proto::local::ResultCode;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::POLL_INTERVAL;
use super::program::{self, Env, Failure};
use crate::actions::local::desktop::Launch;
use crate::model::Output;
use crate::os;

/// How long a new application is watched for a failure to start.
const START_TIME: Duration = Duration::from_secs(1);
const CLOSE_TIME: Duration = Duration::from_secs(5);

/// Each child leads a process group. It is reaped only once the group is empty, so its id can't be reused by an
/// unrelated process.
#[derive(Default)]
pub(super) struct Apps(Mutex<BTreeMap<String, Child>>);

impl Apps {
    pub async fn open(&self, name: String, launch: &Launch, env: &Env) -> Result<Output, Output> {
        {
            let mut started = self.started();
            if is_running(&mut started, &name) {
                return Ok(Output::success().with("already_running", true));
            }
            let child = program::command(launch, env)
                .spawn()
                .map_err(|error| Failure::not_started(launch, &error))?;
            started.insert(name.clone(), child);
        }
        match timeout(START_TIME, self.wait_for_exit(&name)).await {
            Ok(Some(status)) if status.code().is_some_and(|code| code != 0) => {
                Err(Failure::exited(launch, status, b"").into())
            }
            _ => Ok(Output::success()),
        }
    }

    /// Asks the application to exit, and never forces it.
    pub async fn close(&self, name: &str) -> Result<Output, Output> {
        let not_running = || {
            let message = "Airlock has not started this application, or it has ended. Only the user can close another.";
            Output::failure(ResultCode::NotFound, message)
        };
        {
            let started = self.started();
            let group = started
                .get(name)
                .map(Pid::from_child)
                .filter(|&group| os::group_is_alive(group));
            kill_process_group(group.ok_or_else(not_running)?, Signal::TERM)
                .map_err(std::io::Error::from)?;
        }
        let still_open = |_| {
            let message = "It was asked to close and is still open, perhaps to have work saved. Tell the user.";
            Output::failure(ResultCode::Timeout, message)
        };
        timeout(CLOSE_TIME, self.wait_for_exit(name))
            .await
            .map(|_| Output::success())
            .map_err(still_open)
    }

    pub fn list(&self, names: Vec<String>) -> Output {
        let mut started = self.started();
        let row = |name: String| json!({"name": name, "running": is_running(&mut started, &name)});
        Output::success().with("apps", names.into_iter().map(row).collect::<Value>())
    }

    async fn wait_for_exit(&self, name: &str) -> Option<ExitStatus> {
        loop {
            {
                let mut started = self.started();
                if !os::group_is_alive(Pid::from_child(started.get(name)?)) {
                    return reap(&mut started, name);
                }
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    fn started(&self) -> MutexGuard<'_, BTreeMap<String, Child>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether the application is still running. One that has ended is reaped and forgotten.
fn is_running(started: &mut BTreeMap<String, Child>, name: &str) -> bool {
    let is_alive = started
        .get(name)
        .is_some_and(|child| os::group_is_alive(Pid::from_child(child)));
    if !is_alive {
        reap(started, name);
    }
    is_alive
}

fn reap(started: &mut BTreeMap<String, Child>, name: &str) -> Option<ExitStatus> {
    started.remove(name)?.try_wait().ok()?
}
