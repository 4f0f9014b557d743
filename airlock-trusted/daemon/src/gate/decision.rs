//! A reviewer's decisions, on one request or on several together.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::limits::{DECIDED_TOGETHER, NOTE_BYTES};
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Bound, Phase, Rejection, RejectionCode, Shown};

use super::binding::{Fault, Subject};
use super::lineup::Clearance;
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

    /// Approves all of these or none. This is the privileged path: it rebuilds each plan, spends each binding, signs
    /// and commits.
    ///
    /// A request that stands alone gets its permit at once. Any others are queued, and each gets its own from
    /// [`Self::start_next`].
    pub fn approve(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
    ) -> Result<Option<Permit>, Rejection> {
        let named = self.load_pending(by, requests)?;
        let ids: Vec<RequestId> = requests.iter().map(|request| request.id).collect();
        for (record, _) in &named {
            self.check_turn(record, &ids)?;
        }
        let mut plans = Vec::new();
        for (mut record, binding) in named {
            let plan = self
                .spend_to_run(by, &mut record, binding)
                .map_err(naming(record.id(), ids.len()))?;
            plans.push((record, plan));
        }

        let stands_alone =
            |(record, _): &mut (Record, _)| ids.len() == 1 && record.facts().step.is_none();
        if let Some((mut record, plan)) = plans.pop_if(stands_alone) {
            return Ok(Some(self.permit(&mut record, plan, &by.actor(), false)?));
        }
        self.queue_approved(by, plans)?;
        Ok(None)
    }

    /// Commits the decision, and queues the requests in the order in which they were asked for.
    fn queue_approved(
        &mut self,
        by: &Reviewer,
        mut plans: Vec<(Record, AnyPlan)>,
    ) -> Result<(), Rejection> {
        plans.sort_by_key(|(record, _)| {
            let facts = record.facts();
            (
                facts.created_at,
                facts.step.map(|step| (step.batch, step.number)),
            )
        });
        self.write_pending_entries()?;
        let now = self.now();
        let approvals = self.store.approve_together(&plans, &by.actor(), now)?;
        let group = plans
            .iter()
            .zip(approvals)
            .map(|((record, _), approval)| self.member(record, Clearance::Approved(approval)));
        let group = group.collect();
        self.lineup.add(group);
        for (mut record, _) in plans {
            record.queued = self.lineup.queued(record.id());
            self.update_queue(&record);
        }
        Ok(())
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
        let mut record = self.load_in_phase(by, id, Phase::Attention)?;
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
        let plan = self.spend_to_run(by, &mut record, binding)?;
        Ok(self.permit(&mut record, plan, &by.actor(), in_doubt)?)
    }

    /// Rebuilds the plan, and gives it if this binding is ready and was issued for just that plan.
    fn spend_to_run(
        &mut self,
        by: &Reviewer,
        record: &mut Record,
        binding: Digest,
    ) -> Result<AnyPlan, Rejection> {
        let plan = self.judge_again(record)?;
        let subject = self.subject(record);
        self.bindings
            .spend_to_run(by.connection(), binding, subject, plan.digest())
            .map_err(|fault| self.refuse(by, record, fault))?;
        Ok(plan)
    }

    /// Gives the plan under the configuration in force. A request that a rule now denies ends here.
    pub(super) fn judge_again(&mut self, record: &mut Record) -> Result<AnyPlan, Rejection> {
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
                record.hold_denial(later(self.now(), DENIAL_HOLDS));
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

fn check_count(count: usize) -> Result<(), Rejection> {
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
