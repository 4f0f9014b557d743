//! A reviewer's decisions.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::limits::NOTE_BYTES;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode};

use super::binding::{Fault, Subject};
use super::review::suggested_note;
use super::{Gate, Verified};
use crate::actions::AnyPlan;
use crate::auth::Reviewer;
use crate::model::{Actor, Finding};
use crate::os::later;
use crate::store::{Permit, Record};

/// How long an identical request gets a reviewer's denial back.
const DENIAL_HOLDS: Duration = Duration::from_secs(300);

impl Gate {
    /// Notes that the view has shown the whole of the plan with this digest.
    pub fn ready(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
        seen: Digest,
    ) -> Result<(), Rejection> {
        let mut record = self.load_existing(id)?;
        if !record.phase().awaits_reviewer() {
            return Err(RejectionCode::AlreadyDecided.because(record.summary().why_not_decidable()));
        }
        self.judge_again(&mut record)?;
        let marked =
            self.bindings
                .mark_ready(by.connection(), binding, self.subject(&record), seen);
        marked.map_err(|fault| self.refuse(by, record, fault))
    }

    pub fn approve(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
    ) -> Result<Permit, Rejection> {
        let record = self.load_in_phase(by, id, Phase::Deciding)?;
        self.authorise(by, record, binding, false)
    }

    /// After an uncertain attempt, either the verifier has just contradicted it or the reviewer has `checked`.
    pub fn retry(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
        verified: Option<Verified>,
        checked: bool,
    ) -> Result<Permit, Rejection> {
        let record = self.load_in_phase(by, id, Phase::Attention)?;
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
        self.authorise(by, record, binding, in_doubt)
    }

    /// This is the privileged path. It rebuilds the plan, checks the binding, signs and commits.
    fn authorise(
        &mut self,
        by: &Reviewer,
        mut record: Record,
        binding: Digest,
        checked: bool,
    ) -> Result<Permit, Rejection> {
        let plan = self.judge_again(&mut record)?;
        let subject = self.subject(&record);
        if let Err(fault) =
            self.bindings
                .spend_to_run(by.connection(), binding, subject, plan.digest())
        {
            return Err(self.refuse(by, record, fault));
        }
        Ok(self.permit(&mut record, plan, &by.actor(), checked)?)
    }

    /// Gives the plan under the configuration in force. A request that a rule now denies ends here.
    fn judge_again(&mut self, record: &mut Record) -> Result<AnyPlan, Rejection> {
        let Some(rule) = self.denying_rule(record) else {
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

    pub fn deny(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        binding: Digest,
        note: Option<String>,
    ) -> Result<(), Rejection> {
        let record = self.load_in_phase(by, id, Phase::Deciding)?;
        self.end(by, record, binding, State::Denied, note)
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
        self.end(by, record, binding, state, note)
    }

    pub fn lift_denial(&mut self, by: &Reviewer, id: RequestId) -> Result<(), Rejection> {
        let mut record = self.load_existing(id)?;
        if !record.denial_holds(self.now()) {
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
        mut record: Record,
        binding: Digest,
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
        if let Err(fault) =
            self.bindings
                .spend_to_end(by.connection(), binding, self.subject(&record))
        {
            return Err(self.refuse(by, record, fault));
        }
        record.end(state, &by.actor(), note, self.now())?;
        if state == State::Denied {
            record.hold_denial(later(self.now(), DENIAL_HOLDS));
        }
        Ok(self.save(&mut record)?)
    }

    /// Loads the request, if it is in the phase that this decision is for and its deadline is ahead.
    fn load_in_phase(
        &mut self,
        by: &Reviewer,
        id: RequestId,
        phase: Phase,
    ) -> Result<Record, Rejection> {
        let record = self.load_existing(id)?;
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
            _ => Err(self.refuse(by, record, Fault::Late)),
        }
    }

    /// Records a decision that didn't count. The request stays as it is.
    fn refuse(&mut self, by: &Reviewer, mut record: Record, fault: Fault) -> Rejection {
        record.log_refused_binding(&by.actor(), fault.as_str(), self.now());
        if let Err(error) = self.save(&mut record) {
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

/// Keeps only what the reviewer wrote after the note that was offered. The console puts a semicolon between the two.
fn without_offer(note: String, offered: &str) -> Option<String> {
    match note.trim().strip_prefix(offered) {
        Some("" | ";") => None,
        Some(rest) if let Some(own) = rest.strip_prefix(';') => Some(own.trim_start().to_owned()),
        _ => Some(note),
    }
}
