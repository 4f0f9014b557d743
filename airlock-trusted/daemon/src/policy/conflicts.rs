//! Answers questions about the rules as a whole, such as which of them can never apply.

use super::{Conditions, Coverage, Policy, Rule, Settings};
use crate::actions::{Action, Counterpart, SameEffect};
use crate::config::Effect;

impl Policy {
    /// Whether some request for this action is denied or goes to a person.
    pub fn holds_back_some(&self, agent: &str, action: &Action) -> bool {
        let mut rules = self.rules_for(agent, &action.name);
        let allows_all = || {
            self.rules_for(agent, &action.name).any(|(_, conditions)| {
                conditions.patterns.is_empty() && conditions.only != Some(true)
            })
        };
        rules.any(|(rule, _)| rule.effect != Effect::Allow)
            || (action.properties().asks_by_default && !allows_all())
    }

    /// Whether one rule denies every request for this action, or sends each to a person.
    pub fn holds_back_all(&self, agent: &str, action: &Action) -> bool {
        self.rules_for(agent, &action.name)
            .any(|(rule, conditions)| {
                rule.effect != Effect::Allow && conditions.patterns.is_empty()
            })
    }

    /// Names a rule that keeps every request of this bypass from being covered, by what it asks of approvals.
    pub fn rule_against(&self, bypass: &Coverage, action: &Action) -> Option<String> {
        let Some(conditions) = bypass.conditions() else {
            let ruling = self.judge(&bypass.agent, action, &bypass.arguments);
            return Some(ruling.requirements.into_iter().next()?.rule);
        };
        let asks_more = |rule: &Rule| rule.requirement.is_some();
        let rule = self.wider_rule(&bypass.agent, action, conditions, asks_more)?;
        Some(rule.label.clone())
    }

    /// Finds a rule of the wanted kind that matches all that these conditions do.
    fn wider_rule<'a>(
        &'a self,
        agent: &'a str,
        action: &'a Action,
        conditions: &Conditions,
        is_wanted: impl Fn(&Rule) -> bool,
    ) -> Option<&'a Rule> {
        let wider = |name, older| {
            self.rules_for(agent, name)
                .find(|(rule, wider)| is_wanted(rule) && wider.include(conditions, older))
        };
        let (rule, _) = wider(&action.name, None).or_else(|| {
            let older = action.same_effect.as_ref()?;
            wider(older.action, Some(older))
        })?;
        Some(rule)
    }

    fn rules_for<'a>(
        &'a self,
        agent: &'a str,
        action: &'a str,
    ) -> impl Iterator<Item = (&'a Rule, &'a Conditions)> {
        let rules = self.rules_of(agent);
        rules.filter_map(move |rule| Some((rule, rule.actions.get(action)?)))
    }
}

impl Conditions {
    /// Whether these match all that `narrower` does. `older` translates them if they are another action's.
    fn include(&self, narrower: &Self, older: Option<&SameEffect>) -> bool {
        self.patterns.iter().all(|(name, wide)| {
            if let Some(counterpart) = older.and_then(|older| older.counterpart(name)) {
                return counterpart == Counterpart::Unknown;
            }
            let mut others = narrower.patterns.iter();
            others.any(|(other, narrow)| name == other && wide.includes(narrow))
        })
    }
}

/// An allow rule, which has one agent and one action.
struct AllowRule<'a> {
    label: &'a str,
    agent: &'a str,
    action: &'a Action,
    conditions: &'a Conditions,
}

impl Settings {
    /// Explains each allow rule that can never decide a request, and says what to do about it.
    pub fn ineffective_rules(&self) -> Vec<String> {
        self.allow_rules()
            .filter_map(|rule| self.why_ineffective(&rule))
            .collect()
    }

    /// Warns of each allow rule that limits one optional argument and leaves others free, which is seldom meant.
    pub fn loose_rules(&self) -> Vec<String> {
        self.allow_rules()
            .filter_map(|rule| rule.why_loose())
            .collect()
    }

    fn allow_rules(&self) -> impl Iterator<Item = AllowRule<'_>> {
        let rules = self.policy.rules.iter();
        rules
            .filter(|rule| rule.effect == Effect::Allow)
            .filter_map(|rule| {
                let (action, conditions) = rule.actions.first_key_value()?;
                Some(AllowRule {
                    label: &rule.label,
                    agent: rule.agents.first()?,
                    action: self.registry.action(action)?,
                    conditions,
                })
            })
    }

    fn why_ineffective(&self, rule: &AllowRule<'_>) -> Option<String> {
        let AllowRule {
            label,
            agent,
            action,
            conditions,
        } = *rule;
        if !self.registry.is_held(agent, action) {
            return Some(format!(
                "{label} allows {}, which agent {agent} doesn't hold. Add it to its `actions`, or remove the rule.",
                action.name
            ));
        }
        let is_stricter = |other: &Rule| other.effect != Effect::Allow;
        let winner = self
            .policy
            .wider_rule(agent, action, conditions, is_stricter)?;
        Some(format!(
            "{label} never applies, since the stricter {} matches all that it does. Narrow that one.",
            winner.label
        ))
    }
}

impl AllowRule<'_> {
    fn why_loose(&self) -> Option<String> {
        let mut named = Vec::new();
        let mut free = Vec::new();
        for param in self
            .action
            .params
            .iter()
            .filter(|param| param.is_optional())
        {
            if self.conditions.pattern(param).is_some() {
                named.push(format!("`{}`", param.name));
            } else if !param.is_added_later {
                free.push(format!("`{}`", param.name));
            }
        }
        if self.conditions.only.is_some() || named.is_empty() || free.is_empty() {
            return None;
        }
        Some(format!(
            "{} names {}, but also allows {} with any {}. Add `only = true` to prevent that, or `only = false` if it is meant.",
            self.label,
            named.join(", "),
            self.action.name,
            free.join(", ")
        ))
    }
}
