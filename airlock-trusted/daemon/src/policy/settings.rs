//! Everything that the owner has configured: the actions and the rules over them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use serde_json::json;

use super::Policy;
use crate::actions::Registry;
use crate::actions::servers::Pin;
use crate::config::{ConfigError, SourceFile};
use crate::home::Home;

/// A `Settings` never changes. A reload replaces it whole.
pub struct Settings {
    pub registry: Arc<Registry>,
    pub policy: Policy,
    catalogs: OnceLock<BTreeMap<String, Arc<[u8]>>>,
    config_digest: Digest,
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        Self::from_source(home, &SourceFile::read(&home.config())?)
    }

    pub fn from_source(home: &Home, source: &SourceFile) -> Result<Self, ConfigError> {
        Self::from_registry(Registry::from_source(home, source)?, source)
    }

    /// Loads the settings as they would be once this pin of one server is saved.
    pub fn with_pin(
        home: &Home,
        source: &SourceFile,
        server: &str,
        pin: &Pin,
    ) -> Result<Self, ConfigError> {
        Self::from_registry(Registry::with_pin(home, source, server, pin)?, source)
    }

    fn from_registry(registry: Registry, source: &SourceFile) -> Result<Self, ConfigError> {
        registry.check_catalogs(source)?;
        let policy = Policy::compile(&registry.config, registry.actions_by_name(), source)?;
        Ok(Self {
            registry: Arc::new(registry),
            policy,
            catalogs: OnceLock::new(),
            config_digest: source.digest(),
        })
    }

    /// They are encoded when they are first needed.
    pub(crate) fn catalogs(&self) -> &BTreeMap<String, Arc<[u8]>> {
        self.catalogs
            .get_or_init(|| self.registry.encode_catalogs())
    }

    /// The agent's catalog as JSON. It is empty for an agent that there isn't.
    pub fn catalog_json(&self, agent: &str) -> Arc<[u8]> {
        self.catalogs().get(agent).cloned().unwrap_or_default()
    }

    /// Adds what an auditor needs to know of these settings to a ledger entry. The environment stays out.
    pub fn describe_in(&self, entry: Entry) -> Entry {
        let config = &self.registry.config;
        let mut rules = Vec::new();
        for (rule, label) in config.rules.iter().zip(self.policy.labels()) {
            let mut rule = json!(rule);
            rule["rule"] = label.into();
            rules.push(rule);
        }
        let entry = entry
            .with("config_digest", self.config_digest)
            .with("agents", &config.agents)
            .with("rules", rules)
            .with("roles", self.policy.has_roles().then_some(&config.roles))
            .with("action_files", self.registry.action_files());
        match self.registry.pinned_servers() {
            servers if servers.is_empty() => entry,
            servers => entry.with("servers", servers),
        }
    }
}
