//! The lifecycle of a request. The gate is synchronous, takes its clock as an argument and starts nothing:
//! an approval leaves it as a [`Permit`].

mod accounts;
mod agent_advice;
mod attempt;
mod binding;
mod bypass;
mod clock;
mod decision;
mod factor;
mod intake;
mod local_requests;
mod login;
mod notifications;
mod observe;
mod push_cleanup;
mod queue;
mod quota;
mod repeats;
mod restoring;
mod review;
mod running;
mod throttle;
mod verification;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use jiff::Timestamp;
use tokio::sync::broadcast;

pub use accounts::{PassphraseHash, find_account};
pub use clock::{Clock, SystemClock};
pub use intake::{Asked, Created, Intake, Preflight};
pub use login::{Challenge, Entrance, Reviewer};
pub use push_cleanup::Released;
pub use restoring::{Ended, end_after_restore};
pub use verification::{Verified, VerifyJob};

use self::binding::Bindings;
use self::bypass::Grant;
use self::factor::Factors;
use self::local_requests::Memory;
use self::login::Throttles;
use self::queue::Queue;
use self::quota::{Quota, Rate};
use crate::actions::{AnyPlan, News, Registry};
use crate::config::Occasion;
use crate::store::{Actor, Permit, Record, Store, StoreError};
use airlock_proto::reviewer::{Rejection, RejectionCode};

pub struct Gate {
    store: Store,
    registry: Arc<Registry>,
    clock: Box<dyn Clock>,
    changes: broadcast::Sender<Change>,
    queue: Queue,
    memory: Memory,
    bindings: Bindings,
    quotas: HashMap<String, Quota>,
    throttles: Throttles,
    factors: Factors,
    bypasses: Vec<Grant>,
    news: Vec<News>,
    reviewer_checks: Rate,
    /// Requests whose last attempt awaits its first verdict.
    unverified: BTreeSet<RequestId>,
    /// Attempts that ended, but that the store still has as running.
    unrecorded: HashMap<RequestId, attempt::Ending>,
    /// Requests whose rows failed their check. They never run and are never reported.
    damaged: BTreeSet<RequestId>,
    /// Pins of requests that have ended, until the daemon removes them.
    released: Vec<Released>,
    /// Whether the ledger has yet to hear of the configuration in force.
    config_unrecorded: bool,
    /// The uptime before which a write that failed is not tried again.
    catch_up_after: Duration,
}

/// What waiting calls and views are told about.
#[derive(Clone, Debug)]
pub enum Change {
    Request {
        id: RequestId,
        agent: Arc<str>,
    },
    ReviewersOnline,
    /// The configuration, an account, a bypass, a notice or the agents' connections.
    Setup,
}

/// An agent's connection. Its name comes from the socket that it reached, never from what it says.
#[derive(Clone, Debug)]
pub struct Session {
    pub agent: Arc<str>,
    pub uid: u32,
    pub id: String,
}

impl Gate {
    /// Takes up the stored requests. Nothing is resumed: what was running becomes `interrupted`.
    pub fn open(
        store: Store,
        registry: Registry,
        clock: Box<dyn Clock>,
    ) -> Result<Self, StoreError> {
        let mut gate = Self {
            store,
            registry: Arc::new(registry),
            clock,
            changes: broadcast::Sender::new(256),
            queue: Queue::default(),
            memory: Memory::default(),
            bindings: Bindings::default(),
            quotas: HashMap::new(),
            throttles: Throttles::default(),
            factors: Factors::default(),
            bypasses: Vec::new(),
            news: Vec::new(),
            reviewer_checks: Rate::default(),
            unverified: BTreeSet::new(),
            unrecorded: HashMap::new(),
            damaged: BTreeSet::new(),
            released: Vec::new(),
            config_unrecorded: true,
            catch_up_after: Duration::ZERO,
        };
        gate.recover()?;
        gate.catch_up();
        Ok(gate)
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    pub fn public_key_pem(&self) -> Result<String, StoreError> {
        self.store.key().public_pem()
    }

    pub fn changes(&self) -> broadcast::Sender<Change> {
        self.changes.clone()
    }

    /// From now on every request, a pending one too, is judged by `registry`.
    pub fn reload(&mut self, registry: Arc<Registry>) {
        self.registry = registry;
        self.config_unrecorded = true;
        self.catch_up();
        self.announce(Change::Setup);
    }

    fn record_config(&mut self) -> Result<(), StoreError> {
        if self.config_unrecorded {
            let entry = Entry {
                source: Some(Source::Policy),
                ..Entry::new("config_loaded", self.now())
            };
            self.store.append(self.registry.describe_in(entry))?;
            self.config_unrecorded = false;
        }
        Ok(())
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// A request as it stands, with the end of an attempt that could not be stored yet.
    fn load(&mut self, id: RequestId) -> Result<Option<Record>, StoreError> {
        let mut loaded = self.store.load(id);
        match &mut loaded {
            Ok(Some(record)) => self.apply_unrecorded(record),
            Err(StoreError::Tampered(_)) if self.damaged.insert(id) => {
                tracing::error!(%id, "the stored request was changed outside Airlock and is set aside");
                self.queue.remove(id);
                self.announce(Change::Setup);
            }
            _ => {}
        }
        loaded
    }

    /// As [`Self::load`], for a listing, which one damaged row must not spoil.
    fn load_intact(&mut self, id: RequestId) -> Result<Option<Record>, StoreError> {
        match self.load(id) {
            Err(StoreError::Tampered(_)) => Ok(None),
            loaded => loaded,
        }
    }

    fn save(&mut self, record: &mut Record) -> Result<(), StoreError> {
        let is_ending = record.is_ending();
        self.store.save(record)?;
        if is_ending {
            self.notify(Occasion::Final, record);
        }
        self.saved(record);
        Ok(())
    }

    /// Commits the receipt and the attempt, after the configuration under which they are decided.
    fn permit(
        &mut self,
        record: &mut Record,
        plan: AnyPlan,
        by: &Actor,
        checked: bool,
    ) -> Result<Permit, StoreError> {
        self.record_config()?;
        let permit = self
            .store
            .authorise(record, plan, by, checked, self.clock.now())?;
        self.count_use(by);
        self.unverified.remove(&record.id());
        self.saved(record);
        Ok(permit)
    }

    /// Brings what is in memory into line with a commit.
    fn saved(&mut self, record: &mut Record) {
        let bytes = std::mem::take(&mut record.bytes_written);
        let (id, agent) = (record.id(), record.facts().agent.as_str());
        tracing::info!(%id, agent, action = record.facts().action, state = %record.state(), phase = %record.phase());
        self.quotas
            .entry(agent.to_owned())
            .or_default()
            .count_bytes(bytes);
        self.unrecorded.remove(&id);
        if record.state().is_final() {
            self.memory.forget(id);
            self.released.extend(Released::by(record));
        }
        self.requeue(record);
        self.announce(Change::Request {
            id,
            agent: agent.into(),
        });
    }

    fn announce(&self, change: Change) {
        // An error only says that nobody is listening.
        let _ = self.changes.send(change);
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        let cause = match error {
            StoreError::Full => "Airlock's disk is full",
            StoreError::Tampered(_) => "Airlock's stored record of this request is damaged",
            _ => "Airlock can't use its database",
        };
        ErrorCode::Unavailable.because(format!(
            "{cause}, so this call changed nothing. Tell the user."
        ))
    }
}

impl From<StoreError> for Rejection {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        RejectionCode::Unavailable.because(format!(
            "This call stored nothing and started nothing: {error}"
        ))
    }
}
