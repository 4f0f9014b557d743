//! Actions: parameters in, plan out. Tool lists, validation and plans all come from here.

mod action;
mod admission;
mod boundary;
mod check;
mod folder_access;
pub mod github;
pub mod local;
mod notification;
mod own;
mod param;
mod plan;
mod preparation;
mod validate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use airlock_proto::catalog::{Catalog, tool_name};
use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use serde_json::json;

pub use crate::policy::{Coverage, Policy, Ruling};
pub use action::{Action, Description, TrustedPaths};
pub use admission::{Admitted, invalid};
pub use check::{Check, EarlierEffect, Finding, Scope};
pub use folder_access::{Access, Folder, FolderAccess};
pub use notification::{News, Notification};
pub use param::{Arguments, IfAbsent, Param, ParamKind};
pub use plan::{AnyPlan, Plan};
pub use preparation::{Preparation, Prepared};
pub use validate::{Options, Validated};

use crate::config::{Agent, Config, ConfigError, SourceFile};
use crate::home::Home;

/// The owner's configuration together with the actions that it can name. A reload replaces it whole.
pub struct Registry {
    pub home: Home,
    pub config: Config,
    pub config_digest: Digest,
    pub policy: Policy,
    /// The home, and every credential that the configuration or an action names.
    pub secrets: BTreeSet<PathBuf>,
    actions: BTreeMap<String, Action>,
    reaches: BTreeMap<String, FolderAccess>,
}

impl Registry {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        Self::from_source(home, &SourceFile::read(&home.config())?)
    }

    pub fn from_source(home: &Home, source: &SourceFile) -> Result<Self, ConfigError> {
        let config: Config = source.parse()?;
        let own = own::load(home, &config.github.host)?;
        let actions: BTreeMap<_, _> = github::actions()
            .chain(local::actions())
            .chain(own)
            .map(|action| (action.name.clone(), action))
            .collect();
        let policy = Policy::compile(&config, &actions, source)?;
        let (home, config_digest) = (home.clone(), source.digest());
        let (secrets, reaches) = Default::default();
        let registry = Self {
            home,
            config,
            config_digest,
            policy,
            secrets,
            actions,
            reaches,
        };
        let registry = Self {
            secrets: registry.find_secrets(),
            ..registry
        };
        Ok(Self {
            reaches: registry.check_reaches(source)?,
            ..registry
        })
    }

    /// By its name or its tool's, in any letter case.
    pub fn action(&self, name: &str) -> Option<&Action> {
        let name = name.trim().to_ascii_lowercase();
        self.actions.get(&name).or_else(|| {
            self.actions()
                .find(|action| tool_name(&action.name) == name)
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.values()
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        self.config.agents.get(name)
    }

    pub fn held_by(&self, agent: &str) -> impl Iterator<Item = &Action> {
        self.actions()
            .filter(move |action| self.is_held(agent, action))
    }

    /// `*` grants an agent that has no workspace only what needs none.
    pub fn is_held(&self, agent: &str, action: &Action) -> bool {
        self.agent(agent)
            .is_some_and(|agent| agent.holds(&action.name))
            && (!action.needs_workspace() || self.folder_access(agent).is_some())
    }

    /// Adds what an auditor needs to know of this configuration. The environment stays out.
    pub fn describe_in(&self, entry: Entry) -> Entry {
        let labelled = self
            .config
            .rules
            .iter()
            .zip(self.policy.labels())
            .map(|(rule, label)| {
                let mut rule = json!(rule);
                rule["rule"] = label.into();
                rule
            });
        let entry = entry
            .with("config_digest", self.config_digest)
            .with("agents", &self.config.agents);
        let files = self.actions().filter_map(|action| {
            let custom = action.own()?;
            let file = custom.file.file_name()?.to_string_lossy();
            Some(json!({"file": file, "name": action.name, "version": action.version, "digest": custom.digest}))
        });
        entry
            .with("rules", labelled.collect::<Vec<_>>())
            .with("action_files", files.collect::<Vec<_>>())
    }

    pub fn catalog(&self, agent: &str) -> Catalog {
        Catalog {
            agent: agent.to_owned(),
            actions: self.held_by(agent).map(Action::spec).collect(),
        }
    }
}
