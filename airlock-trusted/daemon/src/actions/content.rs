//! Picks out what a request would post or write, which a review shows before the command.

use airlock_proto::reviewer::Field;
use serde_json::{Map, Value};

use super::action::Behaviour;
use super::{Action, ParamKind};
use crate::model::{Arguments, CommandSpec};

/// The fields of GitHub's API that people read. A review shows them first, in this order.
const PROSE_FIELDS: [&str; 7] = [
    "title",
    "name",
    "commit_title",
    "body",
    "description",
    "commit_message",
    "comments",
];

impl Action {
    /// A request that ended without a run has no command, so its content comes from its arguments.
    pub fn content(&self, arguments: &Arguments, command: Option<&CommandSpec>) -> Vec<Field> {
        match (&self.behaviour, command) {
            (Behaviour::GitHub(_), Some(command)) => body_fields(command),
            (Behaviour::GitHub(_) | Behaviour::Own(_), _) => self.texts(arguments, true),
            (Behaviour::Local(_), _) => {
                // A single line reads best where it stands, in the command or among the arguments.
                let mut texts = self.texts(arguments, false);
                texts.retain(|field| field.value.as_str().is_some_and(|text| text.contains('\n')));
                texts
            }
            (Behaviour::Tool(_), _) => argument_fields(arguments),
            (Behaviour::Push | Behaviour::Upload, _) => Vec::new(),
        }
    }

    fn texts(&self, arguments: &Arguments, is_prose: bool) -> Vec<Field> {
        let params = self.params.iter();
        params
            .filter(|param| matches!(param.kind, ParamKind::Text | ParamKind::Content))
            .filter_map(|param| {
                Some(Field {
                    name: param.name.clone(),
                    value: arguments.get(&param.name)?.clone(),
                    is_prose,
                })
            })
            .collect()
    }
}

/// The fields are read from the body itself, so that they can't differ from what is sent.
fn body_fields(command: &CommandSpec) -> Vec<Field> {
    let body = command.stdin.as_deref().unwrap_or_default();
    let body: Map<String, Value> = serde_json::from_str(body).unwrap_or_default();
    let place = |name: &str| PROSE_FIELDS.iter().position(|prose| *prose == name);
    let mut fields: Vec<Field> = body
        .into_iter()
        .map(|(name, value)| Field {
            is_prose: place(&name).is_some(),
            name,
            value,
        })
        .collect();
    fields.sort_by_key(|field| place(&field.name).unwrap_or(PROSE_FIELDS.len()));
    fields
}

/// Every argument of a server's tool. Nothing says which of them are prose, so those with long text are taken for
/// that, and come last.
pub fn argument_fields(arguments: &Arguments) -> Vec<Field> {
    let field = |(name, value): (&String, &Value)| Field {
        name: name.clone(),
        value: value.clone(),
        is_prose: has_long_text(value),
    };
    let mut fields: Vec<Field> = arguments.iter().map(field).collect();
    fields.sort_by_key(|field| field.is_prose);
    fields
}

fn has_long_text(value: &Value) -> bool {
    match value {
        Value::String(text) => text.split_whitespace().nth(2).is_some(),
        Value::Array(items) => items.iter().any(has_long_text),
        Value::Object(fields) => fields.values().any(has_long_text),
        _ => false,
    }
}
