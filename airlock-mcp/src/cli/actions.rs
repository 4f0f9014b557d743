//! Runs `airlock actions`, which lists what this agent may ask for or describes one action.

use std::process::ExitCode;

use airlock_proto::catalog::{ActionSpec, Catalog, is_tool_of, tool_name};
use airlock_proto::message::ErrorCode;
use airlock_proto::table::table;
use airlock_proto::text::{excerpt, safe};
use serde_json::Value;

use super::output::{Failure, Output, print, print_notice};
use super::tool_arguments::alternatives;
use crate::link::{COMMON_OPTIONS, Link, LinkError};

struct Parameter<'a> {
    name: &'a str,
    schema: &'a Value,
    is_required: bool,
}

pub async fn run(link: &Link, action: Option<String>, output: Output) -> Result<ExitCode, Failure> {
    let catalog = match link.catalog().await {
        Err(error) if error.is_outage() => {
            let cached = link.cached_catalog().ok_or(error)?;
            print_notice("the daemon is down; these are the actions that it last offered");
            cached
        }
        answer => answer?,
    };
    print(&match action {
        Some(name) => output.render(find(&catalog, &name)?, describe_action),
        None => output.render(&catalog, list_actions),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Finds an action by its name or its tool's name, as a request does.
pub fn find<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a ActionSpec, LinkError> {
    let wanted = tool_name(&name.trim().to_ascii_lowercase());
    let mut actions = catalog.actions.iter();
    actions
        .find(|spec| is_tool_of(&wanted, &spec.name))
        .ok_or_else(|| {
            LinkError::Refused(ErrorCode::NotPermitted.because(format!(
                "This agent has no action {}. `airlock actions` lists those that it has.",
                excerpt(name)
            )))
        })
}

fn list_actions(catalog: &Catalog) -> String {
    if catalog.actions.is_empty() {
        return format!(
            "The agent {} may not ask for any action. The daemon's owner can allow some in config.toml.\n",
            safe(&catalog.agent)
        );
    }
    let rows = catalog.actions.iter().map(|spec| {
        [
            spec.name.clone(),
            parameter_summary(spec),
            spec.description.clone(),
        ]
    });
    table(["ACTION", "PARAMETERS", "DESCRIPTION"], rows)
        + "\nAsk with: airlock request ACTION KEY=VALUE… --reason TEXT\n"
        + "For several steps with one approval: airlock batch FILE --reason TEXT\n"
        + "For one action's parameters and an example: airlock actions ACTION\n"
}

fn describe_action(spec: &ActionSpec) -> String {
    let mut text = format!("{}: {}\n", safe(&spec.name), safe(&spec.description));
    let parameters = parameters(spec);
    if !parameters.is_empty() {
        let root = Value::Object(spec.input_schema.clone());
        text += "\n";
        text += &table(
            ["PARAMETER", "TYPE", "IF LEFT OUT", "NOTES"],
            parameters
                .iter()
                .map(|parameter| parameter_row(parameter, &root)),
        );
    }
    if let Some(example) = &spec.example {
        let mut words = vec!["airlock request".to_owned(), spec.name.clone()];
        for Parameter { name, .. } in &parameters {
            if let Some(value) = example.get(*name) {
                words.push(format!("{name}={}", shell_word(value)));
            }
        }
        if let Some(reason) = example.get(spec.option_name("reason")) {
            words.push(format!("--reason {}", shell_word(reason)));
        }
        text += &format!("\nExample:\n  {}\n", safe(&words.join(" ")));
    }
    text
}

/// Lists an action's own parameters, with the required ones first.
fn parameters(spec: &ActionSpec) -> Vec<Parameter<'_>> {
    let required: Vec<&str> = match spec.input_schema.get("required") {
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let Some(Value::Object(properties)) = spec.input_schema.get("properties") else {
        return Vec::new();
    };
    let mut parameters: Vec<_> = properties
        .iter()
        .filter(|(name, _)| {
            !COMMON_OPTIONS
                .iter()
                .any(|option| spec.option_name(option) == *name)
        })
        .map(|(name, schema)| Parameter {
            name,
            schema,
            is_required: required.contains(&name.as_str()),
        })
        .collect();
    parameters.sort_by_key(|parameter| {
        let position = required.iter().position(|name| *name == parameter.name);
        position.unwrap_or(usize::MAX)
    });
    parameters
}

/// Names the parameters, with the optional ones in brackets.
fn parameter_summary(spec: &ActionSpec) -> String {
    let word = |parameter: &Parameter<'_>| {
        if parameter.is_required {
            parameter.name.to_owned()
        } else {
            format!("[{}]", parameter.name)
        }
    };
    let words: Vec<String> = parameters(spec).iter().map(word).collect();
    words.join(" ")
}

fn parameter_row(parameter: &Parameter<'_>, root: &Value) -> [String; 4] {
    let choices = alternatives(parameter.schema, root).into_iter();
    let types: Vec<String> = choices.filter_map(type_name).collect();
    let if_left_out = match parameter.schema.get("default") {
        Some(default) => as_text(default),
        None if parameter.is_required => "required".to_owned(),
        None => "optional".to_owned(),
    };
    let notes = parameter.schema["description"].as_str().unwrap_or_default();
    [
        parameter.name.to_owned(),
        types.join(" or "),
        if_left_out,
        notes.to_owned(),
    ]
}

fn type_name(schema: &Value) -> Option<String> {
    if let Some(values) = schema["enum"].as_array() {
        return Some(values.iter().map(as_text).collect::<Vec<_>>().join("|"));
    }
    if let Some(item) = schema.get("items").and_then(type_name) {
        return Some(format!("list of {item}"));
    }
    if let Some(fields) = schema["properties"].as_object() {
        let names: Vec<&str> = fields.keys().map(String::as_str).collect();
        return Some(format!("{{{}}}", names.join(", ")));
    }
    schema.get("type").map(as_text)
}

fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn shell_word(value: &Value) -> String {
    let text = as_text(value);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@".contains(c);
    if text.chars().all(is_plain) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
