//! Every change that a request can go through. Each writes its ledger entry, and an illegal one is refused.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::{Entry, Source};
use airlock_proto::local::ResultCode;
use airlock_proto::request::State;
use airlock_proto::reviewer::{AttemptCode, AttemptStatus, Phase};
use jiff::Timestamp;

use super::{Record, StoreError};
use crate::actions::AnyPlan;
use crate::model::{
    Actor, Attempt, AttemptDetails, Finding, Lapse, LocalEnd, Outcome, OutputDigest, Shown,
};

impl Record {
    /// Ends a request that is not running, in a state that claims no success of Airlock's.
    pub fn end(
        &mut self,
        state: State,
        by: &Actor,
        note: Option<String>,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let is_legal = match state {
            State::Denied | State::Expired | State::Cancelled => self.state() == State::Pending,
            State::Closed | State::ManuallyExecuted => self.phase() == Phase::Attention,
            State::Pending | State::Approved | State::Executed => false,
        };
        self.require(is_legal, state.as_str())?;
        self.row.state = state;
        let receipt = by.entry(state.as_str(), at).with("note", &note);
        self.log(with_output(receipt, self.output()));
        self.row.note = note;
        self.row.ended_by = Some(by.source);
        Ok(())
    }

    /// Cancels a pending step, because one that it depends on did not go through.
    pub fn cancel_after_earlier_step(&mut self, at: Timestamp) -> Result<(), StoreError> {
        let state = State::Cancelled;
        self.require(self.state() == State::Pending, state.as_str())?;
        self.row.state = state;
        self.row.ended_by = Some(Source::Executor);
        self.row.cancelled_for = Some(Cause::EarlierStep);
        let receipt = Actor::from(Source::Executor).entry(state.as_str(), at);
        self.log(receipt.with("cause", Cause::EarlierStep));
        Ok(())
    }

    /// Records that a request which was queued needs a decision again.
    pub fn log_lapse(&mut self, cause: Lapse, at: Timestamp) {
        self.row.lapse = Some(cause);
        let entry = Actor::from(Source::Executor).entry("approval_lapsed", at);
        self.log(entry.with("cause", cause));
    }

    pub fn lift_denial(&mut self, by: &Actor, at: Timestamp) {
        self.row.denial_holds_until = None;
        self.log(by.entry("denial_lifted", at));
    }

    /// Records a decision that didn't count.
    pub fn log_refused_binding(&mut self, by: &Actor, cause: &str, at: Timestamp) {
        self.log(by.entry("binding_refused", at).with("cause", cause));
    }

    /// Records a verdict, which changes no state.
    pub fn add_finding(&mut self, finding: Finding, by: &Actor, at: Timestamp) {
        let finding = self
            .finding()
            .map_or(finding, |earlier| earlier.followed_by(finding));
        let entry = by
            .entry("verification", at)
            .with("attempt", self.attempts().len())
            .with("verdict", finding.verdict)
            .with("reference", finding.reference)
            .with("remark", finding.remark)
            .with("changed_since", finding.changed_since.then_some(true));
        self.log(entry);
        self.row.finding = Some(finding);
    }

    /// Only [`super::Store::authorise`] does this, and it commits the change before anything runs.
    pub(super) fn begin_attempt(
        &mut self,
        plan: &AnyPlan,
        shown: &Shown,
        by: &Actor,
        checked: bool,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        self.require(self.phase().awaits_reviewer(), State::Approved.as_str())?;
        self.row.state = State::Approved;
        self.row.finding = None;
        self.row.timed_from = None;
        self.row.attempted_at = Some(at);
        self.row.plan_digest = Some(plan.digest());
        self.row.attempts.push(Attempt {
            status: AttemptStatus::Running,
            code: None,
            http_status: None,
            started_at: at,
            details: AttemptDetails::default(),
        });
        self.log(
            by.entry(State::Approved.as_str(), at)
                .with("checked", checked.then_some(true)),
        );
        if let Some(plan) = plan.credentialed() {
            let command = &plan.command;
            let entry = self
                .attempt_entry(by.source, at)
                .with("executable", &command.executable)
                .with("argv", &command.argv)
                .with("stdin", &command.stdin);
            self.log(shown.add_to(entry));
            self.row.last_command = Some(command.clone());
        }
        Ok(())
    }

    /// Records how the running attempt ended. The request is `executed` only if the outcome has no code.
    pub fn end_attempt(
        &mut self,
        outcome: Outcome,
        source: Source,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        self.require(
            self.phase() == Phase::Running && !self.ends_with_session(),
            "the end of an attempt",
        )?;
        let has_succeeded = outcome.code.is_none();
        self.set_outcome(outcome);
        self.row.attempted_at = Some(at);
        self.log(self.attempt_entry(source, at));
        if has_succeeded {
            self.row.state = State::Executed;
            let receipt = Actor::from(source).entry(State::Executed.as_str(), at);
            self.log(with_output(receipt, self.output()));
        }
        Ok(())
    }

    /// Ends a request that is never attempted again. It is `executed` only if it ran and has no code.
    pub fn end_with_result(&mut self, end: LocalEnd, at: Timestamp) -> Result<(), StoreError> {
        let is_running = self.phase() == Phase::Running;
        let state = match end.code {
            None if is_running => State::Executed,
            Some(ResultCode::Cancelled) if !is_running => State::Cancelled,
            _ => State::Closed,
        };
        self.require(
            self.ends_with_session() && !self.state().is_final(),
            state.as_str(),
        )?;
        if is_running {
            self.set_outcome(Outcome {
                code: end.code.map(AttemptCode::from),
                ..Outcome::default()
            });
        }
        self.row.state = state;
        self.row.result_code = end.code;
        self.row.ended_by = Some(end.source);

        let receipt = Actor::from(end.source)
            .entry(state.as_str(), at)
            .with("code", end.code);
        self.log(with_output(receipt, end.output));
        Ok(())
    }

    pub(super) fn require(&self, is_legal: bool, to: &'static str) -> Result<(), StoreError> {
        if is_legal {
            return Ok(());
        }
        let from = match self.phase() {
            Phase::Running | Phase::Attention => self.phase().as_str(),
            Phase::Deciding | Phase::Queued | Phase::Final => self.state().as_str(),
        };
        Err(StoreError::IllegalTransition {
            id: self.id(),
            from,
            to,
        })
    }

    fn set_outcome(&mut self, outcome: Outcome) {
        if let Some(attempt) = self.row.attempts.last_mut() {
            attempt.status = outcome
                .code
                .map_or(AttemptStatus::Succeeded, AttemptCode::status);
            attempt.code = outcome.code;
            attempt.http_status = outcome.http_status;
            attempt.details = outcome.details;
        }
    }

    fn attempt_entry(&self, source: Source, at: Timestamp) -> Entry {
        let entry = Actor::from(source)
            .entry("attempt", at)
            .with("attempt", self.attempts().len());
        let Some(attempt) = self.attempts().last() else {
            return entry;
        };
        with_output(entry, attempt.details.output)
            .with("status", attempt.status)
            .with("code", attempt.code)
            .with("http_status", attempt.http_status)
            .with("cause", attempt.details.cause)
            .with("cause_field", &attempt.details.cause_field)
            .with("exit_code", attempt.details.exit_code)
    }
}

fn with_output(entry: Entry, output: Option<OutputDigest>) -> Entry {
    entry
        .with("output_digest", output.map(|output| output.digest))
        .with("output_bytes", output.map(|output| output.bytes))
}
