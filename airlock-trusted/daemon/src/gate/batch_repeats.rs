//! Decides when asking for a batch twice gets the earlier one back, and what an earlier request means for a step.

use airlock_proto::batch::BatchId;
use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;

use super::quota::Share;
use super::{Gate, Session};
use crate::actions::{BatchOptions, invalid};
use crate::store::Record;

/// What became of the requests that were identical to a step. Either of these sends the step to a person.
#[derive(Default)]
pub(super) struct StepHistory {
    /// One that was attempted lately, or whose row can't be used.
    pub attempted: Option<RequestId>,
    /// Whether one was just denied in another batch. The agent may be sending that batch again with a step mended.
    pub was_denied: bool,
}

impl Gate {
    /// Finds the batch that has this idempotency key, or the identical one that is open or was just denied.
    pub(super) fn find_same_batch(
        &mut self,
        session: &Session,
        options: &BatchOptions,
        identities: &[Digest],
    ) -> Result<Option<BatchId>, Refusal> {
        let key = &options.idempotency_key;
        if let Some(key) = key
            && let Some(known) = self.store.by_idempotency_key(&session.agent, key)?
        {
            return match self.identical_batch(&known, options, identities)? {
                Some((id, _)) => Ok(Some(id)),
                None => Err(ErrorCode::IdempotencyConflict.because(format!(
                    "This idempotency_key belongs to {}, which asked for something else. Use a new key for a new batch.",
                    known.facts().step.map_or(known.id().to_string(), |step| step.batch.to_string())
                ))),
            };
        }

        let Some(&first_identity) = identities.first() else {
            return Ok(None);
        };
        let Some((latest, _)) = self.store.latest_identical(first_identity)? else {
            return Ok(None);
        };
        let Some(mut first) = self.load_intact(latest)? else {
            return Ok(None);
        };
        let Some((id, steps)) = self.identical_batch(&first, options, identities)? else {
            return Ok(None);
        };
        if steps
            .iter()
            .all(|step| step.state().is_final() && !step.denial_holds(&*self.clock))
        {
            return Ok(None);
        }
        if key.is_some() {
            self.count_write(session, Share::Whole)?;
            first.unsaved_key.clone_from(key);
            self.save(&mut first)?;
        }
        Ok(Some(id))
    }

    /// Refuses a step that is identical to an open request, or to one that was just denied on its own.
    pub(super) fn find_earlier_of_step(
        &mut self,
        identity: Digest,
    ) -> Result<StepHistory, Refusal> {
        let Some((id, _)) = self.store.latest_identical(identity)? else {
            return Ok(StepHistory::default());
        };
        let Some(latest) = self.load_intact(id)? else {
            return Ok(StepHistory {
                attempted: Some(id),
                was_denied: false,
            });
        };
        let step = latest.facts().step;
        if !latest.state().is_final() {
            let open = step.map_or(id.to_string(), |step| step.batch.to_string());
            return Err(invalid(format!(
                "it is identical to {id}, which is still open; leave it out, or first withdraw {open} with cancel_request"
            )));
        }
        let was_denied = latest.denial_holds(&*self.clock);
        if was_denied && step.is_none() {
            return Err(ErrorCode::NotPermitted.because(format!(
                "No request was made: it is identical to {id}, which a reviewer has just denied. Don't send it again."
            )));
        }
        Ok(StepHistory {
            attempted: self.find_recent_attempt(latest)?,
            was_denied,
        })
    }

    /// Gives the batch of this request with its steps, if it asked for the same things in the same order and way.
    fn identical_batch(
        &mut self,
        known: &Record,
        options: &BatchOptions,
        identities: &[Digest],
    ) -> Result<Option<(BatchId, Vec<Record>)>, Refusal> {
        let Some(step) = known.facts().step else {
            return Ok(None);
        };
        if step.independent != options.independent || step.count != identities.len() {
            return Ok(None);
        }
        let mut steps = Vec::new();
        for (step, identity) in step.all().zip(identities) {
            match self.load_intact(step.id())? {
                Some(record) if record.facts().identity == *identity => steps.push(record),
                _ => return Ok(None),
            }
        }
        Ok(Some((step.batch, steps)))
    }
}
