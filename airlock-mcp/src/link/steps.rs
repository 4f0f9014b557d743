//! Reads the steps of a batch as a model or a person wrote them.
//!
//! Only their form is checked here. The daemon knows the actions and their parameters.

use airlock_proto::batch::Step;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::text::excerpt;
use airlock_proto::{frame, lenient};
use serde_json::{Map, Value};

const EXAMPLE: &str = r#"{"action": "github.add_labels", "arguments": {"repo": "acme/app", "number": 41, "labels": ["bug"]}}"#;

/// A harness puts one of these before each tool's name, and that is the name that a model sees.
const HARNESS_PREFIXES: [&str; 2] = ["mcp__airlock__", "mcp_airlock_"];

pub fn read_steps(sent: &Value) -> Result<Vec<Step>, Refusal> {
    let refuse = |problem: String| {
        ErrorCode::InvalidArguments.because(format!(
            "No request was made: {problem}. Each step looks like this: {EXAMPLE}"
        ))
    };
    let items =
        lenient::list(sent).map_err(|_| refuse("`steps` must be a JSON list".to_owned()))?;
    let mut steps = Vec::new();
    for (number, item) in (1..).zip(items) {
        steps.push(read_step(item).map_err(|problem| refuse(format!("step {number} {problem}")))?);
    }
    Ok(steps)
}

/// An error completes a sentence that starts with the step's number.
fn read_step(sent: Value) -> Result<Step, String> {
    let mut action = None;
    let mut arguments = None;
    for (name, value) in object(sent).ok_or("is not an object")? {
        let field = match lenient::snake_case(&name).as_str() {
            _ if lenient::is_unused(&value) => continue,
            "action" | "tool" => &mut action,
            "arguments" | "args" | "parameters" => &mut arguments,
            _ => {
                return Err(format!(
                    "has {}, but takes only `action` and `arguments`, which holds the action's parameters",
                    excerpt(&name)
                ));
            }
        };
        if field.replace(value).is_some() {
            return Err(format!("has {} twice, under two names", excerpt(&name)));
        }
    }
    let action = lenient::text(&action.ok_or("has no `action`")?)
        .map_err(|problem| format!("has an `action` that {problem}"))?;
    let arguments = match arguments {
        Some(arguments) => object(arguments).ok_or("has `arguments` that are not an object")?,
        None => Map::new(),
    };
    Ok(Step {
        action: without_prefix(action.trim()).to_owned(),
        arguments,
        source: None,
    })
}

/// Some models send an object as text that holds its JSON.
fn object(value: Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(object) => Some(object),
        Value::String(text) => frame::decode(text.as_bytes()).ok(),
        _ => None,
    }
}

fn without_prefix(action: &str) -> &str {
    HARNESS_PREFIXES
        .iter()
        .find_map(|prefix| action.strip_prefix(prefix))
        .unwrap_or(action)
}
