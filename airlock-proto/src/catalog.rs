//! The actions that one agent holds, as the daemon's registry describes them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Also the content of `catalog.json`, which lets tools be listed while the daemon is down.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub agent: String,
    pub actions: Vec<ActionSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionSpec {
    /// Such as `github.add_collaborator`.
    pub name: String,
    pub version: u32,
    pub description: String,
    /// A flat JSON Schema object, with `reason` and the other options that every action takes.
    pub input_schema: Map<String, Value>,
    pub read_only: bool,
    pub destructive: bool,
    /// Whether it reaches beyond this machine.
    pub open_world: bool,
}

/// The MCP tool that asks for an action.
pub fn tool_name(action: &str) -> String {
    action.replace('.', "_")
}

/// The tools that observe requests. No action may take one of these names.
pub const OBSERVING_TOOLS: [&str; 5] = [
    "get_status",
    "get_request",
    "list_requests",
    "cancel_request",
    "verify_request",
];
