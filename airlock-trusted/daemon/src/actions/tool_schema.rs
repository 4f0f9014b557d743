//! Adds Airlock's options to the schema of a server's tool, and changes nothing else in it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Param, validate};

const PREFIX: &str = "airlock_";

/// The name under which a tool takes one of Airlock's options. The tool's own parameters keep their names.
pub fn option_name(schema: &Value, option: &str) -> String {
    let properties = &schema["properties"];
    let mut name = option.to_owned();
    while properties.get(&name).is_some() {
        name.insert_str(0, PREFIX);
    }
    name
}

pub fn renamed_options(schema: &Value) -> BTreeMap<String, String> {
    let options = validate::options().iter();
    options
        .map(|option| (option.name.clone(), option_name(schema, &option.name)))
        .filter(|(usual, name)| usual != name)
        .collect()
}

pub fn with_options(schema: Value, options: &[Param]) -> Map<String, Value> {
    let names: Vec<String> = options
        .iter()
        .map(|option| option_name(&schema, &option.name))
        .collect();
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    let mut whole = into_object(schema);
    let mut properties = whole
        .remove("properties")
        .map(into_object)
        .unwrap_or_default();
    for (option, name) in options.iter().zip(names) {
        if !option.is_optional() {
            required.push(json!(name));
        }
        properties.insert(name, option.schema());
    }
    // Some clients refuse the whole list of tools if one lacks this.
    whole.insert("type".to_owned(), json!("object"));
    whole.insert("properties".to_owned(), properties.into());
    if !required.is_empty() {
        whole.insert("required".to_owned(), required.into());
    }
    whole
}

fn into_object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
