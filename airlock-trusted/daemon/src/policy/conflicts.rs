//! Answers questions about the rules as a whole, such as which of them can never apply.

use super::{Conditions, Policy, Rule, Settings};
use crate::actions::Action;
use crate::config::Effect;

impl Policy {
    /// Whether some request for this action is denied or goes to a person.
    pub fn holds_back_some(&self, agent: &str, action: &Action) -> bool {
        let mut rules = self.rules_for(agent, &action.name);
        let allows_all = || {
            self.rules_for(agent, &action.name)
                .any(|(_, conditions)| conditions.0.is_empty())
        };
        rules.any(|(rule, _)| rule.effect != Effect::Allow)
            || (action.properties().asks_by_default && !allows_all())
    }

    /// Whether one rule denies every request for this action, or sends each to a person.
    pub fn holds_back_all(&self, agent: &str, action: &Action) -> bool {
        self.rules_for(agent, &action.name)
            .any(|(rule, conditions)| rule.effect != Effect::Allow && conditions.0.is_empty())
    }

    fn rules_for<'a>(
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
    /// Explains each allow rule that can never decide a request, and says what to do about it.
    pub fn ineffective_rules(&self) -> Vec<String> {
        let why_ineffective = |rule: &Rule| {
            // An allow rule has one agent and one action.
            let label = &rule.label;
            let agent = rule.agents.first()?;
            let (action, conditions) = rule.actions.first_key_value()?;
            if !self
                .registry
                .held_by(agent)
                .any(|held| held.name == *action)
            {
                return Some(format!(
                    "{label} allows {action}, which agent {agent} doesn't hold. Add it to its `actions`, or remove the rule."
                ));
            }
            let mut others = self.policy.rules_for(agent, action);
            let (winner, _) = others.find(|(other, wider)| {
                other.effect != Effect::Allow && wider.include(conditions)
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
            .filter_map(why_ineffective)
            .collect()
    }
}
