//! A request that was loaded from the store, or is about to be saved in it.

use std::time::Duration;

use airlock_proto::batch::Queued;
use airlock_proto::cause::{Cause, CauseKind};
use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, Source};
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::{AttemptStatus, Phase, Summary};
use jiff::Timestamp;

use crate::model::{
    Actor, Attempt, CommandSpec, Decision, Facts, Finding, Lapse, OutputDigest, RequestRow, Vote,
};
use crate::os::later;

/// How long a reviewer can still retry a request that only a different one can mend.
const CLOSES_AFTER: Duration = Duration::from_secs(60);

/// Its row changes only together with the ledger entry that says so. See `transitions.rs`.
pub struct Record {
    pub(super) row: RequestRow,
    /// The seal of the row in the database, unless the request is new.
    pub(super) stored_seal: Option<String>,
    /// The entries that the next save writes.
    pub(super) unsaved: Vec<Entry>,
    /// An idempotency key that the next save attaches.
    pub unsaved_key: Option<String>,
    /// What saving this copy has added to the database, for the agent's daily limit.
    pub bytes_written: usize,
    /// Why it needs no decision, while it is pending. The gate knows this, and it is never stored.
    pub queued: Option<Queued>,
}

impl Record {
    pub fn new(facts: Facts) -> Self {
        let mut receipt = Actor::from(Source::Requester)
            .entry(State::Pending.as_str(), facts.created_at)
            .with("agent", &facts.agent)
            .with("action", &facts.action)
            .with("action_version", facts.version)
            .with("arguments", &facts.arguments)
            .with("reason", &facts.reason)
            .with("expires_at", facts.expires_at);
        if let Some(step) = facts.step {
            receipt = receipt
                .with("batch", step.batch)
                .with("step", step.number)
                .with("step_count", step.count)
                .with("independent", step.independent);
        }
        let mut record = Self {
            row: RequestRow::pending(facts),
            stored_seal: None,
            unsaved: Vec::new(),
            unsaved_key: None,
            bytes_written: 0,
            queued: None,
        };
        record.log(receipt);
        record
    }

    pub(super) fn stored(row: RequestRow, seal: String) -> Self {
        Self {
            row,
            stored_seal: Some(seal),
            unsaved: Vec::new(),
            unsaved_key: None,
            bytes_written: 0,
            queued: None,
        }
    }

    pub fn id(&self) -> RequestId {
        self.row.facts.id
    }

    pub fn facts(&self) -> &Facts {
        &self.row.facts
    }

    pub fn state(&self) -> State {
        self.row.state
    }

    pub fn attempts(&self) -> &[Attempt] {
        &self.row.attempts
    }

    pub fn attempted_at(&self) -> Option<Timestamp> {
        self.row.attempted_at
    }

    pub fn last_command(&self) -> Option<&CommandSpec> {
        self.row.last_command.as_ref()
    }

    pub fn plan_digest(&self) -> Option<Digest> {
        self.row.plan_digest
    }

    /// Whether it ends with the agent's session. Such a request has one attempt, and ends with a result code.
    pub fn ends_with_session(&self) -> bool {
        self.row.facts.session.is_some()
    }

    pub fn result_code(&self) -> Option<ResultCode> {
        self.row.result_code
    }

    /// What is stored of the last attempt's output, if that was for the agent.
    pub fn output(&self) -> Option<OutputDigest> {
        self.attempts().last()?.details.output
    }

    pub fn note(&self) -> Option<&str> {
        self.row.note.as_deref()
    }

    pub fn finding(&self) -> Option<Finding> {
        self.row.finding
    }

    /// The votes for its next run, while that needs more of them.
    pub fn votes(&self) -> &[Vote] {
        &self.row.votes
    }

    pub fn ended_by(&self) -> Option<Source> {
        self.row.ended_by
    }

    /// Whether it awaits a retry, and its last attempt may have taken effect.
    pub fn is_in_doubt(&self) -> bool {
        self.phase() == Phase::Attention
            && self
                .attempts()
                .last()
                .is_some_and(Attempt::may_have_taken_effect)
    }

    /// Whether any attempt succeeded, is running or ended in doubt.
    pub fn may_have_taken_effect(&self) -> bool {
        self.attempts().iter().any(Attempt::may_have_taken_effect)
    }

    /// Whether the provider refused it, and no attempt can have taken effect.
    pub fn was_refused(&self) -> bool {
        !self.may_have_taken_effect()
            && self
                .attempts()
                .iter()
                .any(|attempt| attempt.status == AttemptStatus::Uncertain)
    }

    /// Why the last attempt did not succeed, or why there was none.
    pub fn cause(&self) -> Option<Cause> {
        match self.attempts().last() {
            Some(attempt) => attempt.details.cause,
            None => self.row.cancelled_for,
        }
    }

    /// Why it is still pending, though it had been queued to run.
    pub fn lapse(&self) -> Option<Lapse> {
        self.row.lapse.filter(|_| self.state() == State::Pending)
    }

    /// Whether the steps that depend on it may run.
    pub fn has_gone_through(&self) -> bool {
        self.state() == State::Executed && !self.is_contradicted()
    }

    /// Whether the steps that depend on it never can.
    pub fn stops_batch(&self) -> bool {
        self.state().is_final() && !self.has_gone_through()
    }

    /// Whether the verifier has looked for its effect, and it is not there.
    pub fn is_contradicted(&self) -> bool {
        self.finding()
            .is_some_and(|finding| finding.verdict == Verdict::Contradicted)
    }

    /// When a request closes by itself after a failed attempt. That is at once if it only reads, or if the agent is
    /// given the failure as its result. It is a little later if only a different request can mend it, unless an
    /// earlier attempt has left it in doubt.
    pub fn closes_at(&self) -> Option<Timestamp> {
        if self.phase() != Phase::Attention {
            return None;
        }
        if self.facts().marks.read_only || self.attempts().last()?.was_answered_with_failure() {
            return self.attempted_at();
        }
        if self.cause()?.kind() != CauseKind::NeedsAnotherRequest
            || (self.may_have_taken_effect() && !self.is_contradicted())
        {
            return None;
        }
        Some(later(self.attempted_at()?, CLOSES_AFTER))
    }

    pub fn phase(&self) -> Phase {
        match (self.state(), self.last_status()) {
            (State::Pending, _) if self.queued.is_some() => Phase::Queued,
            (State::Pending, _) => Phase::Deciding,
            (State::Approved, Some(AttemptStatus::Running)) => Phase::Running,
            (State::Approved, _) => Phase::Attention,
            _ => Phase::Final,
        }
    }

    pub fn summary(&self) -> Summary {
        let facts = self.facts();
        Summary {
            place: facts.step.map(Into::into),
            queued: self.queued.filter(|_| self.state() == State::Pending),
            held_by: None,
            approvals: None,
            restriction: None,
            id: facts.id,
            agent: facts.agent.clone(),
            action: facts.action.clone(),
            summary: facts.summary.clone(),
            state: self.state(),
            phase: self.phase(),
            verification: self.finding().map(|finding| finding.verdict),
            cause: self.cause(),
            attempt_count: self.attempts().len(),
            // After a restore, attempts that were made since the backup are not known.
            may_have_taken_effect: self.may_have_taken_effect()
                || self.ended_by() == Some(Source::Recovery),
            closes_at: self.closes_at(),
            created_at: facts.created_at,
            expires_at: facts.expires_at,
            revision: self.row.revision,
            decision: self.row.decision.clone().map(Into::into),
            ended_at: self.row.ended_at,
        }
    }

    /// Whether the next save writes its last receipt.
    pub fn is_ending(&self) -> bool {
        self.unsaved
            .iter()
            .filter_map(Entry::state)
            .any(State::is_final)
    }

    /// Adds an entry about this request to what the next save writes.
    pub(super) fn log(&mut self, entry: Entry) {
        if let Some(decision) = Decision::in_entry(&entry) {
            self.row.decision = Some(decision);
        }
        if entry.state().is_some_and(State::is_final) {
            self.row.ended_at = Some(entry.at);
        }
        // A receipt uses the votes up, so a retry needs them all again.
        if entry.state().is_some() {
            self.row.votes.clear();
        }
        self.unsaved.push(Entry {
            request_id: Some(self.id()),
            request_digest: Some(self.facts().digest),
            plan_digest: entry.plan_digest.or(self.row.plan_digest),
            ..entry
        });
    }

    fn last_status(&self) -> Option<AttemptStatus> {
        self.attempts().last().map(|attempt| attempt.status)
    }
}
