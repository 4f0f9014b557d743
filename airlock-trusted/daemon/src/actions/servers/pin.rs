//! Reads, writes and compares pins. A pin holds a server's tools as they were when the owner trusted them.

use std::collections::BTreeMap;
use std::{fs, io};

use airlock_proto::digest::Digest;
use airlock_proto::limits::MIB;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::schema::Schema;
use crate::config::ConfigError;
use crate::home::{self, Home, HomeError, Others};

/// All that a model or the owner is told about a tool, besides its name.
const PINNED_FIELDS: [&str; 5] = [
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub tools: Vec<Tool>,
    /// The tools that can't be used, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, String>,
}

pub enum Difference<'a> {
    New(&'a Tool),
    Gone(&'a Tool),
    Changed { old: &'a Tool, new: &'a Tool },
}

impl Tool {
    /// Reads an item of a server's list. One without a name can't be called, and gives `None`.
    pub fn from_listed(listed: Value) -> Option<Self> {
        let mut tool: Self = serde_json::from_value(listed).ok()?;
        tool.fields
            .retain(|name, value| PINNED_FIELDS.contains(&name.as_str()) && !value.is_null());
        (!tool.name.is_empty()).then_some(tool)
    }

    pub fn description(&self) -> &str {
        self.fields
            .get("description")
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    /// The server's own claim, which decides nothing.
    pub fn hints_read_only(&self) -> bool {
        self.fields
            .get("annotations")
            .is_some_and(|hints| hints["readOnlyHint"] == true)
    }

    /// This is taken over compact JSON with sorted keys. Every start digests every tool, and the canonical form takes
    /// several times as long to write.
    pub fn digest(&self) -> Digest {
        let name = Value::from(self.name.as_str());
        let mut fields: BTreeMap<&str, &Value> = self
            .fields
            .iter()
            .map(|(key, value)| (key.as_str(), value))
            .collect();
        fields.insert("name", &name);
        serde_json::to_vec(&fields)
            .map_or_else(|_| Digest::of_json(self), |json| Digest::of_bytes(&json))
    }

    pub(super) fn input_schema(&self) -> &Value {
        self.fields.get("inputSchema").unwrap_or(&Value::Null)
    }
}

impl Difference<'_> {
    pub fn name(&self) -> &str {
        match self {
            Self::New(tool) | Self::Gone(tool) | Self::Changed { new: tool, .. } => &tool.name,
        }
    }
}

impl Pin {
    /// Sets aside each tool that can't be used, so that it doesn't spoil the others.
    pub(super) fn of(mut listed: Vec<Tool>) -> Result<Self, String> {
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        let mut pin = Self::default();
        for same_name in listed.chunk_by(|a, b| a.name == b.name) {
            let tool = &same_name[0];
            let checked = match same_name {
                [_] => Schema::compile(tool.input_schema()).map(drop),
                _ => Err("the server lists it more than once".to_owned()),
            };
            match checked {
                Ok(()) => pin.tools.push(tool.clone()),
                Err(reason) => _ = pin.left_out.insert(tool.name.clone(), reason),
            }
        }
        if pin.to_text().len() > MIB {
            return Err(
                "the server's tools are too large to pin. Choose some with `tools`".to_owned(),
            );
        }
        Ok(pin)
    }

    /// Gives `None` for a server that has not been trusted.
    pub fn read(home: &Home, server: &str) -> Result<Option<Self>, ConfigError> {
        let path = home.pin(server);
        if !path.try_exists().map_err(home::at(&path))? {
            return Ok(None);
        }
        home::open_trusted(&home.pins(), Others::MayRead)?;
        let text = home::read_trusted(&path, Others::MayRead)?;
        serde_json::from_str(&text).map(Some).map_err(|error| ConfigError::Invalid {
            path,
            line: error.line(),
            cause: format!("this pin is damaged. Remove the file, and run `airlock-trusted server trust {server}`"),
        })
    }

    pub fn write(&self, home: &Home, server: &str) -> Result<(), HomeError> {
        home::create_dir(&home.pins(), 0o700)?;
        home::write_file(&home.pin(server), self.to_text().as_bytes(), 0o600)
    }

    pub fn remove(home: &Home, server: &str) -> Result<(), HomeError> {
        let path = home.pin(server);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(home::at(&path)),
        }
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// Lists what `newer` adds to this pin, changes or drops.
    pub fn differences<'a>(&'a self, newer: &'a Self) -> Vec<Difference<'a>> {
        let present = newer
            .tools
            .iter()
            .filter_map(|new| match self.tool(&new.name) {
                None => Some(Difference::New(new)),
                Some(old) if old.digest() != new.digest() => Some(Difference::Changed { old, new }),
                Some(_) => None,
            });
        let gone = self
            .tools
            .iter()
            .filter(|old| newer.tool(&old.name).is_none());
        present.chain(gone.map(Difference::Gone)).collect()
    }

    fn to_text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}
