//! Which requests a bypass covers.

use airlock_proto::text::excerpt;
use serde_json::Value;

use super::pattern::spelt;
use super::{Conditions, Pattern};
use crate::actions::{Action, Param, Registry};
use crate::config::Effect;
use crate::model::Arguments;

pub struct Coverage {
    pub agent: String,
    pub action: String,
    version: u32,
    /// The exact arguments, or the patterns as they were typed.
    pub arguments: Arguments,
    /// None if the arguments are exact.
    patterns: Option<Conditions>,
}

impl Coverage {
    pub fn exactly(agent: &str, action: &Action, arguments: &Arguments) -> Self {
        let (agent, arguments) = (agent.to_owned(), action.folded(arguments));
        Self {
            agent,
            action: action.name.clone(),
            version: action.version,
            arguments,
            patterns: None,
        }
    }

    /// A command's arguments are taken as they are, and never as patterns. An error says what to correct.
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
                known.join(", ")
            ));
        }
        let Some(action) = registry
            .action(action)
            .filter(|action| registry.is_held(agent, action))
        else {
            let held = registry.names_held_by(agent);
            return Err(format!(
                "{agent} has no action {}. Name one of: {}",
                excerpt(action),
                held.join(", ")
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
        let (mut patterns, mut arguments) = (Vec::new(), Arguments::new());
        for (name, written) in typed {
            let param = parameter(action, &name)?;
            let pattern = Pattern::new(&written, &param.kind, &registry.config.github.host);
            patterns.push((
                param.name.clone(),
                pattern.map_err(|cause| format!("`{}` {cause}", param.name))?,
            ));
            arguments.insert(param.name.clone(), written);
        }
        Ok(Self {
            arguments,
            patterns: Some(Conditions(patterns)),
            ..Self::exactly(agent, action, &Arguments::new())
        })
    }

    pub fn is_exact(&self) -> bool {
        self.patterns.is_none()
    }

    pub fn covers(&self, agent: &str, action: &Action, arguments: &Arguments) -> bool {
        (agent, &action.name, action.version) == (&self.agent, &self.action, self.version) && {
            let folded = action.folded(arguments);
            self.patterns
                .as_ref()
                .map_or(folded == self.arguments, |patterns| {
                    patterns.hold(&folded, Effect::Allow)
                })
        }
    }

    /// For showing: each argument with its value or pattern, of which a very long one is cut.
    pub fn pairs(&self) -> Vec<(String, String)> {
        const SHOWN: usize = 2000;
        let shown = |value: &Value| {
            let text = spelt(value);
            text.char_indices()
                .nth(SHOWN)
                .and_then(|(end, _)| text.get(..end))
                .map_or(text.clone(), |start| format!("{start}…"))
        };
        self.arguments
            .iter()
            .map(|(name, value)| (name.clone(), shown(value)))
            .collect()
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
            known.join(", ")
        )
    })
}

impl Action {
    /// Whether the agent chooses what runs.
    pub fn runs_any_command(&self) -> bool {
        matches!(self.name.as_str(), "shell.run" | "tty.exec")
    }
}
