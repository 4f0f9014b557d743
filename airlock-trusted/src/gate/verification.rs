//! When the verifier may look, and what its verdict changes. It never makes a request `executed`.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::ledger::Source;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State, Verdict};
use jiff::Timestamp;

use super::clock::later;
use super::{Change, Gate, Reviewer, Session};
use crate::actions::{Action, AnyPlan, Check, EarlierEffect, Finding, Registry, Scope};
use crate::store::{Actor, Record, StoreError};
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode};

const AGENT_CHECKS_A_MINUTE: usize = 12;
const REVIEWER_CHECKS_A_MINUTE: usize = 30;
/// An identical request that was attempted longer before this one left nothing that could pass for its work.
const RIVALRY: Duration = Duration::from_secs(15);

/// A check to run, with no lock held.
pub struct VerifyJob {
    pub check: Check,
    pub scope: Scope,
    pub registry: Arc<Registry>,
    /// Whether the command reported success, so that an absence may be GitHub lagging behind.
    pub expects_effect: bool,
    pub subject: Inquired,
}

/// Which attempt a verdict is about, and who asked.
pub struct Inquired {
    id: RequestId,
    attempts: usize,
    by: Actor,
}

/// Proof that the verifier has just answered about an attempt, and that its answer is stored.
pub struct Verified {
    id: RequestId,
    attempts: usize,
    verdict: Verdict,
}

impl Verified {
    pub(super) fn clears(&self, record: &Record) -> bool {
        (self.id, self.attempts, self.verdict)
            == (record.id(), record.attempts().len(), Verdict::Contradicted)
    }
}

impl Gate {
    /// The requests whose last attempt has ended, and awaits its first verdict.
    pub fn unverified(&self) -> Vec<RequestId> {
        self.unverified.iter().copied().collect()
    }

    pub fn awaits_verdict(&self, id: RequestId) -> bool {
        self.unverified.contains(&id)
    }

    /// The check that follows an attempt by itself.
    pub fn first_inquiry(&mut self, id: RequestId) -> Option<VerifyJob> {
        let record = self
            .awaits_verdict(id)
            .then(|| self.load(id).ok()?)
            .flatten();
        let expects_effect = record
            .as_ref()
            .is_some_and(|record| record.state() == State::Executed);
        let inquiry = record.and_then(|record| self.inquiry(&record, Source::Executor.into()));
        if inquiry.is_none() {
            self.unverified.remove(&id);
        }
        inquiry.map(|inquiry| VerifyJob {
            expects_effect,
            ..inquiry
        })
    }

    /// None while an attempt is running.
    pub fn agent_inquiry(
        &mut self,
        session: &Session,
        id: RequestId,
    ) -> Result<Option<VerifyJob>, Refusal> {
        let record = self.own(session, id)?;
        if record.attempts().is_empty() || record.is_local() {
            return Err(ErrorCode::InvalidArguments.because(never_ran(&record)));
        }
        // A check runs with the owner's credentials, so it ends with the grant.
        let facts = record.facts();
        let is_granted = self
            .registry
            .agent(&facts.agent)
            .is_some_and(|agent| agent.holds(&facts.action))
            && self.registry.action(&facts.action).is_none_or(|action| {
                self.registry
                    .policy
                    .foreign_repo(&facts.agent, action, &facts.arguments)
                    .is_none()
            });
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
        self.admit_write(session)?;
        Ok(self.inquiry(&record, Source::Requester.into()))
    }

    pub fn reviewer_inquiry(
        &mut self,
        by: &Reviewer,
        id: RequestId,
    ) -> Result<VerifyJob, Rejection> {
        let record = self.load_existing(id)?;
        if record.attempts().is_empty() || record.is_local() {
            return Err(RejectionCode::Invalid.because(never_ran(&record)));
        }
        if !self
            .reviewer_checks
            .admit(REVIEWER_CHECKS_A_MINUTE, self.clock.uptime())
        {
            return Err(RejectionCode::Throttled.because(format!(
                "The limit is {REVIEWER_CHECKS_A_MINUTE} verifications a minute. Wait a moment."
            )));
        }
        let running = || {
            RejectionCode::Invalid.because(format!(
                "{id} is still running. It is verified when it ends."
            ))
        };
        self.inquiry(&record, by.actor()).ok_or_else(running)
    }

    /// The check that has to come before a retry, if the last attempt may have taken effect.
    pub fn retry_inquiry(
        &mut self,
        by: &Reviewer,
        id: RequestId,
    ) -> Result<Option<VerifyJob>, Rejection> {
        let record = self.load_existing(id)?;
        Ok(record
            .is_in_doubt()
            .then(|| self.inquiry(&record, by.actor()))
            .flatten())
    }

    /// Stores a verdict, unless another attempt has begun since. `confirmed` closes a request that needs attention.
    pub fn conclude(
        &mut self,
        subject: Inquired,
        finding: Finding,
    ) -> Result<Option<Verified>, StoreError> {
        let Inquired { id, attempts, by } = subject;
        let Some(mut record) = self
            .load(id)?
            .filter(|record| record.attempts().len() == attempts)
        else {
            return Ok(None);
        };
        record.verified(finding, &by, self.now());
        if finding.verdict == Verdict::Confirmed && record.phase() == Phase::Attention {
            record.end(State::Closed, &Source::Executor.into(), None, self.now());
        }
        self.unverified.remove(&id);
        let saved = self.save(&mut record);
        if saved.is_err() {
            self.announce(Change::Request {
                id,
                agent: record.facts().agent.as_str().into(),
            });
        }
        saved.map(|()| {
            Some(Verified {
                id,
                attempts,
                verdict: finding.verdict,
            })
        })
    }

    fn inquiry(&mut self, record: &Record, by: Actor) -> Option<VerifyJob> {
        let since = record
            .attempts()
            .first()
            .filter(|_| record.phase() != Phase::Running)?
            .started_at;
        let facts = record.facts();
        // If the configuration has changed what would run, its check is about something else.
        let is_as_run = |action: &&Action| {
            let plan = action.plan(
                &facts.arguments,
                &facts.prepared,
                &self.registry.place(&facts.agent),
            );
            let (Ok(AnyPlan::Credentialed(mut plan)), Some(ran)) = (plan, record.last_command())
            else {
                return false;
            };
            if action.is_built_in() {
                return (&ran.argv, &ran.stdin) == (&plan.command.argv, &plan.command.stdin);
            }
            // The owner's program may take its target from anywhere, such as KUBECONFIG.
            plan.command.timeout_seconds = ran.timeout_seconds;
            Some(AnyPlan::Credentialed(plan).digest()) == record.plan_digest()
        };
        let action = self.action_now(record).ok().filter(is_as_run);
        let check = action
            .and_then(|action| {
                action
                    .check(&facts.arguments, &facts.prepared, &self.registry)
                    .ok()
            })
            .unwrap_or(Check::None);
        Some(VerifyJob {
            check,
            scope: Scope {
                since,
                rival: self.rival(record, since),
            },
            registry: self.registry.clone(),
            expects_effect: false,
            subject: Inquired {
                id: record.id(),
                attempts: record.attempts().len(),
                by,
            },
        })
    }

    /// What the identical requests before this one left behind. One that left nothing is passed over.
    fn rival(&mut self, record: &Record, since: Timestamp) -> EarlierEffect {
        let mut before = record.facts().earlier;
        while let Some(id) = before {
            let Ok(Some(earlier)) = self.load(id) else {
                return EarlierEffect::Unverified;
            };
            match earlier.finding() {
                Some(Finding {
                    found: Some(made), ..
                }) => return EarlierEffect::Made(made),
                _ if earlier
                    .attempted_at()
                    .is_some_and(|at| later(at, RIVALRY) < since) =>
                {
                    break;
                }
                Some(Finding {
                    verdict: Verdict::Contradicted,
                    ..
                }) => before = earlier.facts().earlier,
                _ => return EarlierEffect::Unverified,
            }
        }
        EarlierEffect::None
    }
}

fn never_ran(record: &Record) -> String {
    if record.is_local() {
        return format!(
            "{} is a local action, which has no verifier. Its state and result say how it went.",
            record.id()
        );
    }
    format!(
        "{} is {} and was never approved, so there is no effect to look for.",
        record.id(),
        record.state()
    )
}
