//! Describes a tool's top-level arguments for rules, and reads the values that an agent sent for them.

use std::collections::BTreeSet;

use airlock_proto::limits::CONTENT_BYTES;
use serde_json::{Value, json};

use super::schema::depth;
use crate::actions::{IfAbsent, Param, ParamKind};
use crate::model::Arguments;

/// This leaves room for what arguments are wrapped in on their way to a reviewer.
const MAX_DEPTH: usize = 16;
const MAX_VALUES: usize = 10_000;
/// A digest can't tell apart the whole numbers beyond this one.
const LARGEST: i64 = (1 << 53) - 1;

/// A parameter's kind only tells rules how to match it. The schema decides which values are valid.
pub fn params(schema: &Value) -> Vec<Param> {
    let param = |(name, property): (&String, &Value)| Param {
        if_absent: match &property["default"] {
            _ if is_required(name, schema) => IfAbsent::Refuse,
            Value::Null => IfAbsent::Nothing,
            default => IfAbsent::Implied(default.clone()),
        },
        ..Param::required(name, kind(property, schema), "")
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(param)
        .collect()
}

fn is_required(name: &str, schema: &Value) -> bool {
    let required = schema["required"].as_array();
    required.is_some_and(|names| names.iter().any(|listed| listed == name))
}

fn kind(property: &Value, root: &Value) -> ParamKind {
    let property = without_wrapping(property, root);
    match declared_type(property) {
        Some("array") => ParamKind::Replacement(Box::new(scalar_kind(without_wrapping(
            &property["items"],
            root,
        )))),
        _ => scalar_kind(property),
    }
}

fn scalar_kind(property: &Value) -> ParamKind {
    let choices: Vec<String> = serde_json::from_value(property["enum"].clone()).unwrap_or_default();
    // Rules ignore a choice's letter case, so no two may differ in that alone.
    let distinct: BTreeSet<String> = choices.iter().map(|choice| choice.to_lowercase()).collect();
    match declared_type(property) {
        Some("boolean") => ParamKind::Boolean,
        Some("integer") => ParamKind::Integer(-LARGEST..=LARGEST),
        _ if !choices.is_empty() && distinct.len() == choices.len() => ParamKind::Choice(choices),
        _ => ParamKind::Text,
    }
}

/// Looks through the two ways in which generators wrap a plain type: a choice between it and null, and a reference.
fn without_wrapping<'a>(property: &'a Value, root: &'a Value) -> &'a Value {
    let property = match property["anyOf"].as_array().map(Vec::as_slice) {
        Some([only, null] | [null, only]) if null["type"] == "null" => only,
        _ => property,
    };
    without_reference(property, root)
}

fn without_reference<'a>(property: &'a Value, root: &'a Value) -> &'a Value {
    let pointer = property["$ref"]
        .as_str()
        .and_then(|reference| reference.strip_prefix('#'));
    pointer
        .and_then(|pointer| root.pointer(pointer))
        .unwrap_or(property)
}

fn declared_type(property: &Value) -> Option<&str> {
    match property["type"].as_array().map(Vec::as_slice) {
        Some([only, null] | [null, only]) if null == "null" => only.as_str(),
        _ => property["type"].as_str(),
    }
}

/// Takes the arguments that the schema names. Rules judge exactly the values that come out, and the server gets them.
pub fn read(schema: &Value, sent: &Arguments) -> Result<Arguments, String> {
    let mut arguments = Arguments::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let Some(sent) = sent.get(name) else { continue };
        let mut value = match (
            declared_type(without_wrapping(property, schema)),
            sent.as_str(),
        ) {
            // The command line sends every value as text, and so do some models.
            (Some(wanted), Some(text)) if wanted != "string" => {
                serde_json::from_str(text).unwrap_or_else(|_| sent.clone())
            }
            _ => sent.clone(),
        };
        if stands_for_nothing(&value, property, schema) && !is_required(name, schema) {
            continue;
        }
        if depth(&value) > MAX_DEPTH {
            return Err(format!(
                "`{name}` is nested deeper than the limit of {MAX_DEPTH}"
            ));
        }
        normalise_numbers(&mut value, property, schema)
            .map_err(|problem| format!("`{name}` {problem}"))?;
        arguments.insert(name.clone(), value);
    }
    let text = json!(arguments).to_string();
    if text.len() > CONTENT_BYTES {
        return Err("the arguments are over the limit of 1 MiB".to_owned());
    }
    airlock_proto::frame::check_shape_within(text.as_bytes(), MAX_DEPTH + 2, MAX_VALUES)
        .map_err(|_| format!("the arguments hold more than the limit of {MAX_VALUES} values"))?;
    Ok(arguments)
}

/// Models send `null` or `""` for an option that they don't use. Where the schema takes that value, it may mean
/// something to the server, and so it stays.
fn stands_for_nothing(value: &Value, property: &Value, root: &Value) -> bool {
    let type_name = match value {
        Value::Null => "null",
        Value::String(text) if text.is_empty() => "string",
        _ => return false,
    };
    let refuses = |schema: &Value| {
        let schema = without_reference(schema, root);
        let has_other_type = match &schema["type"] {
            Value::Null => false,
            Value::Array(names) => names.iter().all(|name| name != type_name),
            only => only != type_name,
        };
        let choices = schema["enum"].as_array();
        has_other_type || choices.is_some_and(|choices| !choices.contains(value))
    };
    let all_refuse = |union: &str| {
        let choices = without_reference(property, root)[union].as_array();
        choices.is_some_and(|choices| choices.iter().all(refuses))
    };
    refuses(property) || ["anyOf", "oneOf", "allOf"].into_iter().any(all_refuse)
}

/// Writes 5.0 as 5, so that a rule on the one can't be passed with the other.
fn normalise_numbers(value: &mut Value, property: &Value, root: &Value) -> Result<(), String> {
    let property = without_wrapping(property, root);
    match value {
        Value::Array(items) => {
            for item in items {
                normalise_numbers(item, &property["items"], root)?;
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                normalise_numbers(field, &property["properties"][name], root)?;
            }
        }
        Value::Number(number) => {
            let float = number.as_f64().unwrap_or_default();
            // The parser rounds a whole number of over 64 bits to a float, so only the schema tells what it was.
            let is_meant_exactly = !number.is_f64() || declared_type(property) == Some("integer");
            if float.abs() > LARGEST as f64 && is_meant_exactly {
                return Err(format!(
                    "holds a whole number beyond {LARGEST}, which JSON can't carry exactly"
                ));
            }
            if float.abs() <= LARGEST as f64 && float.fract() == 0.0 {
                *value = (float as i64).into();
            }
        }
        _ => {}
    }
    Ok(())
}
