//! Builds the statement that a passkey signs, from the bindings of the reviews that were shown.

use airlock_proto::digest::Digest;
use airlock_proto::passkey::{Approval, Statement};
use airlock_proto::reviewer::{Bound, Rejection, RejectionCode};

use super::Gate;
use super::decision::check_count;
use crate::auth::Reviewer;
use crate::store::Record;

impl Gate {
    /// This changes nothing. Each binding names one plan and works once, and the decision later checks that plan
    /// against a rebuilt one, so a signature counts once and only for what will run.
    pub fn statement(&mut self, by: &Reviewer, requests: &[Bound]) -> Result<Statement, Rejection> {
        check_count(requests.len())?;
        let mut approvals = Vec::new();
        for &bound in requests {
            approvals.push(self.approval_to_sign(by, bound)?);
        }
        Ok(Statement::approve(self.store.public_key().id(), approvals))
    }

    fn approval_to_sign(&mut self, by: &Reviewer, bound: Bound) -> Result<Approval, Rejection> {
        let Bound { id, binding } = bound;
        let record = self.load_existing(id)?;
        if !record.phase().awaits_reviewer() {
            return Err(RejectionCode::AlreadyDecided.because(record.summary().why_not_decidable()));
        }
        let subject = self.subject(&record);
        let Some(plan_digest) = self.bindings.plan_of(by.connection(), binding, subject) else {
            return Err(RejectionCode::BindingRefused.because(format!(
                "Nothing was decided: this is no open review of {id} in this login. Look at the request again."
            )));
        };
        Ok(approval_of(&record, plan_digest, binding))
    }
}

/// How a statement names the next run of this plan.
pub(super) fn approval_of(record: &Record, plan_digest: Digest, binding: Digest) -> Approval {
    Approval {
        request_id: record.id(),
        request_digest: record.facts().digest,
        plan_digest,
        attempt: u32::try_from(record.attempts().len() + 1).unwrap_or(u32::MAX),
        binding,
    }
}
