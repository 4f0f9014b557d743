//! Gives `KEY=VALUE` pairs the types that a server's tool asks for, lists and unions included.

use airlock_proto::catalog::ActionSpec;
use serde_json::{Map, Value};

/// How many references and unions are followed from one parameter. A schema may refer to itself.
const MAX_ALTERNATIVES: usize = 64;

/// Each value is text, or a list of texts if its key was repeated.
pub fn typed(spec: &ActionSpec, written: Map<String, Value>) -> Map<String, Value> {
    let root = Value::Object(spec.input_schema.clone());
    let convert = |(name, value): (String, Value)| {
        let value = typed_value(value, &root["properties"][&name], &root);
        (name, value)
    };
    written.into_iter().map(convert).collect()
}

fn typed_value(written: Value, schema: &Value, root: &Value) -> Value {
    let choices = alternatives(schema, root);
    let list = choices.iter().find(|choice| has_type(choice, "array"));
    let item_schema = list.map_or(&Value::Null, |list| &list["items"]);
    let item = |written: Value| {
        if takes_text(&alternatives(item_schema, root), &written) {
            written
        } else {
            parsed(written)
        }
    };
    match written {
        Value::Array(items) => items.into_iter().map(item).collect(),
        text if takes_text(&choices, &text) => text,
        text => match parsed(text.clone()) {
            Value::Array(items) => items.into(),
            _ if list.is_some() => vec![item(text)].into(),
            value => value,
        },
    }
}

/// What is not JSON stays text, and the daemon says whether that will do.
fn parsed(written: Value) -> Value {
    let json = written.as_str().map(serde_json::from_str::<Value>);
    json.and_then(Result::ok).unwrap_or(written)
}

fn takes_text(choices: &[&Value], text: &Value) -> bool {
    choices.iter().any(|choice| {
        let values = choice["enum"].as_array();
        has_type(choice, "string") || values.is_some_and(|values| values.contains(text))
    })
}

fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|listed| listed == name),
        only => only == name,
    }
}

/// The schema itself, and those that it refers to or is a union of.
pub fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let mut found = vec![schema];
    for index in 0..MAX_ALTERNATIVES {
        let Some(&schema) = found.get(index) else {
            break;
        };
        let reference = schema["$ref"].as_str();
        found.extend(reference.and_then(|target| root.pointer(target.strip_prefix('#')?)));
        for union in ["anyOf", "oneOf", "allOf"] {
            found.extend(schema[union].as_array().into_iter().flatten());
        }
    }
    found
}
