//! Actions: parameters in, plan out. Tool lists, validation and plans all come from here.

mod action;
pub mod github;
mod param;
mod plan;
mod reading;

use std::collections::BTreeMap;

use airlock_proto::catalog::{Catalog, tool_name};
use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use airlock_proto::text::quoted;

pub use action::{Action, Description};
pub use param::{Arguments, Param, ParamKind};
pub use plan::Plan;
pub use reading::{Options, Reading};

use crate::config::{Agent, Config, ConfigError, SourceFile};
use crate::home::Home;

/// The owner's configuration together with the actions that it can name. A reload replaces it whole.
pub struct Registry {
    pub home: Home,
    pub config: Config,
    pub config_digest: Digest,
    actions: BTreeMap<String, Action>,
}

impl Registry {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        Self::from_source(home, &SourceFile::read(&home.config())?)
    }

    pub fn from_source(home: &Home, source: &SourceFile) -> Result<Self, ConfigError> {
        let config: Config = source.parse()?;
        let actions: BTreeMap<_, _> =
            github::actions().into_iter().map(|action| (action.name.clone(), action)).collect();
        for glob in config.agents.values().flat_map(|agent| &agent.actions) {
            if !actions.keys().any(|name| glob.get_ref().matches(name)) {
                let known = actions.keys().cloned().collect::<Vec<_>>().join(", ");
                let cause = format!("{} matches no action. There are: {known}", quoted(glob.get_ref().as_str()));
                return Err(source.error(glob.span(), cause));
            }
        }
        Ok(Self { home: home.clone(), config, config_digest: source.digest(), actions })
    }

    /// By its name or its tool's, in any letter case.
    pub fn action(&self, name: &str) -> Option<&Action> {
        let name = name.trim().to_ascii_lowercase();
        self.actions.get(&name).or_else(|| self.actions().find(|action| tool_name(&action.name) == name))
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.values()
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.config.agents.get(name)
    }

    pub fn held_by(&self, agent: &str) -> impl Iterator<Item = &Action> {
        let agent = self.agent(agent);
        self.actions().filter(move |action| agent.is_some_and(|agent| agent.holds(&action.name)))
    }

    /// Adds what an auditor needs to know of this configuration. The environment stays out.
    pub fn describe_in(&self, entry: Entry) -> Entry {
        entry.with("config_digest", self.config_digest).with("agents", &self.config.agents)
    }

    pub fn catalog(&self, agent: &str) -> Catalog {
        Catalog { agent: agent.to_owned(), actions: self.held_by(agent).map(Action::spec).collect() }
    }
}
