//! Reads, writes and compares pins. A pin holds a server's tools as they were when the owner trusted them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fs, io};

use airlock_proto::digest::Digest;
use airlock_proto::limits::MIB;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::schema::Schema;
use crate::config::ConfigError;
use crate::home::{self, Home, HomeError, Others};

/// All that a model or the owner is told about a tool.
const PINNED_FIELDS: [&str; 6] = [
    "name",
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
];

/// One tool, as its server describes it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Tool {
    pub name: String,
    digest: Digest,
    hints_read_only: bool,
    description: Arc<str>,
    /// The whole tool as compact JSON with sorted keys. As a tree it would take many times the memory.
    json: Arc<str>,
}

impl TryFrom<Map<String, Value>> for Tool {
    type Error = &'static str;

    fn try_from(fields: Map<String, Value>) -> Result<Self, Self::Error> {
        let whole = Value::Object(fields);
        let json = serde_json::to_string(&whole).map_err(|_| "a tool can't be written as JSON")?;
        let name = whole["name"].as_str().filter(|name| !name.is_empty());
        Ok(Self {
            name: name.ok_or("a tool has no name")?.to_owned(),
            digest: Digest::of_bytes(json.as_bytes()),
            hints_read_only: whole["annotations"]["readOnlyHint"] == true,
            description: whole["description"].as_str().unwrap_or_default().into(),
            json: json.into(),
        })
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut whole = self.fields();
        whole.insert("name".to_owned(), self.name.as_str().into());
        whole.serialize(serializer)
    }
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
        let Value::Object(mut fields) = listed else {
            return None;
        };
        fields.retain(|name, value| PINNED_FIELDS.contains(&name.as_str()) && !value.is_null());
        Self::try_from(fields).ok()
    }

    /// All that is pinned besides the name.
    pub fn fields(&self) -> Map<String, Value> {
        let mut fields: Map<String, Value> = serde_json::from_str(&self.json).unwrap_or_default();
        fields.remove("name");
        fields
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    /// The server's own claim, which decides nothing.
    pub fn hints_read_only(&self) -> bool {
        self.hints_read_only
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(in crate::actions) fn json(&self) -> &str {
        &self.json
    }

    pub(in crate::actions) fn parse_input_schema(&self) -> Value {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Wanted {
            input_schema: Value,
        }
        serde_json::from_str(&self.json).map_or(Value::Null, |tool: Wanted| tool.input_schema)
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
                [_] => Schema::compile(&tool.parse_input_schema()).map(drop),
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
        let mut buffer = Vec::new();
        let file = home::open_trusted(&path, Others::MayRead)?;
        let text = home::read_text_into(&mut buffer, file, &path)?;
        serde_json::from_str(text).map(Some).map_err(|error| ConfigError::Invalid {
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
