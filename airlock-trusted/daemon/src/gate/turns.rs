//! Gives a queued request its permit when its turn comes, and stops a batch whose step did not go through.

use airlock_proto::batch::Place;

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode, Summary};

use super::Gate;
use super::lineup::Clearance;
use crate::auth::Reviewer;
use crate::config::Effect;
use crate::model::{Automatic, Lapse, StepOf};
use crate::store::{Authority, Permit, Record, StoreError};

impl From<StoreError> for Lapse {
    fn from(error: StoreError) -> Self {
        tracing::error!("a queued request was not started: {error}");
        Self::StoreFailed
    }
}

impl Gate {
    /// Gives the permit of one request whose turn has come. Call it until it gives none.
    pub fn start_next(&mut self) -> Option<Permit> {
        loop {
            self.catch_up();
            let (id, clearance) = self.take_next_in_turn()?;
            match self.authorise_in_turn(id, clearance) {
                Ok(permit) => return Some(permit),
                Err(cause) => self.return_to_reviewers(vec![id], cause),
            }
        }
    }

    /// This is the privileged path of a queued request. Whatever held when it was queued is checked again.
    fn authorise_in_turn(&mut self, id: RequestId, clearance: Clearance) -> Result<Permit, Lapse> {
        let mut record = self.load(id)?.ok_or(Lapse::StoreFailed)?;
        // Such a request has normally ended by now, but that write may have failed.
        if record.state() != State::Pending || record.facts().expires_at <= self.now() {
            return Err(Lapse::StoreFailed);
        }
        if let Some(previous) = record.facts().step.and_then(StepOf::previous)
            && !self.has_gone_through(previous)?
        {
            return Err(Lapse::EarlierStep);
        }
        let plan = self
            .judge_again(&mut record)
            .map_err(|_| Lapse::PlanChanged)?;
        let authority = match clearance {
            Clearance::Approved(approval) => {
                approval.spend_on(&record, &plan, &self.electorate(&record))?
            }
            Clearance::Allowed => {
                Authority::Automatic(self.allowed_by(&record).ok_or(Lapse::NoLongerAllowed)?)
            }
        };
        Ok(self.permit(&mut record, plan, authority, false)?)
    }

    /// Whether it is running, or will start with no further decision.
    pub fn is_under_way(&self, id: RequestId) -> bool {
        let Some(request) = self.queue.get(id) else {
            return false;
        };
        match request.phase {
            Phase::Running => true,
            Phase::Queued => !step_of(request)
                .into_iter()
                .flat_map(StepOf::prerequisites)
                .any(|earlier| self.phase(earlier.id()).awaits_reviewer()),
            Phase::Deciding | Phase::Attention | Phase::Final => false,
        }
    }

    /// What a reviewer has approved doesn't start once their account is changed or removed.
    pub fn void_approvals_of(&mut self, reviewer: &str) {
        self.return_to_reviewers(self.lineup.approved_by(reviewer), Lapse::ReviewerChanged);
        self.recount_votes();
    }

    /// Adds which failed step holds this one up. That depends on other requests, so no record knows it.
    pub(super) fn with_hold(&self, request: Summary) -> Summary {
        let failed = step_of(&request)
            .filter(|_| request.phase == Phase::Deciding)
            .into_iter()
            .flat_map(StepOf::prerequisites)
            .find(|earlier| self.phase(earlier.id()) == Phase::Attention);
        Summary {
            held_by: failed.map(|step| step.number),
            ..request
        }
    }

    /// Refuses to approve a step unless this reviewer approves each step before it too, or it is past needing that.
    pub(super) fn check_turn(
        &mut self,
        by: &Reviewer,
        record: &Record,
        approved_with_it: &[RequestId],
    ) -> Result<(), Rejection> {
        let Some(step) = record.facts().step else {
            return Ok(());
        };
        for earlier in step.prerequisites() {
            let id = earlier.id();
            let is_previous = earlier.number + 1 == step.number;
            let has_their_vote = approved_with_it.contains(&id)
                || self.voted_for(id).iter().any(|name| name == by.name());
            let problem = match self.phase(id) {
                Phase::Deciding if !has_their_vote => {
                    "is not approved. Approve that first, or both together"
                }
                Phase::Attention => "did not succeed. Retry that first, or close it",
                Phase::Final if is_previous && !self.has_gone_through(earlier)? => {
                    "did not go through. Deny this one"
                }
                _ => continue,
            };
            return Err(RejectionCode::Invalid.because(format!(
                "Nothing was decided: {} is step {} of {}, and step {} ({id}) {problem}.",
                record.id(),
                step.number,
                step.batch,
                earlier.number
            )));
        }
        Ok(())
    }

    /// Applies what has become of a step to the steps that depend on it.
    pub(super) fn follow_step(&mut self, record: &Record) {
        let Some(step) = record.facts().step else {
            return;
        };
        if record.phase() == Phase::Attention {
            let dependents = step.dependents().map(StepOf::id).collect();
            self.return_to_reviewers(dependents, Lapse::EarlierStep);
            for later in step.dependents().map(StepOf::id) {
                if !self.voted_for(later).is_empty() {
                    self.recount(later);
                }
            }
        }
        let is_next_pending = step
            .dependents()
            .next()
            .and_then(|next| self.queue.get(next.id()))
            .is_some_and(|next| next.state == State::Pending);
        if record.stops_batch() && is_next_pending {
            self.pending_writes.add_stopped_batch(step);
        }
    }

    /// Cancels the pending steps that depend on this one, in one transaction.
    pub(super) fn cancel_dependents(&mut self, step: StepOf) -> Result<(), StoreError> {
        let mut cancelled = Vec::new();
        for later in step.dependents() {
            if let Some(mut record) = self.load_intact(later.id())?
                && record.state() == State::Pending
            {
                record.cancel_after_earlier_step(self.now())?;
                cancelled.push(record);
            }
        }
        self.save_all(&mut cancelled)
    }

    /// The reviewers whose votes a request holds while it waits for more.
    fn voted_for(&self, id: RequestId) -> &[String] {
        let tally = self.queue.get(id).and_then(|it| it.approvals.as_ref());
        tally.map_or(&[], |tally| &tally.approved_by)
    }

    /// A step whose row can't be used counts as one that did not go through.
    fn has_gone_through(&mut self, step: StepOf) -> Result<bool, StoreError> {
        let record = self.load_intact(step.id())?;
        Ok(record.is_some_and(|record| record.has_gone_through()))
    }

    /// The rule or the bypass that lets this run without review now.
    fn allowed_by(&self, record: &Record) -> Option<Automatic> {
        let agent = &record.facts().agent;
        let action = self.current_action(record).ok()?;
        let arguments = self.arguments(record);
        let policy = &self.settings.policy;
        let ruling = policy.judge(agent, action, arguments);
        match ruling.effect {
            Effect::Allow => Some(Automatic::by_rule(ruling.rule)),
            Effect::Review => {
                self.bypasses
                    .covering(policy, agent, action, arguments, &*self.clock)
            }
            Effect::Deny => None,
        }
    }

    /// Makes those of these requests that are queued wait for a decision, and the steps that depend on them too.
    /// This takes effect at once, even if the ledger can't be written.
    pub(super) fn return_to_reviewers(&mut self, ids: Vec<RequestId>, cause: Lapse) {
        let mut returned = Vec::new();
        for id in ids {
            let Some(request) = self.unqueue(id) else {
                continue;
            };
            returned.push((id, cause));
            for later in step_of(&request).into_iter().flat_map(StepOf::dependents) {
                if self.unqueue(later.id()).is_some() {
                    returned.push((later.id(), Lapse::EarlierStep));
                }
            }
        }
        if let Err(error) = self.log_lapses(&returned) {
            tracing::error!("the end of an approval could not be recorded: {error}");
        }
    }

    /// Gives the request if it was queued.
    fn unqueue(&mut self, id: RequestId) -> Option<Summary> {
        let queued = self
            .queue
            .get(id)
            .filter(|request| request.phase == Phase::Queued)?;
        let request = Summary {
            phase: Phase::Deciding,
            queued: None,
            ..queued.clone()
        };
        self.lineup.remove(id);
        self.put_in_queue(request.clone());
        Some(request)
    }

    fn log_lapses(&mut self, returned: &[(RequestId, Lapse)]) -> Result<(), StoreError> {
        let mut records = Vec::new();
        for (id, cause) in returned {
            if let Some(mut record) = self.load_intact(*id)?
                && record.state() == State::Pending
            {
                record.log_lapse(*cause, self.now());
                records.push(record);
            }
        }
        self.save_all(&mut records)
    }
}

pub(super) fn step_of(request: &Summary) -> Option<StepOf> {
    let Place {
        batch,
        step,
        step_count,
        independent,
    } = request.place?;
    Some(StepOf {
        batch,
        number: step,
        count: step_count,
        independent,
    })
}
