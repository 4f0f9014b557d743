//! Grants and revokes bypasses. Which requests a bypass covers is decided in `policy`.

use std::ops::RangeInclusive;
use std::time::Duration;

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    BYPASS_SECONDS, Bypass, BypassChoice, BypassOffer, BypassScope, BypassTerms, Phase, Rejection,
    RejectionCode,
};
use airlock_proto::text::excerpt;

use super::{Change, Gate};
use crate::actions::local::secret_digest;
use crate::auth::{FreshFactor, Reviewer};
use crate::model::Actor;
use crate::policy::{Coverage, Grant, bypass_offers};
use crate::store::Record;

const USES: RangeInclusive<u32> = 1..=1000;
const MAX_BYPASSES: usize = 32;

/// Terms that can be granted.
pub struct CheckedTerms {
    coverage: Coverage,
    uses: u32,
    lasts: Duration,
}

impl Gate {
    /// This comes before the second factor, so that a refusal of the terms doesn't use up a code.
    pub fn check_bypass_terms(
        &mut self,
        by: &Reviewer,
        terms: BypassTerms,
    ) -> Result<CheckedTerms, Rejection> {
        require_within(&BYPASS_SECONDS, terms.seconds, "seconds")?;
        require_within(&USES, terms.uses, "uses")?;
        if self.bypasses.all().len() >= MAX_BYPASSES {
            return Err(Rejection::no_bypass(format!(
                "{MAX_BYPASSES} are in force, which is the limit. Revoke one"
            )));
        }
        let coverage = match terms.scope {
            BypassScope::Stated {
                agent,
                action,
                args,
            } => Coverage::stated(self.registry(), &agent, &action, args)
                .map_err(Rejection::no_bypass)?,
            BypassScope::Like(id) => self.coverage_like(id)?,
        };
        self.check_may_grant(by, &coverage)?;
        Ok(CheckedTerms {
            coverage,
            uses: terms.uses,
            lasts: Duration::from_secs(terms.seconds.into()),
        })
    }

    /// Each agent with those of its actions that this reviewer's roles cover.
    pub fn bypass_choices(&self, by: &Reviewer) -> Vec<BypassChoice> {
        let registry = self.registry();
        let choice = |agent: &str| BypassChoice {
            agent: agent.to_owned(),
            actions: registry
                .held_by(agent)
                .filter(|action| self.settings.policy.may_decide_some(by.name(), action))
                .map(|action| action.name.clone())
                .collect(),
        };
        registry.agent_names().into_iter().map(choice).collect()
    }

    pub fn grant_bypass(
        &mut self,
        by: &Reviewer,
        terms: CheckedTerms,
        _: FreshFactor,
    ) -> Result<Bypass, Rejection> {
        let grant = Grant::new(
            by.name(),
            terms.coverage,
            terms.uses,
            terms.lasts,
            &*self.clock,
        );
        self.write_pending_entries()?;
        self.store.append(self.grant_entry(by, &grant))?;
        let view = grant.view(&*self.clock);
        self.bypasses.add(grant);
        self.announce(Change::Setup);
        Ok(view)
    }

    /// Any reviewer may revoke any bypass.
    pub fn revoke_bypass(&mut self, by: &Reviewer, id: &str) -> Result<(), Rejection> {
        let is_named = |grant: &Grant| grant.id.eq_ignore_ascii_case(id.trim());
        if !self.bypasses.all().iter().any(is_named) {
            return Err(RejectionCode::Invalid.because(format!(
                "No bypass {} is in force; it may have ended. `airlock-trusted bypass list` shows those that are.",
                excerpt(id)
            )));
        }
        self.revoke_where(&by.actor(), is_named);
        Ok(())
    }

    pub fn revoke_bypasses_of(&mut self, by: &Reviewer, reviewer: &str) {
        self.revoke_where(&by.actor(), |grant| grant.reviewer == reviewer);
    }

    /// A bypass ends with its reviewer's right to grant it, and doesn't come back with that.
    pub(super) fn revoke_bypasses_outside_roles(&mut self) {
        let settings = self.settings.clone();
        let policy = &settings.policy;
        self.revoke_where(&Source::Policy.into(), |grant| {
            let action = settings.registry.action(&grant.coverage.action);
            policy.has_roles()
                && !action.is_some_and(|it| policy.may_grant(&grant.reviewer, &grant.coverage, it))
        });
    }

    pub fn bypasses(&self) -> Vec<Bypass> {
        self.bypasses
            .all()
            .iter()
            .map(|grant| grant.view(&*self.clock))
            .collect()
    }

    pub(super) fn remove_ended_bypasses(&mut self) {
        if !self.bypasses.remove_ended(&*self.clock).is_empty() {
            self.announce(Change::Setup);
        }
    }

    /// What a view suggests for "more like this one", the narrowest first.
    ///
    /// That is the exact arguments only where repeats may run, or where they can't be written as patterns.
    pub(super) fn bypass_offers(&self, by: &Reviewer, record: &Record) -> Vec<BypassOffer> {
        let facts = record.facts();
        let Some(action) = self.registry().action(&facts.action) else {
            return Vec::new();
        };
        if record.phase() != Phase::Deciding
            || self.outside_roles(by, record).is_some()
            || !self.requirements(record).is_empty()
        {
            return Vec::new();
        }
        let mut offers = Vec::new();
        if action.properties().guards_repeats {
            offers = bypass_offers(self.registry(), &facts.agent, action, &facts.arguments);
        }
        offers.retain(|offer| match offer.scope.clone() {
            BypassScope::Stated {
                agent,
                action,
                args,
            } if self.has_roles() => Coverage::stated(self.registry(), &agent, &action, args)
                .is_ok_and(|coverage| self.check_may_grant(by, &coverage).is_ok()),
            _ => true,
        });
        if offers.is_empty() {
            offers.push(BypassOffer {
                scope: BypassScope::Like(facts.id),
                free: Vec::new(),
            });
        }
        offers
    }

    /// Refuses a bypass that reaches past this reviewer's roles, or that could never cover a request.
    fn check_may_grant(&self, by: &Reviewer, coverage: &Coverage) -> Result<(), Rejection> {
        let policy = &self.settings.policy;
        let name = &coverage.action;
        let problem = match self.registry().action(name) {
            Some(action) if policy.may_grant(by.name(), coverage, action) => {
                let Some(rule) = policy.rule_against(coverage, action) else {
                    return Ok(());
                };
                format!(
                    "{rule} asks for several approvals, a role or a passkey, and no bypass covers that. Approve each request instead"
                )
            }
            Some(action) if policy.may_decide_some(by.name(), action) => format!(
                "your roles cover {name} only in some repositories. Limit the bypass to one of the `repos` of your role"
            ),
            _ => format!("no role of yours covers {name}. Ask a reviewer whose role does"),
        };
        Err(RejectionCode::NotPermitted.because(Rejection::no_bypass(problem).message))
    }

    fn coverage_like(&mut self, id: RequestId) -> Result<Coverage, Rejection> {
        let record = self.load_existing(id)?;
        if record.phase() != Phase::Deciding {
            return Err(Rejection::no_bypass(format!(
                "{id} is {}. Name a pending request",
                record.state()
            )));
        }
        let action = self
            .current_action(&record)
            .map_err(|obstacle| RejectionCode::Invalid.because(obstacle))?;
        let mut arguments = self.arguments(&record).clone();
        // A push of the first release may hold an abbreviated id.
        if let Some(content) = record.facts().prepared.content() {
            content.put_in(&mut arguments);
        }
        Ok(Coverage::exactly(&record.facts().agent, action, &arguments))
    }

    /// The bypasses end at once, even if the ledger can't be written just now.
    fn revoke_where(&mut self, by: &Actor, is_chosen: impl Fn(&Grant) -> bool) {
        for grant in self.bypasses.remove(is_chosen) {
            let entry = by
                .entry("bypass_revoked", self.now())
                .with("bypass", grant.id);
            self.pending_writes.add_entry(entry);
        }
        self.catch_up();
        self.announce(Change::Setup);
    }

    /// Of arguments that are not stored, the ledger gets a preview and a keyed digest.
    fn grant_entry(&self, by: &Reviewer, grant: &Grant) -> Entry {
        let coverage = &grant.coverage;
        let entry = by
            .actor()
            .entry("bypass_granted", self.now())
            .with("bypass", &grant.id)
            .with("agent", &coverage.agent)
            .with("action", &coverage.action)
            .with("exact", coverage.is_exact())
            .with("uses", grant.uses_left)
            .with("expires_at", grant.ends_at)
            .with("device", self.store.public_key().id());
        match self.registry().action(&coverage.action) {
            Some(action) if !action.properties().stores_arguments => entry
                .with("arguments", action.preview(&coverage.arguments))
                .with("arguments_digest", secret_digest(&coverage.arguments)),
            _ => entry.with("arguments", &coverage.arguments),
        }
    }
}

fn require_within(range: &RangeInclusive<u32>, count: u32, unit: &str) -> Result<(), Rejection> {
    if range.contains(&count) {
        return Ok(());
    }
    Err(Rejection::no_bypass(format!(
        "{count} {unit} is out of bounds. Choose {} to {}",
        range.start(),
        range.end()
    )))
}
