//! One action: what it takes, how it reads to a person, and what it runs.

use airlock_proto::catalog::ActionSpec;
use serde_json::{Map, Value, json};

use super::{Arguments, Param, Plan, Registry, github, reading};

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
            Behaviour::GitHub(parse) => Ok(github::describe(&*parse(arguments)?, &registry.config.github)),
        }
    }

    pub fn plan(&self, arguments: &Arguments, registry: &Registry) -> Result<Plan, String> {
        match &self.behaviour {
            Behaviour::GitHub(parse) => Ok(parse(arguments)?.call().plan(registry)),
        }
    }

    /// The arguments as the provider understands them, for telling whether two requests are identical.
    pub fn folded(&self, arguments: &Arguments) -> Arguments {
        let fold =
            |param: &Param| Some((param.name.clone(), arguments.get(&param.name).or(param.implied.as_ref())?.clone()));
        self.params.iter().filter_map(fold).collect()
    }

    pub fn spec(&self) -> ActionSpec {
        let params = || self.params.iter().chain(reading::options());
        let properties: Map<String, Value> = params().map(|param| (param.name.clone(), param.schema())).collect();
        let required: Vec<&str> = params().filter(|param| param.required).map(|param| param.name.as_str()).collect();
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
