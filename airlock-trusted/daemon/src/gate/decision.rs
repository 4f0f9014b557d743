//! A reviewer's decisions, on one request or on several together.

use airlock_proto::digest::Digest;
use airlock_proto::limits::{DECIDED_TOGETHER, NOTE_BYTES};
use airlock_proto::passkey::SignedStatement;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Bound, Phase, Rejection, RejectionCode, Shown};

use super::binding::{Fault, Subject};
use super::review::suggested_note;
use super::{Gate, Verified};
use crate::actions::AnyPlan;
use crate::auth::Reviewer;
use crate::model::{Actor, Finding};
use crate::store::{Approver, Ballot, Permit, Record};

impl Gate {
    /// Notes that the view has shown the whole of each of these plans.
    pub fn ready(&mut self, by: &Reviewer, requests: &[Shown]) -> Result<(), Rejection> {
        check_count(requests.len())?;
        for shown in requests {
            self.mark_ready(by, shown)
                .map_err(naming(shown.id, requests.len()))?;
        }
        Ok(())
    }

    fn mark_ready(&mut self, by: &Reviewer, shown: &Shown) -> Result<(), Rejection> {
        let mut record = self.load_existing(shown.id)?;
        if !record.phase().awaits_reviewer() {
            return Err(RejectionCode::AlreadyDecided.because(record.summary().why_not_decidable()));
        }
        self.judge_again(&mut record)?;
        let subject = self.subject(&record);
        self.bindings
            .mark_ready(by.connection(), shown.binding, subject, shown.plan_digest)
            .map_err(|fault| self.refuse(by, &mut record, fault))
    }

    /// Votes for all of these or none. This is the privileged path: it rebuilds each plan, spends each binding,
    /// counts the votes, signs and commits.
    ///
    /// A request that stands alone gets its permit with its last vote. Any others are queued by theirs, and each
    /// gets its permit from [`Self::start_next`].
    pub fn approve(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
        signed: Option<SignedStatement>,
    ) -> Result<Option<Permit>, Rejection> {
        let named = self.load_pending(by, requests)?;
        let ids: Vec<RequestId> = requests.iter().map(|request| request.id).collect();
        for (record, _) in &named {
            self.require_may_approve(by, record, signed.is_some())?;
            self.check_turn(by, record, &ids)?;
        }
        let mut ballots = Vec::new();
        for (record, binding) in named {
            let name_it = naming(record.id(), ids.len());
            let ballot = self.cast(by, record, binding, signed.as_ref());
            ballots.push(ballot.map_err(name_it)?);
        }

        let approver = Approver {
            by: by.actor(),
            signed,
        };
        let stands_alone = |it: &mut Ballot| ids.len() == 1 && it.record.facts().step.is_none();
        if let Some(ballot) = ballots.pop_if(stands_alone) {
            return self.commit_alone(ballot, approver, false);
        }
        self.commit_together(ballots, &approver)?;
        Ok(None)
    }

    /// Votes for another run, which needs all its votes anew.
    ///
    /// After an uncertain attempt, either the verifier has just contradicted it or the reviewer has `checked`.
    pub fn retry(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
        verified: Option<Verified>,
        checked: bool,
        signed: Option<SignedStatement>,
    ) -> Result<Option<Permit>, Rejection> {
        let record = self.load_in_phase(by, id, Phase::Attention)?;
        self.require_may_approve(by, &record, signed.is_some())?;
        let in_doubt =
            record.is_in_doubt() && !verified.is_some_and(|verified| verified.clears(&record));
        if in_doubt && !checked && record.finding().is_some_and(Finding::is_provisional) {
            return Err(RejectionCode::NeedsCheck.because("The last attempt may have taken effect, and GitHub can take up to a minute to show that. Wait for the verifier, or check that it did not, before it runs again."));
        }
        if in_doubt && !checked {
            return Err(RejectionCode::NeedsCheck.because(
                "The last attempt may have taken effect, and the verifier can't tell. Check that it did not, before it runs again.",
            ));
        }
        let ballot = self.cast(by, record, binding, signed.as_ref())?;
        let approver = Approver {
            by: by.actor(),
            signed,
        };
        self.commit_alone(ballot, approver, in_doubt)
    }

    /// Rebuilds the plan, and counts a vote for it if this binding is ready and was issued for just that plan.
    fn cast(
        &mut self,
        by: &Reviewer,
        mut record: Record,
        binding: Digest,
        signed: Option<&SignedStatement>,
    ) -> Result<Ballot, Rejection> {
        let plan = self.judge_again(&mut record)?;
        let subject = self.subject(&record);
        self.bindings
            .spend_to_run(by.connection(), binding, subject, plan.digest())
            .map_err(|fault| self.refuse(by, &mut record, fault))?;
        self.count_vote(by, record, plan, binding, signed)
    }

    /// Gives the plan under the configuration in force. A request that a rule now denies ends here.
    pub(super) fn judge_again(&mut self, record: &mut Record) -> Result<AnyPlan, Rejection> {
        let action = self.current_action(record).ok();
        let Some(rule) = action.and_then(|action| self.denying_rule(record, action)) else {
            return self
                .current_plan(record)
                .map_err(|obstacle| RejectionCode::Invalid.because(obstacle));
        };
        let state = if record.state() == State::Pending {
            State::Denied
        } else {
            State::Closed
        };
        let message = format!(
            "Nothing ran: {rule} now denies this, and so {} is {state}.",
            record.id()
        );
        self.write_pending_entries()?;
        record.end(state, &Actor::policy(Some(rule)), None, self.now())?;
        self.save(record)?;
        Err(RejectionCode::AlreadyDecided.because(message))
    }

    /// Denies all of these or none, with one note.
    pub fn deny(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
        note: Option<String>,
    ) -> Result<(), Rejection> {
        let named = self.load_pending(by, requests)?;
        self.end(by, named, State::Denied, note)
    }

    pub fn close(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
        note: Option<String>,
        manually_executed: bool,
    ) -> Result<(), Rejection> {
        let record = self.load_in_phase(by, id, Phase::Attention)?;
        // A view offers this note before it knows how the request will end. It would deny that the thing was done.
        let note = match suggested_note(&record) {
            Some(offered) if manually_executed => {
                note.and_then(|note| without_offer(note, &offered))
            }
            _ => note,
        };
        let state = if manually_executed {
            State::ManuallyExecuted
        } else {
            State::Closed
        };
        self.end(by, vec![(record, binding)], state, note)
    }

    pub fn lift_denial(&mut self, by: &Reviewer, id: RequestId) -> Result<(), Rejection> {
        let mut record = self.load_existing(id)?;
        self.require_role(by, &record)?;
        if !record.denial_holds(&*self.clock) {
            return Err(RejectionCode::Invalid.because(format!(
                "{id} holds no denial to lift. The agent can ask again."
            )));
        }
        record.lift_denial(&by.actor(), self.now());
        Ok(self.save(&mut record)?)
    }

    /// Ends a login's bindings.
    pub fn forget_bindings(&mut self, of: &Reviewer) {
        self.bindings.forget(of.connection());
    }

    fn end(
        &mut self,
        by: &Reviewer,
        named: Vec<(Record, Digest)>,
        state: State,
        note: Option<String>,
    ) -> Result<(), Rejection> {
        let note = note
            .map(|note| note.trim().to_owned())
            .filter(|note| !note.is_empty());
        if note.as_ref().is_some_and(|note| note.len() > NOTE_BYTES) {
            return Err(RejectionCode::Invalid.because(format!(
                "The note is over the limit of {NOTE_BYTES} bytes. Shorten it."
            )));
        }
        for (record, _) in &named {
            self.require_role(by, record)?;
        }
        let count = named.len();
        let mut ended = Vec::new();
        for (mut record, binding) in named {
            let subject = self.subject(&record);
            self.bindings
                .spend_to_end(by.connection(), binding, subject)
                .map_err(|fault| self.refuse(by, &mut record, fault))
                .map_err(naming(record.id(), count))?;
            record.end(state, &by.actor(), note.clone(), self.now())?;
            if state == State::Denied {
                record.hold_denial(&*self.clock);
            }
            ended.push(record);
        }
        Ok(self.save_all(&mut ended)?)
    }

    /// Loads the requests that a decision names, each with its binding.
    fn load_pending(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
    ) -> Result<Vec<(Record, Digest)>, Rejection> {
        check_count(requests.len())?;
        let mut named: Vec<(Record, Digest)> = Vec::new();
        for &Bound { id, binding } in requests {
            if named.iter().any(|(record, _)| record.id() == id) {
                return Err(RejectionCode::Invalid.because(format!(
                    "Nothing was decided: {id} is named twice. Name each request once."
                )));
            }
            named.push((self.load_in_phase(by, id, Phase::Deciding)?, binding));
        }
        Ok(named)
    }

    /// Loads the request, if it is in the phase that this decision is for and its deadline is ahead.
    fn load_in_phase(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        phase: Phase,
    ) -> Result<Record, Rejection> {
        let mut record = self.load_existing(id)?;
        // The request has normally expired by now, but that write may have failed.
        if record.phase().awaits_reviewer() && record.facts().expires_at <= self.now() {
            return Err(RejectionCode::AlreadyDecided
                .because(format!("The deadline of {id} has passed. Nothing ran.")));
        }
        match record.phase() {
            current if current == phase => Ok(record),
            Phase::Deciding => Err(RejectionCode::Invalid.because(format!(
                "{id} has not been attempted yet. Approve or deny it instead."
            ))),
            _ => Err(self.refuse(by, &mut record, Fault::Late)),
        }
    }

    /// Records a decision that didn't count. The request stays as it is.
    fn refuse(&mut self, by: &Reviewer, record: &mut Record, fault: Fault) -> Rejection {
        record.log_refused_binding(&by.actor(), fault.as_str(), self.now());
        if let Err(error) = self.save(record) {
            tracing::error!(id = %record.id(), "a refused decision could not be recorded: {error}");
        }
        let cause = match fault {
            Fault::Late => {
                return RejectionCode::AlreadyDecided.because(record.summary().why_not_decidable());
            }
            Fault::Unknown => "this review was already used, or was opened on another connection",
            Fault::OtherSubject => "this review is of another request, or of an earlier attempt",
            Fault::NotReady => "the plan has not been shown to its end",
            Fault::OtherPlan => "the plan that would run is not the one that was shown",
        };
        RejectionCode::BindingRefused.because(format!(
            "Nothing was decided: {cause}. Look at the request again."
        ))
    }

    pub(super) fn subject(&self, record: &Record) -> Subject {
        Subject::of(record, self.store.public_key())
    }
}

pub(super) fn check_count(count: usize) -> Result<(), Rejection> {
    if (1..=DECIDED_TOGETHER).contains(&count) {
        return Ok(());
    }
    Err(RejectionCode::Invalid.because(format!(
        "Nothing was decided: a decision names 1 to {DECIDED_TOGETHER} requests, not {count}. Choose again."
    )))
}

/// Makes a rejection say which of several requests it is about.
fn naming(id: RequestId, count: usize) -> impl FnOnce(Rejection) -> Rejection {
    move |rejection| {
        if count == 1 || rejection.message.contains(&id.to_string()) {
            return rejection;
        }
        rejection
            .code
            .because(format!("{id}: {}", rejection.message))
    }
}

/// Keeps only what the reviewer wrote after the note that was offered. The console puts a semicolon between the two.
fn without_offer(note: String, offered: &str) -> Option<String> {
    match note.trim().strip_prefix(offered) {
        Some("" | ";") => None,
        Some(rest) if let Some(own) = rest.strip_prefix(';') => Some(own.trim_start().to_owned()),
        _ => Some(note),
    }
}
