//! One action: what it takes, how it reads to a person, and what it runs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use airlock_proto::catalog::ActionSpec;
use serde_json::{Map, Value, json};

use super::custom::Custom;
use super::{Arguments, Check, IfAbsent, Param, Plan, Preparation, Prepared, Registry, github, reading};

pub struct Action {
    pub name: String,
    pub version: u32,
    /// A sentence in the imperative.
    pub description: String,
    pub params: Vec<Param>,
    /// Whether it can remove or replace something.
    pub destructive: bool,
    pub(super) behaviour: Behaviour,
}

pub(super) enum Behaviour {
    GitHub(github::Parse),
    Custom(Box<Custom>),
}

/// What an action runs and logs in with, and so what no agent may reach.
pub struct TrustedPaths {
    pub executables: BTreeSet<PathBuf>,
    /// Files and folders of secrets and settings.
    pub credentials: BTreeSet<PathBuf>,
}

/// What a reviewer reads before the command. Built from the arguments alone.
#[derive(Default)]
pub struct Description {
    pub summary: String,
    pub link: Option<String>,
    pub warnings: Vec<String>,
}

impl Action {
    pub fn describe(&self, arguments: &Arguments, registry: &Registry) -> Result<Description, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(github::describe(&*parse(arguments)?, arguments, &registry.config.github)),
            Behaviour::Custom(custom) => custom.describe(arguments, &registry.home),
        }
    }

    pub fn is_built_in(&self) -> bool {
        self.custom().is_none()
    }

    pub(super) fn custom(&self) -> Option<&Custom> {
        if let Behaviour::Custom(custom) = &self.behaviour { Some(custom) } else { None }
    }

    pub fn trusted_paths(&self, registry: &Registry) -> TrustedPaths {
        match &self.behaviour {
            Behaviour::GitHub(_) => {
                let github = &registry.config.github;
                let logins = [Some(&github.config_dir), github.token_file.as_ref(), github.verify_config_dir.as_ref()];
                TrustedPaths {
                    executables: [github.gh.to_path_buf()].into(),
                    credentials: logins.into_iter().flatten().map(|path| path.to_path_buf()).collect(),
                }
            }
            Behaviour::Custom(custom) => custom.trusted_paths(),
        }
    }

    pub fn preparation(&self, arguments: &Arguments) -> Result<Option<Preparation>, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => {
                Ok(parse(arguments)?.as_owner().map(|(owner, _)| Preparation::WhoseAccount(owner.to_owned())))
            }
            Behaviour::Custom(_) => Ok(None),
        }
    }

    pub fn plan(&self, arguments: &Arguments, prepared: &Prepared, registry: &Registry) -> Result<Plan, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(github::plan(&*parse(arguments)?, prepared, registry)),
            Behaviour::Custom(custom) => custom.plan(arguments, &registry.home),
        }
    }

    pub fn check(&self, arguments: &Arguments, registry: &Registry) -> Result<Check, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => {
                Ok(Check::GitHub(github::Check::new(parse(arguments)?, arguments, &registry.config.github)))
            }
            Behaviour::Custom(custom) => custom.check(arguments, &registry.home),
        }
    }

    /// The arguments as the provider understands them, for rules and for telling identical requests.
    pub fn folded(&self, arguments: &Arguments) -> Arguments {
        self.params.iter().filter_map(|param| Some((param.name.clone(), param.effective(arguments)?))).collect()
    }

    pub fn spec(&self) -> ActionSpec {
        let params = || self.params.iter().chain(reading::options());
        let properties: Map<String, Value> = params().map(|param| (param.name.clone(), param.schema())).collect();
        let required: Vec<&str> =
            params().filter(|param| param.if_absent == IfAbsent::Refuse).map(|param| param.name.as_str()).collect();
        let schema = [
            ("type", json!("object")),
            ("properties", properties.into()),
            ("required", required.into()),
            ("additionalProperties", false.into()),
        ];
        let mut sentence = self.description.chars();
        let first = sentence.next().map(|first| first.to_lowercase().to_string()).unwrap_or_default();
        ActionSpec {
            name: self.name.clone(),
            version: self.version,
            description: format!("Asks for approval to {first}{}", sentence.as_str()),
            input_schema: schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            read_only: false,
            destructive: self.destructive,
            open_world: true,
        }
    }
}
