//! When the verifier may look, and what its verdict changes. A verdict never makes a request `executed`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::ledger::Source;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::{AttemptCode, Phase, Rejection, RejectionCode};
use jiff::Timestamp;

use super::quota::Rate;
use super::quota::Share;
use super::{Gate, Session};
use crate::actions::{Action, AnyPlan, Check, EarlierEffect, Registry, Scope};
use crate::auth::Reviewer;
use crate::model::{Actor, Finding};
use crate::os::later;
use crate::store::{Record, StoreError};

/// How long a waiting call, or the next step of a batch, waits for the first verdict.
pub const FIRST_VERDICT: Duration = Duration::from_secs(5);

const AGENT_CHECKS_A_MINUTE: usize = 12;
const REVIEWER_CHECKS_A_MINUTE: usize = 30;
/// The effect of an identical request that was attempted more than this long before can't be taken for this one's.
const CONFUSABLE_WITHIN: Duration = Duration::from_secs(15);

/// How long after a write GitHub's lists may still not show it.
const LISTS_LAG: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Verifications {
    /// Requests whose last attempt has ended, and awaits its first verdict. Each has the uptime at which the next
    /// step stops waiting for that.
    pub unverified: BTreeMap<RequestId, Duration>,
    reviewer_checks: Rate,
}

/// A check to run, with no lock held.
pub struct VerifyJob {
    pub check: Check,
    pub scope: Scope,
    pub registry: Arc<Registry>,
    /// Whether the command reported success, so that an absence may only mean that GitHub lags behind.
    pub expects_effect: bool,
    pub subject: VerifySubject,
}

/// Which attempt a verdict is about, and who asked for it.
#[derive(Clone)]
pub struct VerifySubject {
    id: RequestId,
    attempts: usize,
    by: Actor,
    /// Whether the verifier is looking again by itself, so that the same answer need not be stored again.
    is_follow_up: bool,
}

/// Proof that the verifier has just answered about an attempt, and that its answer is stored.
pub struct Verified {
    id: RequestId,
    attempts: usize,
    finding: Finding,
}

impl Verified {
    /// Whether GitHub answered, and may only be behind.
    pub fn is_provisional(&self) -> bool {
        self.finding.is_provisional()
    }

    /// Whether this shows that the request's last attempt had no effect.
    pub(super) fn clears(&self, record: &Record) -> bool {
        self.id == record.id()
            && self.attempts == record.attempts().len()
            && self.finding.verdict == Verdict::Contradicted
    }
}

impl Gate {
    pub fn unverified(&self) -> Vec<RequestId> {
        self.verifications.unverified.keys().copied().collect()
    }

    pub fn awaits_verdict(&self, id: RequestId) -> bool {
        self.verifications.unverified.contains_key(&id)
    }

    pub(super) fn expect_verdict(&mut self, id: RequestId) {
        let limit = self.clock.uptime() + FIRST_VERDICT;
        self.verifications.unverified.insert(id, limit);
    }

    /// Whether the first verdict is still worth waiting for.
    pub(super) fn is_verdict_near(&self, id: RequestId) -> bool {
        let limit = self.verifications.unverified.get(&id);
        limit.is_some_and(|limit| self.clock.uptime() < *limit)
    }

    /// How long it is until the next verdict stops being worth waiting for.
    pub(super) fn next_verdict_limit(&self) -> Option<Duration> {
        let uptime = self.clock.uptime();
        let limits = self.verifications.unverified.values();
        limits.filter_map(|limit| limit.checked_sub(uptime)).min()
    }

    /// Gives the check that follows an attempt without being asked for.
    pub fn first_verify_job(&mut self, id: RequestId) -> Option<VerifyJob> {
        if self.awaits_verdict(id)
            && let Ok(Some(record)) = self.load(id)
            && let Some(mut job) = self.verify_job(&record, Source::Executor.into())
        {
            job.expects_effect = record.state() == State::Executed;
            return Some(job);
        }
        self.verifications.unverified.remove(&id);
        None
    }

    /// Gives another look at the same attempt, for as long as the verifier can't tell and GitHub may only be behind.
    pub fn follow_up_job(&mut self, subject: &VerifySubject) -> Option<VerifyJob> {
        let record = self.load(subject.id).ok()??;
        let finding = record.finding()?;
        // A look that GitHub did not answer says nothing either, so it doesn't end the looks.
        let is_too_early = finding.verdict == Verdict::Unknown && self.lists_may_lag(&record);
        if record.attempts().len() != subject.attempts
            || !(finding.is_provisional() || is_too_early)
        {
            return None;
        }
        let mut job = self.verify_job(&record, Source::Executor.into())?;
        job.subject.is_follow_up = true;
        Some(job)
    }

    /// Gives no job while an attempt is running.
    pub fn verify_job_for_agent(
        &mut self,
        session: &Session,
        id: RequestId,
    ) -> Result<Option<VerifyJob>, Refusal> {
        let record = self.load_own(session, id)?;
        self.check_verifiable(&record)
            .map_err(|cause| ErrorCode::InvalidArguments.because(cause))?;
        // A check runs with the owner's credentials, so the agent may ask for one only while it has the grant.
        let facts = record.facts();
        let is_granted = match self.registry().action(&facts.action) {
            Some(action) => self.check_still_granted(&record, action).is_ok(),
            None => self
                .registry()
                .agent(&facts.agent)
                .is_some_and(|agent| agent.holds(&facts.action)),
        };
        if !is_granted {
            return Err(ErrorCode::NotPermitted.because(format!(
                "This agent may no longer ask for what {id} did, nor check it. get_request has the last verdict."
            )));
        }
        let quota = self.quotas.entry(session.agent.to_string()).or_default();
        if !quota
            .checks
            .admit(AGENT_CHECKS_A_MINUTE, self.clock.uptime())
        {
            return Err(ErrorCode::LimitReached.because(format!(
                "This agent is at its limit of {AGENT_CHECKS_A_MINUTE} verifications a minute. get_request has the last verdict."
            )));
        }
        self.count_write(session, Share::Whole)?;
        Ok(self.verify_job(&record, Source::Requester.into()))
    }

    pub fn verify_job_for_reviewer(
        &mut self,
        by: &Reviewer,
        id: RequestId,
    ) -> Result<VerifyJob, Rejection> {
        let record = self.load_existing(id)?;
        self.check_verifiable(&record)
            .map_err(|cause| RejectionCode::Invalid.because(cause))?;
        let checks = &mut self.verifications.reviewer_checks;
        if !checks.admit(REVIEWER_CHECKS_A_MINUTE, self.clock.uptime()) {
            return Err(RejectionCode::Throttled.because(format!(
                "The limit is {REVIEWER_CHECKS_A_MINUTE} verifications a minute. Wait a moment."
            )));
        }
        self.verify_job(&record, by.actor()).ok_or_else(|| {
            RejectionCode::Invalid.because(format!(
                "{id} is still running. It is verified when it ends."
            ))
        })
    }

    /// Gives the check that has to come before a retry, if the last attempt may have taken effect.
    pub fn verify_job_before_retry(
        &mut self,
        by: &Reviewer,
        id: RequestId,
    ) -> Result<Option<VerifyJob>, Rejection> {
        let record = self.load_existing(id)?;
        if !record.is_in_doubt() {
            return Ok(None);
        }
        Ok(self.verify_job(&record, by.actor()))
    }

    /// Stores a verdict, unless another attempt has begun since. `confirmed` closes a request that needs attention.
    pub fn store_verdict(
        &mut self,
        subject: VerifySubject,
        mut finding: Finding,
    ) -> Result<Option<Verified>, StoreError> {
        let VerifySubject {
            id,
            attempts,
            by,
            is_follow_up,
        } = subject;
        let Some(mut record) = self
            .load(id)?
            .filter(|record| record.attempts().len() == attempts)
        else {
            return Ok(None);
        };
        if finding.verdict == Verdict::Confirmed && record.was_refused() {
            // What was seen is not this request's work.
            finding = Verdict::Unknown.into();
        }
        if is_follow_up && record.finding() == Some(finding) {
            return Ok(None);
        }
        record.add_finding(finding, &by, self.now());
        if finding.verdict == Verdict::Confirmed && record.phase() == Phase::Attention {
            record.end(State::Closed, &Source::Executor.into(), None, self.now())?;
        }
        self.verifications.unverified.remove(&id);
        // A verdict that could not be stored still wakes the calls that wait for it, and still stops a batch.
        self.save(&mut record).inspect_err(|_| {
            self.follow_step(&record);
            self.announce_request(&record);
        })?;
        Ok(Some(Verified {
            id,
            attempts,
            finding,
        }))
    }

    fn check_verifiable(&self, record: &Record) -> Result<(), String> {
        let id = record.id();
        if self
            .properties_of(record)
            .is_some_and(|properties| !properties.has_verifier)
        {
            return Err(format!(
                "{id} has no verifier. Its state and result say how it went."
            ));
        }
        if record.attempts().is_empty() {
            return Err(format!(
                "{id} is {} and was never approved, so there is no effect to look for.",
                record.state()
            ));
        }
        Ok(())
    }

    fn verify_job(&mut self, record: &Record, by: Actor) -> Option<VerifyJob> {
        if record.phase() == Phase::Running {
            return None;
        }
        let since = record.attempts().first()?.started_at;
        let facts = record.facts();
        let check = match self.current_action(record) {
            Ok(action) if self.would_run_the_same(action, record) => action
                .check(&facts.arguments, &facts.prepared, self.registry())
                .unwrap_or(Check::None),
            _ => Check::None,
        };
        let was_broken_off = matches!(
            record.attempts().last()?.code,
            Some(AttemptCode::Timeout | AttemptCode::Cancelled | AttemptCode::Interrupted)
        );
        Some(VerifyJob {
            check,
            scope: Scope {
                since,
                earlier_effect: self.earlier_effect(record, since),
                made: record.attempts().last()?.details.made,
                was_accepted: matches!(record.attempts().last()?.http_status, Some(201 | 204)),
                lists_may_lag: self.lists_may_lag(record),
                may_still_land: was_broken_off && self.lists_may_lag(record),
            },
            registry: self.settings.registry.clone(),
            expects_effect: false,
            subject: VerifySubject {
                id: record.id(),
                attempts: record.attempts().len(),
                by,
                is_follow_up: false,
            },
        })
    }

    fn lists_may_lag(&self, record: &Record) -> bool {
        // A write whose check can lag is answered with 201, 204 or an id. A bare 200 means that `gh` followed a redirect.
        let may_have_written = record.attempts().iter().any(|attempt| {
            attempt.may_have_taken_effect()
                && (attempt.code.is_some()
                    || attempt.http_status != Some(200)
                    || attempt.details.made.is_some())
        });
        may_have_written && record.was_attempted_within(LISTS_LAG, &*self.clock)
    }

    /// If the configuration has changed what would run, then its check would be about something else.
    fn would_run_the_same(&self, action: &Action, record: &Record) -> bool {
        let facts = record.facts();
        let plan = action.plan(
            &facts.arguments,
            &facts.prepared,
            &self.registry().place(&facts.agent),
        );
        let (Ok(AnyPlan::Credentialed(mut plan)), Some(ran)) = (plan, record.last_command()) else {
            return false;
        };
        if action.is_built_in() {
            return ran.argv == plan.command.argv && ran.stdin == plan.command.stdin;
        }
        // The owner's program may take its target from anywhere, such as KUBECONFIG, so the whole plan must match.
        plan.command.timeout_seconds = ran.timeout_seconds;
        Some(AnyPlan::Credentialed(plan).digest()) == record.plan_digest()
    }

    /// Finds what the identical requests before this one made. One that made nothing is passed over.
    fn earlier_effect(&mut self, record: &Record, since: Timestamp) -> EarlierEffect {
        let mut before = record.facts().earlier;
        while let Some(id) = before {
            let Ok(Some(earlier)) = self.load(id) else {
                return EarlierEffect::Unverified;
            };
            let finding = earlier.finding();
            if !earlier.attempts().is_empty() && !earlier.may_have_taken_effect() {
                before = earlier.facts().earlier;
                continue;
            }
            if let Some(made) = finding
                .and_then(|finding| finding.found)
                .or_else(|| earlier.attempts().last()?.details.made)
            {
                return EarlierEffect::Made(made);
            }
            if earlier
                .attempted_at()
                .is_some_and(|at| later(at, CONFUSABLE_WITHIN) < since)
            {
                break;
            }
            if finding.is_none_or(|finding| finding.verdict != Verdict::Contradicted) {
                return EarlierEffect::Unverified;
            }
            before = earlier.facts().earlier;
        }
        EarlierEffect::None
    }
}
