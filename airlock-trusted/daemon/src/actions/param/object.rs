//! Reads a value that has named fields, each of which is read like a parameter.

use airlock_proto::frame;
use airlock_proto::text::excerpt;
use serde_json::{Map, Value};

use super::Param;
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

/// The JSON Schema of an object that has these fields.
pub fn object_schema<'a>(fields: impl IntoIterator<Item = &'a Param>) -> Map<String, Value> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for field in fields {
        properties.insert(field.name.clone(), field.schema());
        if !field.is_optional() {
            required.push(field.name.as_str());
        }
    }
    Map::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
        ("required".to_owned(), required.into()),
    ])
}
