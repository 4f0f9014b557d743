//! The running daemon: one gate, shared by the sockets, the runs and the timer.

mod agent_calls;
mod agent_connection;
mod agent_socket;
mod frames;
mod notices;
mod notifier;
mod reviewer_session;
mod reviewer_socket;
mod socket_file;
mod startup;
mod verifier;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use airlock_proto::request::RequestId;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{OwnedRwLockReadGuard, RwLock, Semaphore, broadcast};
use tokio_util::sync::CancellationToken;

pub use agent_calls::Creation;
pub use agent_socket::{AgentSocket, publish};
pub use notices::{display_notice, login_notice, shared_user_notice};
pub use reviewer_session::Online;
pub use reviewer_socket::{group_id, open_to_group, open_to_reviewers};
pub use socket_file::SocketFile;
pub use startup::{Running, Sockets, StartError};

use self::notices::Health;
use self::notifier::Lanes;
use crate::actions::Registry;
use crate::exec::{Ended, Executor, push};
use crate::gate::{Change, Gate};
use crate::review::page::Page;
use crate::store::Permit;

pub struct Daemon {
    gate: Mutex<Gate>,
    executor: Executor,
    changes: broadcast::Sender<Change>,
    doors: Mutex<BTreeMap<String, Arc<AgentSocket>>>,
    page: Mutex<Option<Page>>,
    health: Mutex<Health>,
    lanes: Mutex<Lanes>,
    reviewers_online: AtomicUsize,
    /// One passphrase is hashed at a time, which bounds both guessing and memory.
    hashing: Semaphore,
    /// Bounds the verifier's processes, and the replies that it holds.
    verifying: Semaphore,
    /// Each run holds a share until its outcome is stored, so that a stop can wait for them all.
    runs: Arc<RwLock<()>>,
    /// Cancelled first at a stop: nothing new is taken on.
    closing: CancellationToken,
    /// Cancelled when the runs have had their time to finish.
    stop_runs: CancellationToken,
}

/// A panic in one task leaves at most a rolled-back transaction, so the others carry on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Daemon {
    /// Uses the gate. A closure can't await, so no lock is ever held while a child runs.
    pub fn gate<T>(&self, use_gate: impl FnOnce(&mut Gate) -> T) -> T {
        let mut gate = lock(&self.gate);
        gate.catch_up();
        use_gate(&mut gate)
    }

    pub fn registry(&self) -> Arc<Registry> {
        lock(&self.gate).registry().clone()
    }

    pub fn reviewers_online(&self) -> usize {
        self.reviewers_online.load(Ordering::Relaxed)
    }

    pub fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    pub fn subscribe(&self) -> Changes {
        Changes(self.changes.subscribe())
    }

    pub fn announce(&self, change: Change) {
        let _ = self.changes.send(change);
    }

    /// Returns once `waiting` is false of a request. It is asked again whenever that request changes.
    pub async fn wait_while(&self, id: RequestId, waiting: impl Fn(&mut Gate) -> bool) {
        let mut changes = self.subscribe();
        while self.gate(&waiting) {
            changes.next(|change| matches!(change, Change::Request { id: changed, .. } if *changed == id)).await;
        }
    }

    /// Taken before a decision to run, so that a stop waits for that run. A stopping daemon gives none.
    fn share_of_runs(&self) -> Option<OwnedRwLockReadGuard<()>> {
        self.runs
            .clone()
            .try_read_owned()
            .ok()
            .filter(|_| !self.closing.is_cancelled())
    }

    /// Runs an approved plan and records how it ended, whatever becomes of the caller's connection.
    fn execute(self: &Arc<Self>, permit: Permit, share: OwnedRwLockReadGuard<()>) {
        let daemon = self.clone();
        tokio::spawn(async move {
            let id = permit.request();
            let stop = daemon.gate(|gate| gate.stop_signal(id));
            match daemon.executor.run(permit, &daemon.stop_runs, stop).await {
                Ended::Locally(output) => daemon.gate(|gate| gate.finish_locally(id, output)),
                Ended::Credentialed(outcome) => {
                    daemon.gate(|gate| gate.finish(id, outcome));
                    drop(share);
                    daemon.verify_first(id);
                    daemon.recheck_login_after(outcome);
                }
            }
        });
    }

    /// Expires requests on time, and removes the pins of those that have ended. With nothing open, it sets no timer.
    async fn keep_time(self: Arc<Self>) {
        let mut changes = self.subscribe();
        loop {
            let changed = changes.next(|change| !matches!(change, Change::ReviewersOnline));
            let (due, released) = self.gate(|gate| (gate.next_due(), gate.take_released()));
            for pin in released {
                tokio::spawn(push::release(self.registry().home.clone(), pin));
            }
            match due {
                Some(wait) => drop(tokio::time::timeout(wait, changed).await),
                None => changed.await,
            }
        }
    }
}

pub struct Changes(broadcast::Receiver<Change>);

impl Changes {
    /// Waits for a change that matters. One that was missed may have mattered; a burst counts once.
    pub async fn next(&mut self, matters: impl Fn(&Change) -> bool) {
        loop {
            match self.0.recv().await {
                Ok(change) if !matters(&change) => {}
                Ok(_) | Err(RecvError::Lagged(_)) => break,
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
        self.0 = self.0.resubscribe();
    }
}
