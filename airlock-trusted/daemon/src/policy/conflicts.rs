//! What the rules come to as a whole, whatever the request.

use super::{Conditions, Policy, Rule, Settings};
use crate::actions::Action;
use crate::config::Effect;

impl Policy {
    /// Whether some request for this action is denied or goes to a person.
    pub fn holds_back_some(&self, agent: &str, action: &Action) -> bool {
        let mut rules = self.about(agent, &action.name);
        let allows_all = || {
            self.about(agent, &action.name)
                .any(|(_, conditions)| conditions.0.is_empty())
        };
        rules.any(|(rule, _)| rule.effect != Effect::Allow)
            || (action.properties().asks_by_default && !allows_all())
    }

    /// Whether one rule denies every request for this action, or sends each to a person.
    pub fn holds_back_all(&self, agent: &str, action: &Action) -> bool {
        self.about(agent, &action.name)
            .any(|(rule, conditions)| rule.effect != Effect::Allow && conditions.0.is_empty())
    }

    fn about<'a>(
        &'a self,
        agent: &'a str,
        action: &'a str,
    ) -> impl Iterator<Item = (&'a Rule, &'a Conditions)> {
        let rules = self
            .rules
            .iter()
            .filter(move |rule| rule.agents.iter().any(|name| name == agent));
        rules.filter_map(move |rule| Some((rule, rule.actions.get(action)?)))
    }
}

impl Conditions {
    fn include(&self, narrower: &Self) -> bool {
        self.0.iter().all(|(name, wide)| {
            narrower
                .0
                .iter()
                .any(|(other, narrow)| name == other && wide.includes(narrow))
        })
    }
}

impl Settings {
    /// Says of each allow rule that can never decide a request why, and what to do.
    pub fn ineffective_rules(&self) -> Vec<String> {
        let why_idle = |rule: &Rule| {
            // An allow rule has one agent and one action.
            let (label, agent, (action, conditions)) = (
                &rule.label,
                rule.agents.first()?,
                rule.actions.first_key_value()?,
            );
            if !self
                .registry
                .held_by(agent)
                .any(|held| held.name == *action)
            {
                return Some(format!(
                    "{label} allows {action}, which agent {agent} doesn't hold. Add it to its `actions`, or remove the rule."
                ));
            }
            let mut rivals = self.policy.about(agent, action);
            let (winner, _) = rivals.find(|(rival, wider)| {
                rival.effect != Effect::Allow && wider.include(conditions)
            })?;
            Some(format!(
                "{label} never applies, since the stricter {} matches all that it does. Narrow that one.",
                winner.label
            ))
        };
        self.policy
            .rules
            .iter()
            .filter(|rule| rule.effect == Effect::Allow)
            .filter_map(why_idle)
            .collect()
    }
}
