//! Reads a `[servers.NAME]` table.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::values::command_line;
use super::{AbsolutePath, Count, Glob, Seconds, VariableName};

#[derive(Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, such as [servers.NAME] with a `command` below it"
)]
pub struct Server {
    pub command: ServerCommand,
    #[serde(default)]
    pub env: BTreeMap<VariableName, Spanned<String>>,
    #[serde(default)]
    pub env_files: BTreeMap<VariableName, AbsolutePath>,
    /// Without a list, every tool is offered.
    pub tools: Option<Vec<Glob>>,
    /// The owner's word that these tools change nothing, so that they run unasked.
    #[serde(default)]
    pub read_only: Vec<Glob>,
    /// Other names for tools whose own are too long, or collide.
    #[serde(default)]
    pub rename: BTreeMap<String, String>,
    #[serde(default = "seconds::<60>")]
    pub timeout_seconds: Seconds,
    #[serde(default = "seconds::<300>")]
    pub idle_seconds: Seconds,
    /// The most that each of its processes may allocate.
    #[serde(default = "usual_memory")]
    pub memory_mib: Count,
    #[serde(default = "yes")]
    pub sandbox: bool,
    #[serde(default)]
    pub read: Vec<Spanned<AbsolutePath>>,
    #[serde(default)]
    pub write: Vec<Spanned<AbsolutePath>>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct ServerCommand {
    pub executable: AbsolutePath,
    pub argv: Vec<String>,
}

impl TryFrom<toml::Value> for ServerCommand {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let advice = r#"write the program and its arguments as a list, such as ["/usr/local/bin/server", "--flag"]"#;
        let (executable, argv) = command_line(written, advice)?;
        Ok(Self { executable, argv })
    }
}

fn seconds<const SECONDS: u32>() -> Seconds {
    Seconds(SECONDS)
}

fn usual_memory() -> Count {
    Count(4096)
}

fn yes() -> bool {
    true
}
