//! Relates a new action to an older one with the same effect, so that an upgrade leads round no rule.

use serde_json::Value;

use super::Action;
use crate::model::Arguments;

pub struct SameEffect {
    /// The name of the older action.
    pub action: &'static str,
    /// Its parameters that need translating. Any other has the value of the new action's parameter of that name, or
    /// counts as left out.
    counterparts: &'static [(&'static str, Counterpart)],
}

/// What a parameter of the older action would be, for the same effect.
#[derive(Clone, Copy, PartialEq)]
pub enum Counterpart {
    /// It could be anything, so every pattern for it applies.
    Unknown,
    /// It is unknown if this parameter is true, and otherwise has its own value.
    UnknownIf(&'static str),
    /// It has the value of this parameter.
    Renamed(&'static str),
    /// A repository of the same name, under the account that this parameter names. Without one it is unknown.
    UnderOwner(&'static str),
    /// It is always false.
    False,
    /// Its own value, and the field of the same name in each object of this list.
    AlsoIn(&'static str),
}

impl SameEffect {
    pub fn counterpart(&self, name: &str) -> Option<Counterpart> {
        let found = self.counterparts.iter().find(|(other, _)| *other == name);
        found.map(|(_, counterpart)| *counterpart)
    }
}

impl Counterpart {
    /// Gives the value of the older action's parameter `name`, or `None` if that can't be known.
    pub fn value(self, name: &str, folded: &Arguments) -> Option<Value> {
        match self {
            Self::Unknown => None,
            Self::UnknownIf(flag) if folded.get(flag) == Some(&Value::Bool(true)) => None,
            Self::UnknownIf(_) => folded.get(name).cloned(),
            Self::Renamed(other) => folded.get(other).cloned(),
            Self::UnderOwner(owner) => {
                let owner = folded.get(owner)?.as_str()?;
                let (_, repo) = folded.get(name)?.as_str()?.split_once('/')?;
                Some(format!("{owner}/{repo}").into())
            }
            Self::False => Some(false.into()),
            Self::AlsoIn(list) => {
                let objects = folded.get(list).and_then(Value::as_array);
                let fields = objects
                    .into_iter()
                    .flatten()
                    .filter_map(|object| object.get(name));
                Some(
                    folded
                        .get(name)
                        .into_iter()
                        .chain(fields)
                        .cloned()
                        .collect(),
                )
            }
        }
    }
}

impl Action {
    pub(super) fn with_effect_of(
        self,
        action: &'static str,
        counterparts: &'static [(&'static str, Counterpart)],
    ) -> Self {
        Self {
            same_effect: Some(SameEffect {
                action,
                counterparts,
            }),
            ..self
        }
    }
}
