//! The kinds of parameter, and how each reads a value into its one normal form.

use std::ops::RangeInclusive;

use airlock_proto::lenient;
use serde_json::{Map, Value, json};

use super::github::names;
use crate::config::Host;

/// Values in their normal form, with defaults filled in.
pub type Arguments = Map<String, Value>;

pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// For the model. Empty where the name says it all.
    pub description: String,
    pub required: bool,
    /// What the provider assumes when it is left out. It is not sent, but counts as if it were.
    pub implied: Option<Value>,
}

pub enum ParamKind {
    Repo,
    Login,
    Choice(Vec<String>),
    Integer(RangeInclusive<i64>),
    /// Exact text of at most this many bytes.
    Remark(usize),
}

impl Param {
    pub fn required(name: &str, kind: ParamKind, description: &str) -> Self {
        Self { name: name.to_owned(), kind, description: description.to_owned(), required: true, implied: None }
    }

    pub fn optional(name: &str, kind: ParamKind, description: &str) -> Self {
        Self { required: false, ..Self::required(name, kind, description) }
    }

    /// The normal form of what was sent, if the parameter is used. An error names the parameter.
    pub fn read(&self, sent: Option<&Value>, host: &Host) -> Result<Option<Value>, String> {
        match sent.filter(|value| !lenient::is_unused(value)) {
            Some(value) => {
                self.kind.read(value, host).map(Some).map_err(|problem| format!("`{}` {problem}", self.name))
            }
            None if self.required => Err(format!("`{}` is required", self.name)),
            None => Ok(None),
        }
    }

    /// Only what every harness understands: no unions, references or formats.
    pub fn schema(&self) -> Value {
        let mut schema = self.kind.schema();
        if !self.description.is_empty() {
            schema["description"] = self.description.as_str().into();
        }
        schema
    }
}

impl ParamKind {
    pub fn choice(values: &[&str]) -> Self {
        Self::Choice(values.iter().map(|&value| value.to_owned()).collect())
    }

    fn read(&self, value: &Value, host: &Host) -> Result<Value, String> {
        Ok(match self {
            Self::Repo => names::repo(&lenient::text(value)?, host)?.to_lowercase().into(),
            Self::Login => names::login(&lenient::text(value)?, host)?.into(),
            Self::Choice(values) => lenient::choice(value, values)?.into(),
            Self::Integer(range) => lenient::integer(value, range)?.into(),
            Self::Remark(limit) => match lenient::text(value)? {
                text if text.len() > *limit => return Err(format!("is over the limit of {limit} bytes")),
                text if text.trim().is_empty() => return Err("is blank".to_owned()),
                text => text.into(),
            },
        })
    }

    fn schema(&self) -> Value {
        match self {
            Self::Repo | Self::Login | Self::Remark(_) => json!({"type": "string"}),
            Self::Choice(values) => json!({"type": "string", "enum": values}),
            Self::Integer(range) => json!({"type": "integer", "minimum": range.start(), "maximum": range.end()}),
        }
    }
}
