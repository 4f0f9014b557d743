//! What happens to a request with no reviewer present: the end of a run, a restart, a deadline.

use std::time::Duration;

use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};

use super::local_requests::cancellation;
use super::{Change, Gate};
use crate::exec::Outcome;
use crate::store::{Record, StoreError};
use airlock_proto::reviewer::{AttemptCode, Phase};

const MOST_ATTEMPTS: usize = 5;
/// How soon a write that is owed is tried again.
const STORE_RETRY: Duration = Duration::from_secs(1);

/// How an attempt ended, and who says so.
#[derive(Clone, Copy)]
pub(super) struct Ending(Outcome, Source);

impl Gate {
    /// Stores how a run ended. If that fails, a success is not claimed: the attempt is `persist_failed`.
    pub fn finish(&mut self, id: RequestId, outcome: Outcome) {
        self.unrecorded
            .insert(id, Ending(outcome, Source::Executor));
        if !outcome.code.is_some_and(AttemptCode::is_before_start) {
            self.unverified.insert(id);
        }
        if let Err(error) = self.settle(id) {
            tracing::error!(%id, "the outcome of a run could not be stored: {error}");
            let code = outcome.code.or(Some(AttemptCode::PersistFailed));
            self.unrecorded
                .insert(id, Ending(Outcome { code, ..outcome }, Source::Executor));
            if let Ok(Some(record)) = self.load(id) {
                self.requeue(&record);
                self.announce(Change::Request {
                    id,
                    agent: record.facts().agent.as_str().into(),
                });
            }
        }
    }

    pub(super) fn recover(&mut self) -> Result<(), StoreError> {
        let interrupted = Outcome {
            code: Some(AttemptCode::Interrupted),
            http_status: None,
        };
        for id in self.store.open_ids()? {
            let Some(mut record) = self.load_intact(id)? else {
                continue;
            };
            if record.is_local() {
                self.queue_write(id, cancellation(Source::Recovery));
                continue;
            }
            if record.phase() == Phase::Running {
                self.unrecorded
                    .insert(id, Ending(interrupted, Source::Recovery));
                self.apply_unrecorded(&mut record);
                self.requeue(&record);
            }
            self.unverified
                .extend((record.is_in_doubt() && record.finding().is_none()).then_some(id));
            self.queue.update(record.summary());
        }
        Ok(())
    }

    /// Makes the writes that are due. It runs before every call, so no call sees a request past its deadline.
    pub fn catch_up(&mut self) {
        self.drop_ended_bypasses();
        let began = self.clock.uptime();
        if self.catch_up_after <= began
            && let Err(error) = self.write_what_is_due()
        {
            tracing::debug!("a write that is due has to wait: {error}");
            // A store that is slow to fail must not hold up every call.
            let ended = self.clock.uptime();
            self.catch_up_after = ended + (ended - began) * 4;
        }
    }

    /// How long until [`Self::catch_up`] has work, if it ever will.
    pub fn next_due(&self) -> Option<Duration> {
        if self.config_unrecorded || !self.unrecorded.is_empty() || self.memory.owes() {
            return Some(STORE_RETRY);
        }
        let until = |(deadline, _)| {
            self.now()
                .duration_until(deadline)
                .try_into()
                .unwrap_or(STORE_RETRY)
        };
        self.queue
            .next_deadline()
            .map(until)
            .into_iter()
            .chain(self.next_bypass_end())
            .min()
    }

    fn write_what_is_due(&mut self) -> Result<(), StoreError> {
        self.record_config()?;
        self.write_what_is_owed()?;
        while let Some(&id) = self.unrecorded.keys().next() {
            self.settle(id)?;
        }
        while let Some((_, id)) = self
            .queue
            .next_deadline()
            .filter(|(deadline, _)| *deadline <= self.now())
        {
            self.settle(id)?;
        }
        Ok(())
    }

    /// Stores the end of an attempt, and ends the request if its attempts or its time are used up.
    fn settle(&mut self, id: RequestId) -> Result<(), StoreError> {
        let Some(mut record) = self.load_intact(id)? else {
            self.unrecorded.remove(&id);
            self.queue.remove(id);
            return Ok(());
        };

        let now = self.now();
        let overdue = record.facts().expires_at <= now;
        match record.phase() {
            Phase::Deciding if overdue => {
                record.end(State::Expired, &Source::Expiry.into(), None, now)
            }
            Phase::Attention if overdue => {
                record.end(State::Closed, &Source::Expiry.into(), None, now)
            }
            Phase::Attention if record.attempts().len() >= MOST_ATTEMPTS => {
                record.end(State::Closed, &Source::Executor.into(), None, now);
            }
            _ => {}
        }
        self.save(&mut record)
    }

    pub(super) fn apply_unrecorded(&self, record: &mut Record) {
        if let Some(Ending(outcome, source)) = self.unrecorded.get(&record.id()) {
            record.end_attempt(outcome.code, outcome.http_status, *source, self.now());
        }
    }
}
