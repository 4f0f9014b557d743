//! Finds a batch by its id, for its agent to follow or withdraw and for a reviewer to open.

use airlock_proto::batch::{AttestedBatch, BatchId};
use airlock_proto::ledger::Source;
use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{BatchReview, Phase, Rejection, RejectionCode};

use super::batch_advice::next;
use super::{Gate, Session};
use crate::auth::Reviewer;
use crate::model::{Actor, Room, StepOf};
use crate::store::{Record, StoreError};

/// How much of a frame the steps' outputs may take. Their receipts need the rest.
const RESULT_BYTES: usize = 2 * MIB;

impl Gate {
    /// The ids of the steps of one of this agent's batches. Another agent's looks like one that doesn't exist.
    pub fn own_steps(&mut self, session: &Session, id: BatchId) -> Result<Vec<RequestId>, Refusal> {
        let first = self.load(id.step(1))?;
        let own = first.filter(|first| first.facts().agent == *session.agent);
        own.and_then(|first| step_ids(&first, id)).ok_or_else(|| {
            ErrorCode::UnknownRequest.because(format!(
                "This agent has no batch {id}. List its requests to find the id."
            ))
        })
    }

    pub fn get_batch(
        &mut self,
        session: &Session,
        id: BatchId,
        reviewer_online: bool,
    ) -> Result<AttestedBatch, Refusal> {
        let steps = self.load_own_steps(session, id)?;
        let mut requests = Vec::new();
        let mut room = Room::of_bytes(RESULT_BYTES);
        for step in &steps {
            let result = self.results.get(step, session);
            let result = result.filter(|result| room.take(&result.clone().into()));
            requests.push(self.attest(step, session, result, reviewer_online)?);
        }
        let needs_several = steps
            .iter()
            .any(|step| step.phase() == Phase::Deciding && self.approvals(step).is_some());
        let next = next(id, &steps, reviewer_online, needs_several);
        Ok(AttestedBatch::new(id, requests, next))
    }

    /// Whether a call that waits for these steps should go on waiting. Once nothing is under way, it stops for a
    /// failed attempt of which the agent has not heard.
    pub fn are_awaited(
        &self,
        steps: &[RequestId],
        attempts_reported: impl Fn(RequestId) -> usize,
    ) -> bool {
        let has_news = steps.iter().any(|id| {
            self.failed_attempts(*id)
                .is_some_and(|attempts| attempts > attempts_reported(*id))
        });
        let is_open = steps.iter().any(|id| self.phase(*id) != Phase::Final);
        steps.iter().any(|id| self.is_under_way(*id)) || (is_open && !has_news)
    }

    /// Withdraws every step that has done nothing, in one transaction. A running step goes on.
    pub fn cancel_batch(&mut self, session: &Session, id: BatchId) -> Result<(), Refusal> {
        let by = Actor::from(Source::Requester);
        let mut withdrawn = Vec::new();
        for mut step in self.load_own_steps(session, id)? {
            let state = match step.state() {
                State::Pending => State::Cancelled,
                State::Approved if !step.may_have_taken_effect() => State::Closed,
                _ => continue,
            };
            step.end(state, &by, None, self.now())?;
            withdrawn.push(step);
        }
        Ok(self.save_all(&mut withdrawn)?)
    }

    /// Gives every step's review, with a binding for each that waits for a reviewer.
    pub fn open_batch(&mut self, by: &Reviewer, id: BatchId) -> Result<BatchReview, Rejection> {
        let first = self.load(id.step(1))?;
        let ids = first
            .and_then(|first| step_ids(&first, id))
            .ok_or_else(|| {
                RejectionCode::UnknownRequest.because(format!(
                    "There is no batch {id}. `airlock-trusted list --all` shows the ids."
                ))
            })?;
        let mut steps = Vec::new();
        for step in ids {
            steps.push(self.open_review(by, step)?);
        }
        Ok(BatchReview::new(id, steps))
    }

    fn load_own_steps(&mut self, session: &Session, id: BatchId) -> Result<Vec<Record>, Refusal> {
        let mut steps = Vec::new();
        for step in self.own_steps(session, id)? {
            // The steps were stored together, so one that is missing was deleted.
            let deleted = || StoreError::Tampered(step.to_string());
            steps.push(self.load(step)?.ok_or_else(deleted)?);
        }
        Ok(steps)
    }
}

fn step_ids(first: &Record, batch: BatchId) -> Option<Vec<RequestId>> {
    let step = first.facts().step.filter(|step| step.batch == batch)?;
    Some(step.all().map(StepOf::id).collect())
}
