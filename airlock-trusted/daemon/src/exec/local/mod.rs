//! Carries out local actions, whose output goes to the agent's session and is never stored or logged.

mod commands;
mod desktop;
mod files;
mod move_entry;
pub mod sandbox;
mod target_snapshot;
mod terminal;
mod tree;
pub(super) mod workspace;

use std::sync::{Arc, Mutex};

use airlock_proto::local::ResultCode;
use tokio_util::sync::CancellationToken;

use crate::actions::local::{LocalPlan, TargetSnapshot, Targets, TaskKind};
use crate::model::Output;

#[derive(Default)]
pub(super) struct Runner {
    desktop: desktop::Desktop,
    /// This is held from checking a file's digest until replacing it, so that only one of two such writes succeeds.
    replace_lock: Arc<Mutex<()>>,
}

impl Runner {
    pub async fn run(&self, plan: LocalPlan, stop: &CancellationToken) -> Output {
        self.try_run(plan, stop)
            .await
            .unwrap_or_else(|failure| failure)
    }

    async fn try_run(&self, plan: LocalPlan, stop: &CancellationToken) -> Result<Output, Output> {
        let reviewed = plan.snapshot.map(|snapshot| snapshot.identity);
        if let Some(reviewed) = reviewed
            && let Some(targets) = plan.task.targets()
            && !snapshot(targets)
                .await
                .is_ok_and(|now| now.identity == reviewed)
        {
            return Err(Output::target_changed());
        }
        if stop.is_cancelled() {
            return Err(Output::cancelled());
        }
        match plan.task.kind {
            TaskKind::Command(task) => commands::run(&task, stop).await,
            TaskKind::Desktop(task) => self.desktop.run(task, stop).await,
            TaskKind::File(task) => {
                let replace_lock = self.replace_lock.clone();
                run_blocking(move || files::run(task, reviewed, &replace_lock)).await
            }
        }
    }
}

/// Records what an action would touch, and changes nothing. An error is the failure that the action would end in.
pub(super) async fn snapshot(targets: Targets) -> Result<TargetSnapshot, Output> {
    run_blocking(move || target_snapshot::take(&targets)).await
}

async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Output> + Send + 'static,
) -> Result<T, Output> {
    let lost = |_| {
        Output::failure(
            ResultCode::IoError,
            "The daemon could not finish this. Check what was done.",
        )
    };
    tokio::task::spawn_blocking(work).await.map_err(lost)?
}
