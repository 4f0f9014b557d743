//! Matches a request's arguments against what a rule or a bypass says of them.

use serde_json::Value;

use super::Pattern;
use crate::actions::{Action, Param, ParamKind, SameEffect};
use crate::model::Arguments;

pub(super) struct Conditions {
    /// All of them must match. An argument that was left out matches nothing.
    pub patterns: Vec<(String, Pattern)>,
    /// The rule's `only`, if it has one.
    pub only: Option<bool>,
}

impl Conditions {
    /// The strict match, for allowing.
    pub fn cover(&self, action: &Action, folded: &Arguments) -> bool {
        self.patterns_cover(folded) && self.uncovered(action, folded).is_none()
    }

    pub fn patterns_cover(&self, folded: &Arguments) -> bool {
        self.patterns
            .iter()
            .all(|(name, pattern)| folded.get(name).is_some_and(|value| pattern.covers(value)))
    }

    /// Finds an argument that these conditions would have to name in order to allow it, and says why.
    pub fn uncovered<'a>(
        &self,
        action: &'a Action,
        folded: &Arguments,
    ) -> Option<(&'a str, &'static str)> {
        action.params.iter().find_map(|param| {
            let why = if self.pattern(param).is_some() || !param.is_set_in(folded) {
                return None;
            } else if param.is_added_later {
                "that parameter is newer than its action, so a rule has to name it"
            } else if folded
                .get(&param.name)
                .is_some_and(|value| is_added_later(param, value))
            {
                "a rule has to name a custom role or an app"
            } else if param.is_optional() && self.only == Some(true) {
                "the rule has `only = true` and doesn't name it"
            } else {
                return None;
            };
            Some((param.name.as_str(), why))
        })
    }

    /// The broad match, for denying or reviewing.
    pub fn touch(&self, folded: &Arguments) -> bool {
        self.patterns
            .iter()
            .all(|(name, pattern)| touches(pattern, name, folded))
    }

    /// The broad match of an older action's conditions against a newer one's arguments. Doubt counts as a match.
    pub fn touch_through(&self, older: &SameEffect, folded: &Arguments) -> bool {
        self.patterns
            .iter()
            .all(|(name, pattern)| match older.counterpart(name) {
                Some(counterpart) => counterpart
                    .value(name, folded)
                    .is_none_or(|value| pattern.touches(&value)),
                None => touches(pattern, name, folded),
            })
    }

    pub fn pattern(&self, param: &Param) -> Option<&Pattern> {
        let found = self.patterns.iter().find(|(name, _)| *name == param.name);
        found.map(|(_, pattern)| pattern)
    }
}

fn touches(pattern: &Pattern, name: &str, folded: &Arguments) -> bool {
    let Some(value) = folded.get(name) else {
        return false;
    };
    pattern.touches(value)
        || folded
            .get("repo")
            .is_some_and(|repo| pattern.touches_head_in(value, repo))
}

fn is_added_later(param: &Param, value: &Value) -> bool {
    match (param.kind.item(), value) {
        (_, Value::Array(items)) => items.iter().any(|item| is_added_later(param, item)),
        (ParamKind::GitHub(kind), Value::String(name)) => kind.is_added_later(name),
        _ => false,
    }
}
