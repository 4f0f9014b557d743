//! What happens to a request with no reviewer present: the end of a run, a restart, a deadline.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{AttemptCode, Phase};

use super::Gate;
use super::kept_results::{Audience, KEPT_FOR};
use super::pending_writes::End;
use crate::model::{Finding, LocalEnd, Outcome, Prepared, StepOf};
use crate::store::{Record, StoreError};

pub(super) const MAX_ATTEMPTS: usize = 5;

impl Gate {
    /// Stores how a run ended. If that fails, a success is not claimed, and the attempt is `persist_failed`.
    pub fn finish(&mut self, id: RequestId, mut outcome: Outcome) {
        let request = self.queue.get(id);
        let action = request.and_then(|request| self.registry().action(&request.action));
        let has_verifier = action.is_none_or(|action| action.properties().has_verifier);
        if let Some(answer) = outcome.answer.take() {
            let until = self.clock.uptime() + KEPT_FOR;
            let recipient = request.map(|request| (&*request.agent, Audience::Agent { until }));
            outcome.details.output = Some(self.results.keep(id, answer.into_result(), recipient));
        }
        let has_started = !outcome.code.is_some_and(AttemptCode::is_before_start);
        let did_nothing = outcome
            .details
            .cause
            .is_some_and(Cause::shows_nothing_was_done);
        self.queue_write(id, End::Attempt(outcome, Source::Executor));
        // After a refusal there is something to look for only if an earlier attempt is in doubt.
        let is_earlier_in_doubt = || {
            self.queue
                .get(id)
                .is_some_and(|request| request.may_have_taken_effect)
        };
        if has_verifier && (!did_nothing || (has_started && is_earlier_in_doubt())) {
            self.expect_verdict(id);
        }
    }

    /// What was prepared for the requests that are not final. Any other prepared files can go.
    pub fn open_preparations(&mut self) -> Result<Vec<Prepared>, StoreError> {
        let mut preparations = Vec::new();
        for id in self.store.open_ids()? {
            if let Some(record) = self.load_intact(id)? {
                preparations.push(record.facts().prepared.clone());
            }
        }
        Ok(preparations)
    }

    /// Fills the queue from the store, and ends what can't go on after a restart.
    pub(super) fn recover(&mut self) -> Result<(), StoreError> {
        for id in self.store.open_ids()? {
            let Some(mut record) = self.load_intact(id)? else {
                continue;
            };
            if record.ends_with_session() {
                self.queue_write(id, End::Request(LocalEnd::cancelled(Source::Recovery)));
                continue;
            }
            if record.phase() == Phase::Running {
                let interrupted = Outcome::failed(AttemptCode::Interrupted);
                self.pending_writes
                    .add_end(id, End::Attempt(interrupted, Source::Recovery));
                self.apply_pending_end(&mut record)?;
                self.update_queue(&record);
            }
            if record.is_in_doubt()
                && record.finding().is_none_or(Finding::is_provisional)
                && self
                    .properties_of(&record)
                    .is_none_or(|action| action.has_verifier)
            {
                self.expect_verdict(id);
            }
            // The daemon may have stopped between the end of a step and the cancelling of the rest.
            if record.state() == State::Pending
                && let Some(previous) = record.facts().step.and_then(StepOf::previous)
                && self
                    .load_intact(previous.id())?
                    .is_some_and(|previous| previous.stops_batch())
            {
                self.pending_writes.add_stopped_batch(previous);
            }
            self.queue.update(self.summary_of(&record));
        }
        Ok(())
    }

    /// Ends a request that has no time or no attempts left, or whose time to close by itself has come.
    pub(super) fn end_if_used_up(&self, record: &mut Record) -> Result<(), StoreError> {
        let now = self.now();
        let is_overdue = record.facts().expires_at <= now;
        let (state, source) = match record.phase() {
            Phase::Deciding | Phase::Queued if is_overdue => (State::Expired, Source::Expiry),
            Phase::Attention if is_overdue => (State::Closed, Source::Expiry),
            Phase::Attention if record.attempts().len() >= MAX_ATTEMPTS => {
                (State::Closed, Source::Executor)
            }
            Phase::Attention if record.closes_at().is_some_and(|at| at <= now) => {
                (State::Closed, Source::Executor)
            }
            _ => return Ok(()),
        };
        record.end(state, &source.into(), None, now)
    }
}
