//! Counts and stores reviewers' votes, and voids those that no longer hold.

use airlock_proto::digest::Digest;
use airlock_proto::passkey::SignedStatement;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode, Summary, Tally};

use super::Gate;
use super::lineup::Clearance;
use super::statement::approval_of;
use crate::actions::AnyPlan;
use crate::auth::Reviewer;
use crate::model::{Lapse, Requirement, StepOf, VoidCause, Voter};
use crate::policy::{Count, Electorate, Matter};
use crate::store::{Approver, Authority, Ballot, Permit, Record};

impl Gate {
    /// Counts this reviewer's vote for a plan whose binding they have just spent.
    pub(super) fn count_vote(
        &self,
        by: &Reviewer,
        record: Record,
        plan: AnyPlan,
        binding: Digest,
        signed: Option<&SignedStatement>,
    ) -> Result<Ballot, Rejection> {
        let id = record.id();
        let approval = approval_of(&record, plan.digest(), binding);
        let fits = signed.is_none_or(|signed| {
            signed.passkey().reviewer == by.name()
                && signed.statement().requests.contains(&approval)
        });
        let count = self
            .electorate(&record)
            .count(id, record.votes(), by.name(), approval.plan_digest, signed.is_some())
            .filter(|_| fits)
            .ok_or_else(|| {
                RejectionCode::BindingRefused.because(format!(
                    "Nothing was decided: this approval does not count for {id} as it stands. Look at the request again."
                ))
            })?;
        Ok(Ballot {
            record,
            plan,
            count,
        })
    }

    /// Commits the vote for a request that waits for no turn. The last vote gives its permit.
    pub(super) fn commit_alone(
        &mut self,
        ballot: Ballot,
        approver: Approver,
        checked: bool,
    ) -> Result<Option<Permit>, Rejection> {
        match ballot {
            Ballot {
                mut record,
                plan,
                count: Count::Met(quorum),
            } => {
                let authority = Authority::Quorum(quorum.into(), approver.into());
                Ok(Some(self.permit(&mut record, plan, authority, checked)?))
            }
            short => self.commit_together(vec![short], &approver).map(|()| None),
        }
    }

    /// Commits the votes, and queues the requests that now have enough, in the order in which they were asked for.
    pub(super) fn commit_together(
        &mut self,
        mut ballots: Vec<Ballot>,
        approver: &Approver,
    ) -> Result<(), Rejection> {
        ballots.sort_by_key(|ballot| {
            let facts = ballot.record.facts();
            (
                facts.created_at,
                facts.step.map(|step| (step.batch, step.number)),
            )
        });
        self.write_pending_entries()?;
        let now = self.now();
        let mut records = Vec::new();
        let mut group = Vec::new();
        for (record, approval) in self.store.approve_together(ballots, approver, now)? {
            group.extend(approval.map(|it| self.member(&record, Clearance::Approved(it))));
            records.push(record);
        }
        self.lineup.add(group);
        for mut record in records {
            record.queued = self.lineup.queued(record.id());
            self.after_commit(&mut record);
        }
        Ok(())
    }

    /// Applies a change of the configuration or of an account to every vote, so that none revives if it is undone.
    pub fn recount_votes(&mut self) {
        for request in self.queue.oldest_first() {
            if request.phase == Phase::Queued && self.lacks_approvals(request.id) {
                self.return_to_reviewers(vec![request.id], Lapse::ApprovalsLacking);
            } else if request.phase.awaits_reviewer()
                && (self.has_roles() || request.approvals.is_some())
            {
                self.recount(request.id);
            }
        }
        self.catch_up();
    }

    /// Brings one request's tally in the queue up to date.
    pub(super) fn recount(&mut self, id: RequestId) {
        match self.load_intact(id) {
            Ok(Some(record)) => self.put_in_queue(self.summary_of(&record)),
            Ok(None) => {}
            Err(error) => tracing::error!(%id, "the votes could not be counted again: {error}"),
        }
    }

    /// Takes the void votes out of a record that was just loaded. They stay void even while that can't be stored.
    pub(super) fn drop_void_votes(&mut self, record: &mut Record) {
        if record.votes().is_empty() {
            return;
        }
        let id = record.id();
        let electorate = self.electorate(record);
        // A plan that can't be built just now has not changed.
        let plan = self.current_plan(record).ok().map(|plan| plan.digest());
        let steps = record.facts().step.into_iter();
        let is_interrupted = steps
            .flat_map(StepOf::prerequisites)
            .any(|earlier| self.phase(earlier.id()) == Phase::Attention);
        for vote in record.votes().to_vec() {
            let has_other_plan = plan.is_some_and(|plan| plan != vote.plan_digest);
            let cause = self
                .pending_writes
                .void_cause(id, &vote)
                .or(electorate.why_void(&vote))
                .or(has_other_plan.then_some(VoidCause::PlanChanged))
                .or(is_interrupted.then_some(VoidCause::EarlierStep));
            if let Some(cause) = cause {
                self.pending_writes.add_void_vote(id, &vote, cause);
                record.void_vote(&vote, cause, self.now());
            }
        }
    }

    /// A request's row in the queue, with its tally.
    pub(super) fn summary_of(&self, record: &Record) -> Summary {
        Summary {
            approvals: self.tally(record),
            ..record.summary()
        }
    }

    /// There is none unless the request waits for a reviewer, and not just any one will do.
    pub(super) fn tally(&self, record: &Record) -> Option<Tally> {
        let is_plain = !self.has_roles()
            && record.facts().requirements.is_empty()
            && record.votes().is_empty();
        (record.phase().awaits_reviewer() && !is_plain)
            .then(|| self.electorate(record).tally(record.votes()))
    }

    pub(super) fn electorate(&self, record: &Record) -> Electorate {
        let requirements = self.requirements(record);
        let policy = &self.settings.policy;
        policy.electorate(self.matter(record), &requirements, self.voters())
    }

    /// What the rules asked when the request was made, and what they ask now.
    pub(super) fn requirements(&self, record: &Record) -> Vec<Requirement> {
        let facts = record.facts();
        let mut requirements = facts.requirements.clone();
        if let Ok(action) = self.current_action(record) {
            let policy = &self.settings.policy;
            let ruling = policy.judge(&facts.agent, action, self.arguments(record));
            requirements.extend(ruling.requirements);
        }
        requirements
    }

    pub(super) fn matter<'a>(&'a self, record: &'a Record) -> Matter<'a> {
        let action_name = &record.facts().action;
        Matter {
            action_name,
            action: self.registry().action(action_name),
            arguments: self.arguments(record),
        }
    }

    /// Nobody's vote counts while the accounts can't be read.
    pub(super) fn voters(&self) -> Vec<Voter> {
        self.store.voters().unwrap_or_else(|error| {
            tracing::error!("the reviewers' accounts could not be read: {error}");
            Vec::new()
        })
    }

    /// Whether a queued request was approved with votes that are no longer enough.
    fn lacks_approvals(&mut self, id: RequestId) -> bool {
        // If it can't be read, its turn will show that.
        let Ok(Some(record)) = self.load_intact(id) else {
            return false;
        };
        let approval = self.lineup.approval(id);
        approval.is_some_and(|it| !self.electorate(&record).is_met_by(it.votes()))
    }
}
