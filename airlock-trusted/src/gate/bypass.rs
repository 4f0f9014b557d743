//! Bypasses: one action of one agent runs unasked for a few minutes, in a reviewer's name. They live in memory
//! only, so they end at a restart and hold on no other device.

use std::ops::RangeInclusive;
use std::time::Duration;

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::text::excerpt;
use jiff::Timestamp;

use super::clock::later;
use super::{Change, Gate, Reviewer};
use crate::actions::local::secret_digest;
use crate::actions::{Admitted, Coverage};
use crate::config::{Effect, Glob};
use crate::store::{Actor, Record};
use airlock_proto::reviewer::{
    BYPASS_SECONDS, Bypass, BypassScope, BypassTerms, Phase, Rejection, RejectionCode,
};

const USES: RangeInclusive<u32> = 1..=1000;
const MOST_BYPASSES: usize = 32;

pub(super) struct Grant {
    id: String,
    reviewer: String,
    coverage: Coverage,
    uses_left: u32,
    /// It ends by whichever clock gets there first.
    ends: (Duration, Timestamp),
}

impl Gate {
    /// The terms are checked before the code, so that a refusal for them doesn't use one up.
    pub fn grant_bypass(
        &mut self,
        by: &Reviewer,
        terms: BypassTerms,
        code: Option<&str>,
    ) -> Result<Bypass, Rejection> {
        let BypassTerms {
            scope,
            seconds,
            uses,
        } = terms;
        within(&BYPASS_SECONDS, seconds, "seconds")?;
        within(&USES, uses, "uses")?;
        if self.bypasses.len() >= MOST_BYPASSES {
            return Err(refused(format!(
                "{MOST_BYPASSES} are in force, which is the limit. Revoke one"
            )));
        }
        let coverage = self.coverage(scope)?;
        self.require_fresh_factor(by, code)?;
        let span = Duration::from_secs(seconds.into());
        let grant = Grant {
            id: format!("byp_{:08x}", uuid::Uuid::new_v4().as_fields().0),
            reviewer: by.name().to_owned(),
            coverage,
            uses_left: uses,
            ends: (self.clock.uptime() + span, later(self.now(), span)),
        };
        self.store
            .append(self.describe_grant(&grant, by.actor().entry("bypass_granted", self.now())))?;
        let view = self.view_of(&grant);
        self.bypasses.push(grant);
        self.announce(Change::Setup);
        Ok(view)
    }

    /// Any reviewer may revoke any bypass.
    pub fn revoke_bypass(&mut self, by: &Reviewer, id: &str) -> Result<(), Rejection> {
        let is_named = |grant: &Grant| grant.id.eq_ignore_ascii_case(id.trim());
        if !self.bypasses.iter().any(is_named) {
            return Err(RejectionCode::Invalid.because(format!(
                "No bypass {} is in force; it may have ended. `airlock-trusted bypass list` shows those that are.",
                excerpt(id)
            )));
        }
        self.revoke_where(by, is_named);
        Ok(())
    }

    pub fn bypasses(&self) -> Vec<Bypass> {
        self.bypasses
            .iter()
            .map(|grant| self.view_of(grant))
            .collect()
    }

    pub(super) fn revoke_bypasses_of(&mut self, by: &Reviewer, reviewer: &str) {
        self.revoke_where(by, |grant| grant.reviewer == reviewer);
    }

    /// In whose name a request may run that would otherwise go to a person.
    pub(super) fn bypass_for(&self, agent: &str, admitted: &Admitted<'_>) -> Option<Actor> {
        let applies = |grant: &&Grant| {
            !self.time_left(grant).is_zero()
                && grant
                    .coverage
                    .covers(agent, admitted.action, &admitted.arguments)
        };
        let grant = self
            .bypasses
            .iter()
            .find(applies)
            .filter(|_| admitted.ruling.effect == Effect::Review)?;
        Some(Actor {
            source: Source::Bypass,
            reviewer: Some(grant.reviewer.clone()),
            rule: Some(grant.id.clone()),
        })
    }

    /// Counts a run that was authorised by `by`, if that is a bypass.
    pub(super) fn count_use(&mut self, by: &Actor) {
        if let Some(grant) = self
            .bypasses
            .iter_mut()
            .find(|grant| by.rule.as_ref() == Some(&grant.id))
        {
            grant.uses_left = grant.uses_left.saturating_sub(1);
            self.drop_ended_bypasses();
        }
    }

    pub(super) fn drop_ended_bypasses(&mut self) {
        while let Some(ended) = self
            .bypasses
            .iter()
            .position(|grant| self.time_left(grant).is_zero())
        {
            self.bypasses.remove(ended);
            self.announce(Change::Setup);
        }
    }

    pub(super) fn next_bypass_end(&self) -> Option<Duration> {
        self.bypasses
            .iter()
            .map(|grant| self.time_left(grant))
            .min()
    }

    /// What a view suggests for "more like this one": the same repository, else the very same arguments.
    /// An identical credentialed request would go to a person anyway, so that is suggested only where the agent's
    /// `repo` would be read as a pattern.
    pub(super) fn bypass_offer(&self, record: &Record) -> Option<BypassScope> {
        let facts = record.facts();
        let repo = facts
            .arguments
            .get("repo")
            .and_then(|repo| Some(("repo".to_owned(), repo.as_str()?.to_owned())));
        let (agent, action) = (facts.agent.clone(), facts.action.clone());
        let is_pattern = repo
            .as_ref()
            .is_some_and(|(_, repo)| !Glob::is_literal(repo));
        (record.phase() == Phase::Deciding).then(|| match record.is_local() || is_pattern {
            true => BypassScope::Like(facts.id),
            false => BypassScope::Stated {
                agent,
                action,
                args: repo.into_iter().collect(),
            },
        })
    }

    fn coverage(&mut self, scope: BypassScope) -> Result<Coverage, Rejection> {
        match scope {
            BypassScope::Stated {
                agent,
                action,
                args,
            } => Coverage::stated(&self.registry, &agent, &action, args).map_err(refused),
            BypassScope::Like(id) => {
                let record = self.load_existing(id)?;
                if record.phase() != Phase::Deciding {
                    return Err(refused(format!(
                        "{id} is {}. Name a pending request",
                        record.state()
                    )));
                }
                let action = self
                    .action_now(&record)
                    .map_err(|obstacle| RejectionCode::Invalid.because(obstacle))?;
                let mut arguments = self.arguments(&record).clone();
                if let Some(pinned) = record.facts().prepared.pinned() {
                    // The agent could make an abbreviation stand for another commit.
                    arguments.insert("sha".to_owned(), pinned.commit.clone().into());
                }
                Ok(Coverage::exactly(&record.facts().agent, action, &arguments))
            }
        }
    }

    /// They end even if the ledger can't be told.
    fn revoke_where(&mut self, by: &Reviewer, ends: impl Fn(&Grant) -> bool) {
        for grant in self
            .bypasses
            .extract_if(.., |grant| ends(grant))
            .collect::<Vec<_>>()
        {
            if let Err(error) = self.store.append(
                by.actor()
                    .entry("bypass_revoked", self.now())
                    .with("bypass", grant.id),
            ) {
                tracing::error!("a revoked bypass could not be recorded: {error}");
            }
            self.announce(Change::Setup);
        }
    }

    fn time_left(&self, grant: &Grant) -> Duration {
        let by_the_wall = self
            .now()
            .duration_until(grant.ends.1)
            .try_into()
            .unwrap_or_default();
        let left = grant
            .ends
            .0
            .saturating_sub(self.clock.uptime())
            .min(by_the_wall);
        if grant.uses_left == 0 {
            Duration::ZERO
        } else {
            left
        }
    }

    fn view_of(&self, grant: &Grant) -> Bypass {
        let Grant {
            id,
            reviewer,
            coverage,
            uses_left,
            ..
        } = grant;
        Bypass {
            id: id.clone(),
            reviewer: reviewer.clone(),
            agent: coverage.agent.clone(),
            action: coverage.action.clone(),
            args: coverage.pairs(),
            exact: coverage.is_exact(),
            uses_left: *uses_left,
            expires_at: later(self.now(), self.time_left(grant)),
        }
    }

    /// Of a local action's arguments, the ledger gets a preview and a keyed digest.
    fn describe_grant(
        &self,
        Grant {
            id,
            coverage,
            uses_left,
            ends,
            ..
        }: &Grant,
        entry: Entry,
    ) -> Entry {
        let entry = entry
            .with("bypass", id)
            .with("agent", &coverage.agent)
            .with("action", &coverage.action);
        let entry = entry
            .with("exact", coverage.is_exact())
            .with("uses", uses_left)
            .with("expires_at", ends.1);
        let entry = entry.with("device", self.store.public_key().id());
        match self
            .registry
            .action(&coverage.action)
            .filter(|action| action.local().is_some())
        {
            Some(local) => entry
                .with("arguments", local.preview(&coverage.arguments))
                .with("arguments_digest", secret_digest(&coverage.arguments)),
            None => entry.with("arguments", &coverage.arguments),
        }
    }
}

fn within(range: &RangeInclusive<u32>, count: u32, unit: &str) -> Result<(), Rejection> {
    let (least, most) = (range.start(), range.end());
    range.contains(&count).then_some(()).ok_or_else(|| {
        refused(format!(
            "{count} {unit} is out of bounds. Choose {least} to {most}"
        ))
    })
}

fn refused(problem: String) -> Rejection {
    RejectionCode::Invalid.because(format!("No bypass was granted: {problem}."))
}
