//! Lists each agent's actions, and checks that the list fits in one frame, since a larger one would be refused whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use airlock_proto::catalog::{ActionSpec, Catalog};
use airlock_proto::frame;
use airlock_proto::limits::{FRAME_BYTES, FRAME_DEPTH, FRAME_VALUES};
use serde::{Serialize, Serializer};

use super::local::Place;
use super::param::object_schema;
use super::servers::ToolAction;
use super::{Action, Registry, tool_schema};
use crate::config::{ConfigError, SourceFile};

/// What the answer around a catalog adds to it at most.
const WRAPPING_DEPTH: usize = 3;
const WRAPPING_VALUES: usize = 4;
const WRAPPING_BYTES: usize = 64;
/// About the most that Airlock's options and marks add to a tool.
const VALUES_ADDED_TO_A_TOOL: usize = 64;
const BYTES_ADDED_TO_A_TOOL: usize = 1024;

impl Registry {
    pub fn catalog(&self, agent: &str) -> Catalog {
        self.catalog_of(agent, self.specs(agent).collect())
    }

    pub(crate) fn encode_catalogs(&self) -> BTreeMap<String, Arc<[u8]>> {
        let encode = |agent: &str| (agent.to_owned(), self.encode_catalog(agent).into());
        self.agent_names().into_iter().map(encode).collect()
    }

    /// Only servers bring tools by the hundred, so the error names those.
    pub(crate) fn check_catalogs(&self, source: &SourceFile) -> Result<(), ConfigError> {
        for (name, agent) in &self.config.agents {
            if let Some(grant) = agent.actions.first()
                && self.tools_may_fill_half_a_frame(name)
                && !fits_in_a_frame(&self.encode_catalog(name))
            {
                let servers: BTreeSet<&str> =
                    self.held_by(name).filter_map(Action::server).collect();
                let cause = format!(
                    "agent {name} would hold more tools than can be listed to it. Narrow `tools` (`--tool` in `server add`) for some of these servers: {}",
                    Vec::from_iter(servers).join(", ")
                );
                return Err(source.error(grant.span(), cause));
            }
        }
        Ok(())
    }

    /// This overestimates, and is far quicker than encoding the catalog. The other half is for the other actions.
    fn tools_may_fill_half_a_frame(&self, agent: &str) -> bool {
        let mut bytes = 0;
        let mut values = 0;
        for tool in self.held_by(agent).filter_map(Action::tool) {
            let json = tool.pinned().json();
            let separators = json
                .bytes()
                .filter(|byte| matches!(byte, b'[' | b'{' | b','));
            bytes += json.len() + BYTES_ADDED_TO_A_TOOL;
            values += separators.count() + VALUES_ADDED_TO_A_TOOL;
        }
        bytes > FRAME_BYTES / 2 || values > FRAME_VALUES / 2
    }

    fn encode_catalog(&self, agent: &str) -> Vec<u8> {
        serde_json::to_vec(&self.catalog_of(agent, OneAtATime(self, agent))).unwrap_or_default()
    }

    fn catalog_of<Actions>(&self, agent: &str, actions: Actions) -> Catalog<Actions> {
        Catalog {
            batches: true,
            agent: agent.to_owned(),
            actions,
            github_host: Some(self.config.github.host.to_string()),
        }
    }

    fn specs(&self, agent: &str) -> impl Iterator<Item = ActionSpec> {
        self.held_by(agent)
            .map(|action| action.spec(&self.place(agent)))
    }
}

/// An agent's actions. Each is dropped once it is written, since all their schemas as trees take megabytes.
struct OneAtATime<'a>(&'a Registry, &'a str);

impl Serialize for OneAtATime<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.specs(self.1))
    }
}

impl Action {
    /// Its entry in an agent's catalog.
    pub fn spec(&self, place: &Place<'_>) -> ActionSpec {
        match self.tool() {
            Some(tool) => self.spec_of_tool(tool),
            None => self.spec_from_params(place),
        }
    }

    fn spec_of_tool(&self, tool: &ToolAction) -> ActionSpec {
        let schema = tool.pinned().parse_input_schema();
        let read_only = self.properties().read_only;
        ActionSpec {
            name: self.name.clone(),
            version: self.version,
            description: if read_only {
                self.description.clone()
            } else {
                format!("Asks for approval. {}", self.description)
                    .trim_end()
                    .to_owned()
            },
            renamed_options: tool_schema::renamed_options(&schema),
            input_schema: tool_schema::with_options(schema, self.options()),
            read_only,
            destructive: self.destructive,
            open_world: true,
            example: None,
            is_server_tool: true,
            returns_output: true,
        }
    }

    fn spec_from_params(&self, place: &Place<'_>) -> ActionSpec {
        let mut input_schema = object_schema(self.params.iter().chain(self.options()));
        input_schema.insert("additionalProperties".to_owned(), false.into());
        let mut sentence = self.description.chars();
        let first = sentence
            .next()
            .map(|first| first.to_lowercase().to_string())
            .unwrap_or_default();
        ActionSpec {
            name: self.name.clone(),
            version: self.version,
            description: if self.properties().asks_by_default {
                format!("Asks for approval to {first}{}", sentence.as_str())
            } else {
                self.description.clone()
            },
            input_schema,
            read_only: self.properties().read_only
                || self.local().is_some_and(|local| local.traits.read_only),
            destructive: self.destructive,
            open_world: self.local().is_none_or(|local| local.traits.open_world),
            example: self.example(place),
            is_server_tool: false,
            returns_output: self.properties().marks().returns_output,
            renamed_options: Default::default(),
        }
    }
}

fn fits_in_a_frame(json: &[u8]) -> bool {
    let max_depth = FRAME_DEPTH - WRAPPING_DEPTH;
    let max_values = FRAME_VALUES - WRAPPING_VALUES;
    json.len() + WRAPPING_BYTES <= FRAME_BYTES
        && frame::check_shape_within(json, max_depth, max_values).is_ok()
}
