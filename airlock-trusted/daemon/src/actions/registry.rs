//! The owner's configuration together with every action that it can name.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use airlock_proto::catalog::is_tool_of;
use serde_json::{Value, json};

use super::local::Place;
use super::servers::{Pin, Server};
use super::{Action, FolderAccess, github, local, own};
use crate::config::{Agent, Config, ConfigError, SourceFile};
use crate::home::Home;

pub struct Registry {
    pub home: Home,
    pub config: Config,
    /// The home, and every credential that the configuration or an action names.
    pub secrets: BTreeSet<PathBuf>,
    pub(super) actions: BTreeMap<String, Action>,
    pub(super) servers: BTreeMap<String, Server>,
    pub(super) folder_access: BTreeMap<String, FolderAccess>,
    /// The names of the actions that each agent holds. It is filled last, since it depends on the folders.
    held: BTreeMap<String, HashSet<String>>,
}

impl Registry {
    /// Reads the owner's own actions and the servers' pins from the home, and checks each agent's folders.
    pub fn from_source(home: &Home, source: &SourceFile) -> Result<Self, ConfigError> {
        Self::with_pins(home, source, |server| Pin::read(home, server))
    }

    /// Loads as if no server had been trusted, for mending a pin that can't be loaded.
    pub fn load_unpinned(home: &Home, source: &SourceFile) -> Result<Self, ConfigError> {
        Self::with_pins(home, source, |_| Ok(None))
    }

    /// Loads as if this pin of one server had been saved.
    pub(crate) fn with_pin(
        home: &Home,
        source: &SourceFile,
        server: &str,
        pin: &Pin,
    ) -> Result<Self, ConfigError> {
        Self::with_pins(home, source, |name| {
            if name == server {
                Ok(Some(pin.clone()))
            } else {
                Pin::read(home, name)
            }
        })
    }

    fn with_pins(
        home: &Home,
        source: &SourceFile,
        read_pin: impl Fn(&str) -> Result<Option<Pin>, ConfigError>,
    ) -> Result<Self, ConfigError> {
        let config: Config = source.parse()?;
        let own = own::load(home, &config.github.host)?;
        let actions = github::actions().chain(local::actions()).chain(own);
        let mut registry = Self {
            home: home.clone(),
            config,
            secrets: BTreeSet::new(),
            actions: actions
                .map(|action| (action.name.clone(), action))
                .collect(),
            servers: BTreeMap::new(),
            folder_access: BTreeMap::new(),
            held: BTreeMap::new(),
        };
        registry.add_servers(source, read_pin)?;
        registry.secrets = registry.find_secrets();
        registry.folder_access = registry.check_folder_access(source)?;
        registry.check_server_folders(source)?;
        registry.held = registry.find_held();
        Ok(registry)
    }

    /// An agent without a workspace never holds an action that needs one, even through `*`.
    fn find_held(&self) -> BTreeMap<String, HashSet<String>> {
        let mut held = BTreeMap::new();
        for (name, agent) in &self.config.agents {
            let has_workspace = self.folder_access(name).is_some();
            let names = self
                .actions()
                .filter(|action| has_workspace || !action.needs_workspace())
                .filter(|action| agent.holds(&action.name))
                .map(|action| action.name.clone());
            held.insert(name.to_string(), names.collect());
        }
        held
    }

    /// Finds an action by its name or by its tool's name, in any letter case.
    pub fn action(&self, name: &str) -> Option<&Action> {
        let name = name.trim().to_ascii_lowercase();
        self.actions.get(&name).or_else(|| {
            self.actions()
                .find(|action| is_tool_of(&name, &action.name))
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.values()
    }

    pub fn actions_by_name(&self) -> &BTreeMap<String, Action> {
        &self.actions
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.config.agents.get(name)
    }

    pub fn agent_names(&self) -> Vec<&str> {
        self.config.agents.keys().map(|name| &**name).collect()
    }

    pub fn place<'a>(&'a self, agent: &'a str) -> Place<'a> {
        Place {
            registry: self,
            agent,
        }
    }

    pub fn held_by(&self, agent: &str) -> impl Iterator<Item = &Action> {
        self.actions()
            .filter(move |action| self.is_held(agent, action))
    }

    pub fn names_held_by(&self, agent: &str) -> Vec<&str> {
        self.held_by(agent)
            .map(|action| action.name.as_str())
            .collect()
    }

    pub fn is_held(&self, agent: &str, action: &Action) -> bool {
        self.held
            .get(agent)
            .is_some_and(|names| names.contains(&action.name))
    }

    /// Lists the files of the owner's own actions with their digests, for the ledger.
    pub fn action_files(&self) -> Vec<Value> {
        let describe = |action: &Action| {
            let own = action.own()?;
            let file = own.file.file_name()?.to_string_lossy();
            Some(
                json!({"file": file, "name": action.name, "version": action.version, "digest": own.digest}),
            )
        };
        self.actions().filter_map(describe).collect()
    }
}
