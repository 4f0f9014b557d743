//! Describes the actions that one agent may request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One agent's actions. The daemon also writes this to `catalog.json`, so that tools can be listed
/// while it is down.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog<Actions = Vec<ActionSpec>> {
    pub agent: String,
    pub actions: Actions,
    /// The host on which the GitHub actions run. An older daemon leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub github_host: Option<String>,
    /// Whether the daemon takes batches. One that is too old for them leaves this out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub batches: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionSpec {
    /// The action's full name, such as `github.add_collaborator`.
    pub name: String,
    pub version: u32,
    pub description: String,
    /// A JSON Schema object, with `reason` and the other options that every action takes. It is flat, unless it
    /// is a server's.
    pub input_schema: Map<String, Value>,
    pub read_only: bool,
    pub destructive: bool,
    /// Whether the action reaches anything outside this machine.
    pub open_world: bool,
    /// Arguments that are valid, with made-up values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Map<String, Value>>,
    /// Whether it is another server's tool, whose arguments must have exactly the types of its schema.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_server_tool: bool,
    /// Whether it runs with a credential, and the agent gets its output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub returns_output: bool,
    /// The names of those of Airlock's options whose usual name is one of the tool's own parameters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed_options: BTreeMap<String, String>,
}

impl ActionSpec {
    /// Returns the name under which this action takes one of Airlock's options, such as `reason`.
    pub fn option_name<'a>(&'a self, option: &'a str) -> &'a str {
        self.renamed_options
            .get(option)
            .map_or(option, String::as_str)
    }
}

/// Returns the name of the MCP tool that requests an action.
pub fn tool_name(action: &str) -> String {
    action.replace('.', "_")
}

/// Whether `tool` is this action's [`tool_name`]. Every call asks this of many actions, so it allocates nothing.
pub fn is_tool_of(tool: &str, action: &str) -> bool {
    let as_in_tool = |byte| if byte == b'.' { b'_' } else { byte };
    tool.len() == action.len() && tool.bytes().eq(action.bytes().map(as_in_tool))
}

/// The built-in tools for following requests. No action may have one of these names.
pub const OBSERVING_TOOLS: [&str; 5] = [
    "get_status",
    "get_request",
    "list_requests",
    "cancel_request",
    "verify_request",
];

/// The built-in tool that asks for a batch. No action may have this name either.
pub const BATCH_TOOL: &str = "request_batch";
