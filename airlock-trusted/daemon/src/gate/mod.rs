//! The lifecycle of a request.
//!
//! The gate is synchronous, is given its clock, and starts nothing. An approval leaves it as a [`Permit`].

mod agent_advice;
mod attempt;
mod batch_advice;
mod batch_intake;
mod batch_repeats;
mod batches;
mod binding;
mod bypass;
mod current_plan;
mod decision;
mod events;
mod intake;
mod kept_results;
mod limits;
mod lineup;
mod observe;
mod pending_writes;
mod queue;
mod quota;
mod repeats;
mod restoring;
mod restrictions;
mod review;
mod screen_guard;
mod session_requests;
mod shown;
mod statement;
mod turns;
mod verification;
mod votes;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Rejection, RejectionCode};
use jiff::Timestamp;

pub use self::batch_intake::{AskedBatch, BatchIntake};
use self::binding::Bindings;
pub use self::events::{Announcer, Change, Event};
pub use self::intake::{Asked, Created, Intake};
use self::kept_results::KeptResults;
use self::lineup::Lineup;
use self::pending_writes::PendingWrites;
use self::queue::Queue;
use self::quota::{Quota, Share};
pub use self::restoring::{EndedByRestore, end_after_restore};
use self::session_requests::SessionMemory;
use self::shown::SentSubjects;
use self::verification::Verifications;
pub use self::verification::{FIRST_VERDICT, Verified, VerifyJob};
use crate::actions::local::desktop::Screen;
use crate::actions::{AnyPlan, Registry};
use crate::auth::{Auth, AuthState};
use crate::config::Config;
use crate::model::Actor;
use crate::os::Clock;
use crate::policy::{Bypasses, Settings};
use crate::store::{Authority, Permit, Record, RowFault, Store, StoreError};

pub struct Gate {
    store: Store,
    clock: Box<dyn Clock>,
    settings: Arc<Settings>,
    bypasses: Bypasses,
    queue: Queue,
    lineup: Lineup,
    memory: SessionMemory,
    results: KeptResults,
    bindings: Bindings,
    sent_subjects: SentSubjects,
    quotas: HashMap<String, Quota>,
    /// Each agent's [`Share::least_of`]. It takes a look at every action, so only a reload works it out.
    least_shares: HashMap<String, Share>,
    verifications: Verifications,
    screen: Screen,
    pending_writes: PendingWrites,
    /// Requests whose rows can't be used. They never run.
    set_aside: BTreeMap<RequestId, RowFault>,
    events: Vec<Event>,
    announcer: Announcer,
    /// Whether a change was announced since the server last asked.
    has_changed: Cell<bool>,
}

/// An agent's connection. The agent's name comes from the socket that it reached, never from what it says.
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
        settings: Arc<Settings>,
        clock: Box<dyn Clock>,
    ) -> Result<Self, StoreError> {
        let mut gate = Self {
            store,
            clock,
            settings: settings.clone(),
            bypasses: Bypasses::default(),
            queue: Queue::default(),
            lineup: Lineup::default(),
            memory: SessionMemory::default(),
            results: KeptResults::default(),
            bindings: Bindings::default(),
            sent_subjects: SentSubjects::default(),
            quotas: HashMap::new(),
            least_shares: HashMap::new(),
            verifications: Verifications::default(),
            screen: Screen::default(),
            pending_writes: PendingWrites::default(),
            set_aside: BTreeMap::new(),
            events: Vec::new(),
            announcer: Announcer::new(),
            has_changed: Cell::new(false),
        };
        gate.recover()?;
        gate.reload(settings);
        Ok(gate)
    }

    /// From now on every request, a pending one too, is judged by these settings.
    pub fn reload(&mut self, settings: Arc<Settings>) {
        let entry = Actor::from(Source::Policy).entry("config_loaded", self.now());
        self.pending_writes.add_entry(settings.describe_in(entry));
        let registry = &settings.registry;
        self.least_shares = registry
            .agent_names()
            .into_iter()
            .map(|agent| (agent.to_owned(), Share::least_of(agent, registry)))
            .collect();
        self.settings = settings;
        self.revoke_bypasses_outside_roles();
        self.recount_votes();
        self.announce(Change::Setup);
    }

    /// Lends the store and the clock, since accounts share the ledger with requests.
    pub fn lend_to<'a>(&'a mut self, state: &'a mut AuthState) -> Auth<'a> {
        let config = &self.settings.registry.config;
        Auth::new(state, &mut self.store, config, &*self.clock)
    }

    pub fn config(&self) -> &Config {
        &self.registry().config
    }

    pub fn has_roles(&self) -> bool {
        self.settings.policy.has_roles()
    }

    fn registry(&self) -> &Registry {
        &self.settings.registry
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Loads a request as it stands, with the end of an attempt that could not be stored yet, and without void votes.
    fn load(&mut self, id: RequestId) -> Result<Option<Record>, StoreError> {
        let mut loaded = self.store.load(id);
        match &mut loaded {
            Ok(Some(record)) => {
                record.queued = self.lineup.queued(id);
                self.apply_pending_end(record)?;
                self.drop_void_votes(record);
            }
            Err(error) if let Some(fault) = error.row_fault() => self.set_aside(id, fault),
            _ => {}
        }
        loaded
    }

    /// Loads a request, and takes one whose row can't be used as missing.
    fn load_intact(&mut self, id: RequestId) -> Result<Option<Record>, StoreError> {
        match self.load(id) {
            Err(error) if error.row_fault().is_some() => Ok(None),
            loaded => loaded,
        }
    }

    fn load_existing(&mut self, id: RequestId) -> Result<Record, Rejection> {
        self.load(id)?.ok_or_else(|| unknown_request(id))
    }

    fn set_aside(&mut self, id: RequestId, fault: RowFault) {
        if self.set_aside.insert(id, fault).is_some() {
            return;
        }
        let cause = match fault {
            RowFault::Tampered => "was changed outside Airlock",
            RowFault::Unreadable => "can't be read by this version",
        };
        tracing::error!(%id, "the stored request {cause} and is set aside");
        self.queue.remove(id);
        self.lineup.remove(id);
        self.announce(Change::Setup);
    }

    fn save(&mut self, record: &mut Record) -> Result<(), StoreError> {
        self.save_all(std::slice::from_mut(record))
    }

    fn save_all(&mut self, records: &mut [Record]) -> Result<(), StoreError> {
        let endings: Vec<bool> = records.iter().map(Record::is_ending).collect();
        self.store.save_all(records)?;
        for (record, is_ending) in records.iter_mut().zip(endings) {
            if is_ending {
                self.report_end(record);
            }
            self.after_commit(record);
        }
        Ok(())
    }

    /// Commits the receipt and the attempt, after the configuration under which they were decided.
    fn permit(
        &mut self,
        record: &mut Record,
        plan: AnyPlan,
        authority: Authority,
        checked: bool,
    ) -> Result<Permit, StoreError> {
        self.write_pending_entries()?;
        let by = authority.actor().clone();
        let shown = self.shown(record, &by);
        let permit =
            self.store
                .authorise(record, plan, &shown, authority, checked, self.clock.now())?;
        self.bypasses.count_use(&by);
        self.remove_ended_bypasses();
        self.verifications.unverified.remove(&record.id());
        self.after_commit(record);
        Ok(permit)
    }

    /// Brings what is in memory into line with the store.
    fn after_commit(&mut self, record: &mut Record) {
        let bytes = std::mem::take(&mut record.bytes_written);
        let id = record.id();
        let agent = record.facts().agent.as_str();
        tracing::info!(%id, agent, action = record.facts().action, state = %record.state(), phase = %record.phase());
        self.quotas
            .entry(agent.to_owned())
            .or_default()
            .count_bytes(bytes);
        self.pending_writes.note_saved(record);
        if record.state().is_final() {
            self.memory.forget(id);
            self.sent_subjects.forget(id);
        }
        if record.state() != State::Pending && record.queued.is_some() {
            self.lineup.remove(id);
        }
        self.update_queue(record);
    }
}

fn unknown_request(id: RequestId) -> Rejection {
    RejectionCode::UnknownRequest.because(format!(
        "There is no request {id}. `airlock-trusted list --all` shows the ids."
    ))
}
