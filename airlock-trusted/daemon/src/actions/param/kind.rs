//! Defines the kinds of parameter, and how each kind normalises a value.

use std::ops::RangeInclusive;

use airlock_proto::digest::Digest;
use airlock_proto::lenient;
use airlock_proto::limits::{CONTENT_BYTES, LIST_ITEMS, TEXT_CHARS};
use airlock_proto::text::excerpt;
use serde_json::{Value, json};

use super::{NamePattern, Param, object};
use crate::actions::github::NameKind;
use crate::actions::local::commands::read_argv;
use crate::actions::local::desktop::normal_url;
use crate::actions::local::normal_path;
use crate::config::Host;

pub enum ParamKind {
    GitHub(NameKind),
    Choice(Vec<String>),
    Integer(RangeInclusive<i64>),
    Boolean,
    /// Exact text that is not blank.
    Text,
    /// Like `Text`, but of at most this many bytes.
    Remark(usize),
    /// A name that matches as a whole.
    Pattern(NamePattern),
    /// A path in the agent's workspace.
    Path,
    /// Exact text that may be empty, or the base64 of a file's content.
    Content,
    Digest,
    /// A program and its arguments.
    Argv,
    /// A URL with the scheme http or https.
    Url,
    /// An application's name, in any letter case.
    AppName,
    /// An object with these fields and no others.
    Object(Vec<Param>),
    /// An empty list counts as left out.
    List(Box<ParamKind>),
    /// A list that replaces another, so that an empty one means "none".
    Replacement(Box<ParamKind>),
}

impl From<NameKind> for ParamKind {
    fn from(kind: NameKind) -> Self {
        Self::GitHub(kind)
    }
}

impl ParamKind {
    pub fn choice(values: &[&str]) -> Self {
        Self::Choice(values.iter().map(|&value| value.to_owned()).collect())
    }

    pub fn list(item: impl Into<Self>) -> Self {
        Self::List(Box::new(item.into()))
    }

    /// The kind of a list's items, or of the value itself.
    pub fn item(&self) -> &Self {
        match self {
            Self::List(item) | Self::Replacement(item) => item,
            Self::Argv => &Self::Text,
            other => other,
        }
    }

    pub fn ignores_case(&self) -> bool {
        match self.item() {
            Self::GitHub(kind) => kind.ignores_case(),
            other => matches!(other, Self::Choice(_) | Self::Boolean | Self::AppName),
        }
    }

    pub fn fold(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if self.ignores_case() => text.to_lowercase().into(),
            Value::Array(items) => items.iter().map(|item| self.fold(item)).collect(),
            other => other.clone(),
        }
    }

    /// An error completes a sentence that starts with the parameter's name.
    pub fn read(&self, value: &Value, host: &Host) -> Result<Value, String> {
        Ok(match self {
            Self::GitHub(kind) => kind.read(value, host)?,
            Self::Choice(values) => choice(value, values)?.into(),
            Self::Object(fields) => object::read(fields, value, host)?,
            Self::Integer(range) => lenient::integer(value, range)?.into(),
            Self::Boolean => lenient::boolean(value)?.into(),
            Self::Text => text(value)?.into(),
            Self::Remark(limit) => match lenient::text(value)? {
                text if text.len() > *limit => {
                    return Err(format!("is over the limit of {limit} bytes"));
                }
                _ => text(value)?.into(),
            },
            Self::Pattern(pattern) => match text(value)?.trim() {
                name if pattern.matches(name) => name.into(),
                name => {
                    return Err(format!(
                        "must match {}, which {} does not",
                        pattern.written(),
                        excerpt(name)
                    ));
                }
            },
            Self::Path => normal_path(&lenient::text(value)?)?.into(),
            Self::Content => match lenient::text(value)? {
                // This leaves room for base64 with line breaks. The action checks the decoded size.
                text if text.len() > CONTENT_BYTES * 3 / 2 => {
                    return Err("is over the limit of 1 MiB".to_owned());
                }
                text => text.into(),
            },
            Self::Argv => read_argv(value)?,
            Self::Url => normal_url(&lenient::text(value)?)?.into(),
            Self::AppName => text(value)?.trim().to_lowercase().into(),
            Self::Digest => {
                json!(
                    lenient::text(value)?
                        .parse::<Digest>()
                        .map_err(|error| format!("is wrong: {error}"))?
                )
            }
            Self::List(item) | Self::Replacement(item) => {
                let read = |(value, n)| {
                    item.read(value, host)
                        .map_err(|problem| format!("item {n} {problem}"))
                };
                let list = items(value, item)?
                    .iter()
                    .zip(1..)
                    .map(read)
                    .collect::<Result<Value, String>>()?;
                if count_characters(&list) > TEXT_CHARS {
                    return Err(format!(
                        "is over the limit of {TEXT_CHARS} characters in all"
                    ));
                }
                list
            }
        })
    }

    /// What may be stored of a local action's argument.
    pub(in crate::actions) fn preview(&self, value: &Value) -> Value {
        let bytes = |value: &Value| value.as_str().map_or(0, str::len);
        match (self, value) {
            (
                Self::Path | Self::Choice(_) | Self::Integer(_) | Self::Boolean | Self::AppName,
                _,
            ) => value.clone(),
            (_, Value::Array(items)) => {
                json!({"items": items.len(), "bytes": items.iter().map(bytes).sum::<usize>()})
            }
            _ => json!({"bytes": bytes(value)}),
        }
    }

    pub(super) fn schema(&self) -> Value {
        match self {
            Self::GitHub(NameKind::Number) => json!({"type": "integer"}),
            Self::GitHub(_)
            | Self::Text
            | Self::Remark(_)
            | Self::Pattern(_)
            | Self::Path
            | Self::Content
            | Self::Url
            | Self::AppName
            | Self::Digest => json!({"type": "string"}),
            Self::Choice(values) => json!({"type": "string", "enum": values}),
            Self::Integer(range) => {
                json!({"type": "integer", "minimum": range.start(), "maximum": range.end()})
            }
            Self::Boolean => json!({"type": "boolean"}),
            Self::Object(fields) => object::object_schema(fields).into(),
            Self::List(_) | Self::Replacement(_) | Self::Argv => {
                json!({"type": "array", "items": self.item().schema()})
            }
        }
    }
}

pub(in crate::actions) fn text(value: &Value) -> Result<String, String> {
    match lenient::text(value)? {
        text if text.chars().nth(TEXT_CHARS).is_some() => {
            Err(format!("is over the limit of {TEXT_CHARS} characters"))
        }
        text if text.trim().is_empty() => Err("is blank".to_owned()),
        text => Ok(text),
    }
}

/// `gh` writes `not planned` and `request-changes` where the API has an underscore.
fn choice<'a>(value: &Value, choices: &'a [String]) -> Result<&'a str, String> {
    lenient::choice(value, choices).or_else(|problem| {
        let underscored = lenient::text(value)?.trim().replace([' ', '-'], "_");
        lenient::choice(&underscored.into(), choices).map_err(|_| problem)
    })
}

/// An object on its own is one item. So is text, unless a comma or a bracket suggests that several were meant.
fn items(value: &Value, kind: &ParamKind) -> Result<Vec<Value>, String> {
    let takes_objects = matches!(kind, ParamKind::Object(_));
    let is_one_item = match value {
        Value::Object(_) => takes_objects,
        Value::String(text) if text.trim_start().starts_with('[') => false,
        Value::String(text) => takes_objects || !text.contains(','),
        _ => false,
    };
    let items = if is_one_item {
        vec![value.clone()]
    } else {
        lenient::list(value)?
    };
    if items.len() > LIST_ITEMS {
        return Err(format!("is over the limit of {LIST_ITEMS} items"));
    }
    Ok(items)
}

fn count_characters(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        Value::Array(items) => items.iter().map(count_characters).sum(),
        Value::Object(fields) => fields.values().map(count_characters).sum(),
        _ => 0,
    }
}
