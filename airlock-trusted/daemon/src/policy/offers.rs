//! Works out the bypasses to suggest to a reviewer who wants more requests like one to run without review.

use airlock_proto::reviewer::{BypassOffer, BypassScope};
use serde_json::Value;

use super::Coverage;
use super::pattern::as_text;
use crate::actions::github::NameKind;
use crate::actions::{Action, Param, ParamKind, Registry};
use crate::config::Glob;
use crate::model::Arguments;

/// What a parameter says about a request. A wider bypass sets the later ones free first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Aspect {
    /// The repository, or a choice that must be made, as a review's `event` is.
    Essence,
    /// How it is done, such as the role that is given.
    Manner,
    /// To whom or to what it is done.
    Target,
    /// What differs in every request, such as a comment's text. No bypass holds it fixed.
    Content,
}

/// Suggests bypasses that fix fewer and fewer of these arguments, the narrowest first. There are none if the agent's
/// `repo` would be read as a pattern.
pub fn bypass_offers(
    registry: &Registry,
    agent: &str,
    action: &Action,
    arguments: &Arguments,
) -> Vec<BypassOffer> {
    let repo = arguments.get("repo");
    if repo.is_some_and(|repo| as_pattern(repo).is_none()) {
        return Vec::new();
    }
    let arguments = action.folded(arguments);
    let mut offers = Vec::new();
    for last_fixed in [Aspect::Target, Aspect::Manner, Aspect::Essence] {
        let args: Vec<_> = action
            .params
            .iter()
            .filter(|param| !param.is_added_later && aspect(param) <= last_fixed)
            .filter_map(|param| {
                let pattern = as_pattern(arguments.get(&param.name)?)?;
                Some((param.name.clone(), pattern))
            })
            .collect();
        // A bypass that fixes everything would be of no use, since an identical request goes to a person anyway.
        if args.len() == arguments.len() && last_fixed != Aspect::Essence {
            continue;
        }
        if let Ok(coverage) = Coverage::stated(registry, agent, &action.name, args.clone()) {
            offers.push(BypassOffer {
                scope: BypassScope::Stated {
                    agent: agent.to_owned(),
                    action: action.name.clone(),
                    args,
                },
                free: coverage.free,
            });
        }
    }
    offers.dedup();
    offers
}

fn aspect(param: &Param) -> Aspect {
    use NameKind::{Commit, Label, Role, Sha, Workflow};
    match param.kind.item() {
        _ if param.name == "repo" => Aspect::Essence,
        ParamKind::Choice(_) if !param.is_optional() => Aspect::Essence,
        ParamKind::Choice(_) | ParamKind::Boolean | ParamKind::GitHub(Role | Label | Workflow) => {
            Aspect::Manner
        }
        ParamKind::GitHub(Sha | Commit) => Aspect::Content,
        ParamKind::GitHub(_) | ParamKind::Integer(_) | ParamKind::Pattern(_) => Aspect::Target,
        _ => Aspect::Content,
    }
}

/// Writes a pattern that matches this value and no other. What an agent sent must never be read as a wildcard.
fn as_pattern(value: &Value) -> Option<String> {
    let Value::Array(items) = value else {
        return Some(as_text(value)).filter(|text| Glob::is_literal(text));
    };
    let items: Option<Vec<_>> = items
        .iter()
        .map(|item| as_pattern(item).filter(|text| !text.contains([',', '}'])))
        .collect();
    match items?.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(format!("{{{}}}", several.join(","))),
    }
}
