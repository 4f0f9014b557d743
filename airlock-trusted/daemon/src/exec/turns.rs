//! Bounds how many approved commands of one program run at once, so that a service that hangs can't fill the memory
//! with processes. Each program has turns of its own, and so holds up no other.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::config::Limits;
use crate::model::CommandSpec;

/// How many commands of one program may run at once, unless the owner's `max_running` is higher.
const AT_ONCE: usize = 8;

/// One semaphore for each program and limit, so that a reload which changes the limit gets a new one.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<(PathBuf, usize), Arc<Semaphore>>>);

impl Turns {
    /// Waits for a turn, first come first served. One that would have to wait gets none once the daemon is `closing`.
    ///
    /// Nothing checks an approval again while it waits, so it waits no longer than its command may run.
    pub async fn take(
        &self,
        command: &CommandSpec,
        limits: &Limits,
        closing: &CancellationToken,
    ) -> Option<OwnedSemaphorePermit> {
        let program = &command.executable;
        let turns = self.of(
            program,
            limits.max_running.0.clamp(AT_ONCE, Semaphore::MAX_PERMITS),
        );
        if let Ok(turn) = turns.clone().try_acquire_owned() {
            return Some(turn);
        }
        let longest_wait = Duration::from_secs(command.timeout_seconds.into());
        tokio::select! {
            biased;
            () = closing.cancelled() => None,
            () = tokio::time::sleep(longest_wait) => {
                tracing::warn!(
                    "a command was not started, since too many others of {} were still running",
                    program.display()
                );
                None
            }
            turn = turns.acquire_owned() => turn.ok(),
        }
    }

    fn of(&self, program: &Path, count: usize) -> Arc<Semaphore> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let turns = all.entry((program.to_owned(), count));
        turns
            .or_insert_with(|| Semaphore::new(count).into())
            .clone()
    }
}
