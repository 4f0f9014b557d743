//! Decides which requests a bypass covers.

use airlock_proto::reviewer::Condition;
use airlock_proto::text::excerpt;
use serde_json::Value;

use super::pattern::as_text;
use super::{Conditions, Pattern};
use crate::actions::github::{NameKind, roles};
use crate::actions::{Action, Param, ParamKind, Registry, Revision, listing};
use crate::model::Arguments;

pub struct Coverage {
    pub agent: String,
    pub action: String,
    /// The action as it was defined when the bypass was granted.
    revision: Revision,
    /// The exact arguments, or the patterns as they were typed.
    pub arguments: Arguments,
    /// The arguments that may have any value.
    pub free: Vec<Condition>,
    /// This is `None` if the arguments must match exactly.
    patterns: Option<Conditions>,
}

impl Coverage {
    pub fn exactly(agent: &str, action: &Action, arguments: &Arguments) -> Self {
        let agent = agent.to_owned();
        let arguments = action.folded(arguments);
        Self {
            agent,
            action: action.name.clone(),
            revision: action.revision(),
            arguments,
            free: Vec::new(),
            patterns: None,
        }
    }

    /// Builds the coverage that a reviewer typed. A command's arguments are exact, and never patterns. An error says
    /// what to correct.
    pub fn stated(
        registry: &Registry,
        agent: &str,
        action: &str,
        typed: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let agent = agent.trim();
        if registry.agent(agent).is_none() {
            let known = registry.agent_names();
            return Err(format!(
                "there is no agent {}. There are: {}",
                excerpt(agent),
                listing(&known)
            ));
        }
        let Some(action) = registry
            .action(action)
            .filter(|action| registry.is_held(agent, action))
        else {
            let held = registry.names_held_by(agent);
            return Err(format!(
                "{agent} has no action {}. Its actions are: {}",
                excerpt(action),
                listing(&held)
            ));
        };
        let typed = airlock_proto::lenient::arguments(typed);
        if action.runs_any_command() {
            let advice = |problems| {
                format!(
                    "{} needs its exact arguments, or a pending request to take them from: {problems}",
                    action.name
                )
            };
            return Ok(Self::exactly(
                agent,
                action,
                &action.read(&typed, registry).map_err(advice)?.arguments,
            ));
        }
        let mut patterns = Vec::new();
        let mut arguments = Arguments::new();
        for (name, written) in typed {
            let param = parameter(action, &name)?;
            let pattern = Pattern::new(&written, &param.kind, &registry.config.github.host);
            patterns.push((
                param.name.clone(),
                pattern.map_err(|cause| format!("`{}` {cause}", param.name))?,
            ));
            arguments.insert(param.name.clone(), written);
        }
        let free = action
            .params
            .iter()
            .filter(|param| !param.is_added_later && !arguments.contains_key(&param.name))
            .map(|param| Condition::new(&param.name, values_of(param).join(", ")))
            .collect();
        Ok(Self {
            arguments,
            free,
            patterns: Some(Conditions {
                patterns,
                only: None,
            }),
            ..Self::exactly(agent, action, &Arguments::new())
        })
    }

    /// What the arguments must be, unless they must match exactly.
    pub(super) fn conditions(&self) -> Option<&Conditions> {
        self.patterns.as_ref()
    }

    pub fn is_exact(&self) -> bool {
        self.patterns.is_none()
    }

    pub fn covers(&self, agent: &str, action: &Action, arguments: &Arguments) -> bool {
        if agent != self.agent || action.name != self.action || action.revision() != self.revision {
            return false;
        }
        let folded = action.folded(arguments);
        match &self.patterns {
            Some(patterns) => patterns.cover(action, &folded),
            None => folded == self.arguments,
        }
    }

    /// Lists each argument with its value or pattern, for display. A very long value is cut short.
    pub fn pairs(&self) -> Vec<(String, String)> {
        const SHOWN: usize = 2000;
        let shown = |value: &Value| {
            let text = as_text(value);
            match text.char_indices().nth(SHOWN) {
                Some((end, _)) => format!("{}…", &text[..end]),
                None => text,
            }
        };
        self.arguments
            .iter()
            .map(|(name, value)| (name.clone(), shown(value)))
            .collect()
    }
}

/// Lists the values that a parameter can take, if they are few.
fn values_of(param: &Param) -> Vec<&str> {
    match param.kind.item() {
        ParamKind::Choice(values) => values.iter().map(String::as_str).collect(),
        ParamKind::Boolean => vec!["true", "false"],
        ParamKind::GitHub(NameKind::Role) => roles::STANDARD.map(|(role, _)| role).into(),
        _ => Vec::new(),
    }
}

fn parameter<'a>(action: &'a Action, name: &str) -> Result<&'a Param, String> {
    action.param(name).ok_or_else(|| {
        let known: Vec<&str> = action
            .params
            .iter()
            .map(|param| param.name.as_str())
            .collect();
        format!(
            "{} has no parameter {}. It has: {}",
            action.name,
            excerpt(name),
            listing(&known)
        )
    })
}
