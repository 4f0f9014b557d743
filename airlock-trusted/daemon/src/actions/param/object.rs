//! Reads a value that has named fields, each of which is read like a parameter.

use airlock_proto::frame;
use airlock_proto::text::excerpt;
use serde_json::{Map, Value, json};

use super::{IfAbsent, Param};
use crate::config::Host;

/// Reads an object, or text that contains one as JSON. An error completes a sentence about the value.
pub(super) fn read(fields: &[Param], value: &Value, host: &Host) -> Result<Value, String> {
    let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
    let from_text = || frame::decode(value.as_str()?.as_bytes()).ok();
    let Some(sent) = value.as_object().cloned().or_else(from_text) else {
        return Err(format!("must be an object with {}", names.join(", ")));
    };
    if let Some(unknown) = sent.keys().find(|name| !names.contains(&name.as_str())) {
        return Err(format!(
            "has no field {} (it takes {})",
            excerpt(unknown),
            names.join(", ")
        ));
    }
    let mut object = Map::new();
    for field in fields {
        let read = field.read(sent.get(&field.name), host);
        if let Some(value) = read.map_err(|problem| format!("is wrong: {problem}"))? {
            object.insert(field.name.clone(), value);
        }
    }
    Ok(object.into())
}

pub(super) fn schema(fields: &[Param]) -> Value {
    let properties: Map<String, Value> = fields
        .iter()
        .map(|field| (field.name.clone(), field.schema()))
        .collect();
    let required: Vec<&str> = fields
        .iter()
        .filter(|field| field.if_absent == IfAbsent::Refuse)
        .map(|field| field.name.as_str())
        .collect();
    json!({"type": "object", "properties": properties, "required": required})
}
