//! The running daemon. Its sockets, runs and timers all share one gate.

mod agent_calls;
mod agent_connection;
mod agent_folder;
mod agent_socket;
mod core;
mod frames;
mod notices;
mod notifier;
mod page_port;
mod passkeys;
mod reload;
mod reviewer_session;
mod reviewer_socket;
mod runs;
mod socket_file;
mod startup;
mod subjects;
mod unconfined;
mod verifier;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use airlock_proto::request::RequestId;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Notify, RwLock, Semaphore, broadcast};
use tokio_util::sync::CancellationToken;

pub(crate) use self::agent_folder::AgentFolder;
use self::agent_socket::AgentSocket;
pub(crate) use self::core::Core;
use self::notices::Health;
pub use self::notices::{display_notice, login_notice};
use self::notifier::NotifyQueues;
use self::page_port::ServedPage;
pub use self::page_port::{PageEntrance, PageSetup, ServePage};
pub use self::passkeys::passkey_notice;
pub use self::reviewer_session::{ReviewerSession, Watch};
pub use self::reviewer_socket::group_id;
use self::socket_file::SocketFile;
pub use self::startup::{Running, Sockets, StartError};
use self::unconfined::Unconfined;
pub use self::unconfined::recorded_shared_user_notice;
use crate::actions::Registry;
use crate::exec::Executor;
use crate::gate::{Announcer, Change, Gate};
use crate::policy::Settings;

struct Daemon {
    /// This lock is held while the store syncs.
    core: Mutex<Core>,
    /// The gate's settings. They have a lock of their own, so that reading them never waits for the disk.
    settings: Mutex<Arc<Settings>>,
    public_key_pem: String,
    sockets: Sockets,
    executor: Executor,
    announcer: Announcer,
    /// Wakes [`Self::follow_gate`].
    new_work: Notify,
    /// Held for the length of a reload, so that two can't mix.
    reloading: Mutex<()>,
    agent_sockets: Mutex<BTreeMap<String, Arc<AgentSocket>>>,
    reviewer_socket: Mutex<Option<SocketFile>>,
    page: Mutex<Option<ServedPage>>,
    health: Mutex<Health>,
    unconfined: Mutex<Unconfined>,
    notify_queues: Mutex<NotifyQueues>,
    reviewers_online: AtomicUsize,
    /// One passphrase is hashed at a time, which bounds both guessing and memory.
    hashing: Semaphore,
    /// The history is searched once at a time, which leaves a core to the agents and keeps the answers in order.
    searching: Semaphore,
    /// Bounds the verifier's processes, and the replies that it holds.
    verifying: Semaphore,
    /// The turns of the processes that fetch subjects.
    fetching_subjects: Arc<Semaphore>,
    /// Bounds the processes that check `gh`'s login after a failure.
    rechecking_login: Arc<Semaphore>,
    /// Each run holds a share until its outcome is stored, so that a stop can wait for them all.
    runs: Arc<RwLock<()>>,
    /// Cancelled first at a stop. After that, nothing new is taken on.
    closing: CancellationToken,
    /// Cancelled when the runs have had their time to finish.
    stop_runs: CancellationToken,
}

/// A panic in one task leaves at most a rolled-back transaction, so the others carry on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Daemon {
    /// A closure can't await, so the lock is never held while a child runs.
    fn core<T>(&self, use_core: impl FnOnce(&mut Core) -> T) -> T {
        let mut core = lock(&self.core);
        core.catch_up();
        let value = use_core(&mut core);
        if core.take_need_to_look() {
            self.new_work.notify_one();
        }
        value
    }

    fn gate<T>(&self, use_gate: impl FnOnce(&mut Gate) -> T) -> T {
        self.core(|core| use_gate(&mut core.gate))
    }

    fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    fn registry(&self) -> Arc<Registry> {
        lock(&self.settings).registry.clone()
    }

    fn reviewers_online(&self) -> usize {
        self.reviewers_online.load(Ordering::Relaxed)
    }

    fn subscribe(&self) -> Changes {
        Changes(self.announcer.subscribe())
    }

    fn subscribe_to_setup(&self) -> Changes {
        Changes(self.announcer.subscribe_to_setup())
    }

    /// This is for a change outside the gate. Unlike the gate's own, it doesn't wake [`Self::follow_gate`].
    fn announce(&self, change: Change) {
        self.announcer.announce(change);
    }

    /// Returns once `waiting` is false. It is asked again whenever this request changes.
    async fn wait_while(&self, id: RequestId, waiting: impl Fn(&mut Gate) -> bool) {
        let mut changes = self.subscribe();
        while self.gate(&waiting) {
            changes.next(|change| matches!(change, Change::Request { id: changed, .. } if *changed == id)).await;
        }
    }

    /// Works like [`Self::wait_while`], for a question that any request's change may answer.
    async fn wait_while_any(&self, waiting: impl Fn(&mut Gate) -> bool) {
        let mut changes = self.subscribe();
        while self.gate(&waiting) {
            changes
                .next(|change| !matches!(change, Change::ReviewersOnline))
                .await;
        }
    }
}

struct Changes(broadcast::Receiver<Change>);

impl Changes {
    async fn any(&mut self) {
        self.next(|_| true).await;
    }

    /// Waits for a change that matters. A missed change is taken to matter, and a burst counts once.
    async fn next(&mut self, matters: impl Fn(&Change) -> bool) {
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
