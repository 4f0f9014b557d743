//! Keeps an agent or a role to the repositories in its `repos` list.

use std::fmt;

use serde_json::Value;

use super::pattern::as_text;
use super::{Pattern, Policy};
use crate::actions::{Action, Counterpart};
use crate::model::Arguments;

/// A repository that a request would act on or create, and that is not in the list.
pub enum ForeignRepo {
    Named(String),
    /// It would be made under whoever is logged in, since this parameter was left out.
    UnknownOwner {
        parameter: &'static str,
    },
}

impl fmt::Display for ForeignRepo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(repo) => f.write_str(repo),
            Self::UnknownOwner { .. } => f.write_str("a copy under Airlock's own account"),
        }
    }
}

impl Policy {
    pub fn foreign_repo(
        &self,
        agent: &str,
        action: &Action,
        arguments: &Arguments,
    ) -> Option<ForeignRepo> {
        unlisted_repo(self.repos.get(agent)?, action, arguments)
    }
}

pub(super) fn unlisted_repo(
    listed: &[Pattern],
    action: &Action,
    arguments: &Arguments,
) -> Option<ForeignRepo> {
    let is_listed = |repo: &Value| listed.iter().any(|pattern| pattern.covers(repo));
    let param = action.repo_param()?;
    let repo = param.effective(arguments)?;
    if !is_listed(&repo) {
        return Some(ForeignRepo::Named(as_text(&repo)));
    }

    let counterpart = action.same_effect.as_ref()?.counterpart(&param.name)?;
    let Counterpart::UnderOwner(parameter) = counterpart else {
        return None;
    };
    match counterpart.value(&param.name, &action.folded(arguments)) {
        Some(copy) if is_listed(&copy) => None,
        Some(copy) => Some(ForeignRepo::Named(as_text(&copy))),
        None if listed.iter().any(|pattern| pattern.covers_any_owner(&repo)) => None,
        None => Some(ForeignRepo::UnknownOwner { parameter }),
    }
}
