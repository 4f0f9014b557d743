//! Writes that have to be made whether or not the store works just now. They are tried again until it does.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{AttemptCode, Phase};

use super::{Change, Gate};
use crate::model::{LocalEnd, Outcome, StepOf, VoidCause, Vote};
use crate::store::{Record, StoreError};

/// How soon a write that failed is tried again, if no call comes first.
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct PendingWrites {
    /// Ledger entries that belong to no request, oldest first.
    entries: VecDeque<Entry>,
    ends: HashMap<RequestId, End>,
    /// Steps that did not go through, and whose dependents are still to be cancelled.
    stopped_batches: VecDeque<StepOf>,
    /// Votes that are void and may still be in their request's row, each by its `seq`.
    void_votes: HashMap<RequestId, HashMap<Option<u64>, VoidCause>>,
    /// The uptime before which a write that failed is not tried again.
    paused_until: Duration,
}

/// Something that has ended, though the store doesn't know it yet.
pub(super) enum End {
    /// An attempt, with who says how it ended. It shows at once, but never as a success until it is stored.
    Attempt(Outcome, Source),
    /// A request that has only one attempt. It shows once it is stored.
    Request(LocalEnd),
}

impl PendingWrites {
    pub fn add_entry(&mut self, entry: Entry) {
        self.entries.push_back(entry);
    }

    pub fn add_end(&mut self, id: RequestId, end: End) {
        self.ends.insert(id, end);
    }

    pub fn add_stopped_batch(&mut self, step: StepOf) {
        self.stopped_batches.push_back(step);
    }

    pub fn add_void_vote(&mut self, id: RequestId, vote: &Vote, cause: VoidCause) {
        self.void_votes
            .entry(id)
            .or_default()
            .insert(vote.seq, cause);
    }

    pub fn void_cause(&self, id: RequestId, vote: &Vote) -> Option<VoidCause> {
        self.void_votes.get(&id)?.get(&vote.seq).copied()
    }

    fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.ends.is_empty()
            && self.stopped_batches.is_empty()
            && self.void_votes.is_empty()
    }

    /// A loaded record already has the end of its attempt, so any save stores that.
    pub fn note_saved(&mut self, record: &Record) {
        if record.state().is_final()
            || matches!(self.ends.get(&record.id()), Some(End::Attempt(..)))
        {
            self.ends.remove(&record.id());
        }
    }
}

impl Gate {
    /// Makes the writes that are due. This runs before every call, so no call sees a request past its deadline.
    pub fn catch_up(&mut self) {
        self.remove_ended_bypasses();
        let began = self.clock.uptime();
        self.results.drop_expired(began);
        if self.pending_writes.paused_until <= began
            && let Err(error) = self.write_what_is_due()
        {
            tracing::debug!("a write that is due has to wait: {error}");
            // A store that is slow to fail must not hold up every call.
            let ended = self.clock.uptime();
            self.pending_writes.paused_until = ended + (ended - began) * 4;
        }
    }

    /// How long it is until [`Self::catch_up`] or [`Self::start_next`] has work, if nothing else happens.
    pub fn next_due(&self) -> Option<Duration> {
        if !self.pending_writes.is_empty() {
            return Some(RETRY_AFTER);
        }
        let next_deadline = self.queue.next_deadline().map(|(deadline, _)| {
            self.now()
                .duration_until(deadline)
                .try_into()
                .unwrap_or(RETRY_AFTER)
        });
        let next_bypass_end = self.bypasses.next_end(&*self.clock);
        let next_turn = self
            .next_verdict_limit()
            .filter(|_| self.lineup.has_waiting());
        let next_expiry = self
            .results
            .next_expiry()
            .map(|until| until.saturating_sub(self.clock.uptime()));
        [next_deadline, next_bypass_end, next_turn, next_expiry]
            .into_iter()
            .flatten()
            .min()
    }

    /// Stores an end now or, if the store fails, as soon as it works again.
    pub(super) fn queue_write(&mut self, id: RequestId, end: End) {
        self.pending_writes.add_end(id, end);
        let Err(error) = self.write_due_changes(id) else {
            return;
        };
        tracing::error!(%id, "the outcome of a run could not be stored: {error}");
        if let Some(End::Attempt(outcome, _)) = self.pending_writes.ends.get_mut(&id)
            && outcome.code.is_none()
        {
            outcome.fail(AttemptCode::PersistFailed);
        }
        if let Ok(Some(record)) = self.load(id) {
            self.update_queue(&record);
        }
        // This wakes the timer, even if the request can't be read.
        self.announce(Change::Setup);
    }

    /// Anything that the configuration decides is stored after these, so that the ledger shows them in order.
    pub(super) fn write_pending_entries(&mut self) -> Result<(), StoreError> {
        while let Some(entry) = self.pending_writes.entries.front() {
            self.store.append(entry.clone())?;
            self.pending_writes.entries.pop_front();
        }
        Ok(())
    }

    pub(super) fn apply_pending_end(&self, record: &mut Record) -> Result<(), StoreError> {
        match self.pending_writes.ends.get(&record.id()) {
            // A commit that reported an error may have been stored all the same.
            Some(End::Attempt(outcome, source)) if record.phase() == Phase::Running => {
                record.start_timer(&*self.clock);
                record.end_attempt(outcome.clone(), *source, self.now())
            }
            _ => Ok(()),
        }
    }

    fn write_what_is_due(&mut self) -> Result<(), StoreError> {
        self.write_pending_entries()?;
        while let Some(&id) = self.pending_writes.ends.keys().next() {
            self.write_due_changes(id)?;
        }
        while let Some(&id) = self.pending_writes.void_votes.keys().next() {
            self.write_due_changes(id)?;
            self.pending_writes.void_votes.remove(&id);
        }
        while let Some((deadline, id)) = self.queue.next_deadline()
            && deadline <= self.now()
        {
            self.write_due_changes(id)?;
        }
        while let Some(&step) = self.pending_writes.stopped_batches.front() {
            self.cancel_dependents(step)?;
            self.pending_writes.stopped_batches.pop_front();
        }
        Ok(())
    }

    /// Stores a request's pending end, and ends the request if its attempts or its time are used up.
    fn write_due_changes(&mut self, id: RequestId) -> Result<(), StoreError> {
        let Some(mut record) = self.load_intact(id)? else {
            self.pending_writes.ends.remove(&id);
            self.memory.forget(id);
            self.queue.remove(id);
            self.lineup.remove(id);
            return Ok(());
        };
        if let Some(&End::Request(end)) = self.pending_writes.ends.get(&id)
            && !record.state().is_final()
        {
            record.end_with_result(end, self.now())?;
        }
        self.end_if_used_up(&mut record)?;
        self.save(&mut record)
    }
}
