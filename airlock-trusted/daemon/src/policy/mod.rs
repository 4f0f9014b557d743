//! Works out who decides a request: one of the owner's rules, or a person.

mod admission;
mod braces;
mod bypasses;
mod compile;
mod conflicts;
mod coverage;
mod pattern;
mod settings;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::admission::Admitted;
pub use self::bypasses::{Bypasses, Grant};
pub use self::coverage::Coverage;
use self::pattern::Pattern;
pub use self::settings::Settings;
use crate::actions::github::NameKind;
use crate::actions::{Action, ParamKind};
use crate::config::Effect;
use crate::model::Arguments;

#[derive(Default)]
pub struct Policy {
    rules: Vec<Rule>,
    /// The allowed repositories of each agent that has a `repos` list.
    repos: BTreeMap<String, Vec<Pattern>>,
}

struct Rule {
    /// Such as `rule 2 (line 14)`.
    label: String,
    effect: Effect,
    agents: Vec<String>,
    /// For each action that it can match, what the arguments must be.
    actions: BTreeMap<String, Conditions>,
}

/// Patterns for parameters, all of which must match.
struct Conditions(Vec<(String, Pattern)>);

#[derive(Serialize)]
pub struct Ruling {
    pub effect: Effect,
    /// This is `None` if the action's default applies.
    pub rule: Option<String>,
}

impl Policy {
    /// Applies the rules. The strictest matching rule wins, and the first one if several are equally strict.
    pub fn judge(&self, agent: &str, action: &Action, arguments: &Arguments) -> Ruling {
        let folded = action.folded(arguments);
        let matching = self.rules.iter().filter(|rule| {
            let names_agent = rule.agents.iter().any(|name| name == agent);
            let conditions = rule.actions.get(&action.name);
            names_agent
                && conditions.is_some_and(|conditions| conditions.hold(&folded, rule.effect))
        });
        match matching.rev().max_by_key(|rule| rule.effect) {
            Some(rule) => Ruling {
                effect: rule.effect,
                rule: Some(rule.label.clone()),
            },
            None => Ruling {
                effect: if action.properties().asks_by_default {
                    Effect::Review
                } else {
                    Effect::Allow
                },
                rule: None,
            },
        }
    }

    /// The repository that these arguments name, if it is not in the agent's list.
    pub fn foreign_repo(
        &self,
        agent: &str,
        action: &Action,
        arguments: &Arguments,
    ) -> Option<String> {
        let listed = self.repos.get(agent)?;
        let is_repo = |kind: &ParamKind| {
            matches!(kind, ParamKind::GitHub(NameKind::Repo | NameKind::NewRepo))
        };
        let repo = action
            .params
            .iter()
            .find(|param| is_repo(&param.kind))?
            .effective(arguments)?;
        if listed.iter().any(|pattern| pattern.covers(&repo)) {
            return None;
        }
        Some(repo.as_str().unwrap_or_default().to_owned())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|rule| rule.label.as_str())
    }
}

impl Conditions {
    /// An argument that was left out matches nothing.
    pub fn hold(&self, folded: &Arguments, effect: Effect) -> bool {
        self.0.iter().all(|(name, pattern)| {
            folded.get(name).is_some_and(|value| {
                let in_repo = || {
                    folded
                        .get("repo")
                        .is_some_and(|repo| pattern.touches_head_in(value, repo))
                };
                if effect == Effect::Allow {
                    pattern.covers(value)
                } else {
                    pattern.touches(value) || in_repo()
                }
            })
        })
    }
}
