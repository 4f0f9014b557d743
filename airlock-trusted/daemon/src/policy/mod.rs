//! Works out who decides a request: one of the owner's rules, or a person.

mod admission;
mod braces;
mod bypasses;
mod compile;
mod conditions;
mod conflicts;
mod coverage;
mod electorate;
mod fence;
mod offers;
mod pattern;
mod requirements;
mod role_warnings;
mod roles;
mod settings;

use std::collections::BTreeMap;

pub use self::admission::Admitted;
pub use self::bypasses::{Bypasses, Grant};
use self::conditions::Conditions;
pub use self::coverage::Coverage;
pub use self::electorate::{Count, Electorate, Quorum};
pub use self::offers::bypass_offers;
use self::pattern::Pattern;
pub use self::roles::Matter;
use self::roles::Role;
pub use self::settings::Settings;
use crate::actions::Action;
use crate::config::Effect;
use crate::model::{Arguments, Requirement};

#[derive(Default)]
pub struct Policy {
    rules: Vec<Rule>,
    /// The allowed repositories of each agent that has a `repos` list.
    repos: BTreeMap<String, Vec<Pattern>>,
    roles: Vec<Role>,
}

struct Rule {
    /// Such as `rule 2 (line 14)`.
    label: String,
    effect: Effect,
    agents: Vec<String>,
    /// For each action that it can match, what the arguments must be.
    actions: BTreeMap<String, Conditions>,
    /// This is `None` if one plain approval is enough for it.
    requirement: Option<Requirement>,
}

pub struct Ruling {
    pub effect: Effect,
    /// This is `None` if the action's default applies.
    pub rule: Option<String>,
    /// Whether that rule has `only = true`.
    pub only: bool,
    /// The older action that the rule names, if it binds this one only through that.
    pub as_action: Option<&'static str>,
    /// What the matching rules ask of its approvals. Every one of them must be met, whichever rule decides.
    pub requirements: Vec<Requirement>,
}

impl Policy {
    /// Applies the rules. The strictest matching rule wins, and the first one if several are equally strict.
    pub fn judge(&self, agent: &str, action: &Action, arguments: &Arguments) -> Ruling {
        let folded = action.folded(arguments);
        let mut rulings: Vec<Ruling> = self
            .rules_of(agent)
            .filter_map(|rule| rule.ruling(action, &folded))
            .collect();
        let requirements = rulings
            .iter_mut()
            .flat_map(|ruling| std::mem::take(&mut ruling.requirements))
            .collect();
        let by_default = || Ruling {
            effect: if action.properties().asks_by_default {
                Effect::Review
            } else {
                Effect::Allow
            },
            rule: None,
            only: false,
            as_action: None,
            requirements: Vec::new(),
        };
        // `max_by_key` gives the last of equals, so the list is reversed to get the first.
        let strictest = rulings.into_iter().rev().max_by_key(|ruling| ruling.effect);
        Ruling {
            requirements,
            ..strictest.unwrap_or_else(by_default)
        }
    }

    /// Explains each allow rule whose patterns match, but that doesn't cover some other argument.
    pub fn near_misses(&self, agent: &str, action: &Action, arguments: &Arguments) -> Vec<String> {
        let folded = action.folded(arguments);
        let explain = |rule: &Rule| {
            let conditions = rule.actions.get(&action.name)?;
            if rule.effect != Effect::Allow || !conditions.patterns_cover(&folded) {
                return None;
            }
            let (name, why) = conditions.uncovered(action, &folded)?;
            Some(format!("{} does not cover `{name}`: {why}.", rule.label))
        };
        self.rules_of(agent).filter_map(explain).collect()
    }

    /// Lists the labels of the allow rules for an action, whatever their agents and arguments.
    pub fn allow_rules<'a>(&'a self, action: &'a str) -> impl Iterator<Item = &'a str> {
        self.rules
            .iter()
            .filter(move |rule| rule.effect == Effect::Allow && rule.actions.contains_key(action))
            .map(|rule| rule.label.as_str())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|rule| rule.label.as_str())
    }

    fn rules_of<'a>(&'a self, agent: &'a str) -> impl Iterator<Item = &'a Rule> {
        self.rules
            .iter()
            .filter(move |rule| rule.agents.iter().any(|name| name == agent))
    }
}

impl Rule {
    /// What this rule says of a request, if it matches.
    fn ruling(&self, action: &Action, folded: &Arguments) -> Option<Ruling> {
        let ruling = |conditions: &Conditions, as_action| Ruling {
            effect: self.effect,
            rule: Some(self.label.clone()),
            only: conditions.only == Some(true),
            as_action,
            requirements: Vec::from_iter(self.requirement.clone()),
        };
        let own = self.actions.get(&action.name);
        if self.effect == Effect::Allow {
            let conditions = own.filter(|conditions| conditions.cover(action, folded))?;
            return Some(ruling(conditions, None));
        }
        if let Some(conditions) = own.filter(|conditions| conditions.touch(folded)) {
            return Some(ruling(conditions, None));
        }
        let older = action.same_effect.as_ref()?;
        let conditions = self.actions.get(older.action)?;
        conditions
            .touch_through(older, folded)
            .then(|| ruling(conditions, Some(older.action)))
    }
}
