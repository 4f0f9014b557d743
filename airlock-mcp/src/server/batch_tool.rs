//! Describes the tool `request_batch`, and reads its arguments.

use airlock_proto::batch::Step;
use airlock_proto::catalog::{ActionSpec, BATCH_TOOL, Catalog};
use airlock_proto::lenient;
use airlock_proto::limits::BATCH_STEPS;
use airlock_proto::message::{ErrorCode, Refusal};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

use crate::link::{COMMON_OPTIONS, read_steps};

const DESCRIPTION: &str = "Asks for several actions with one approval. Use it whenever you know several steps, such as a push \
    and its pull request. They run in order, and stop at one that fails. No step can use another's result: \
    ask for that one afterwards. Local actions can't be steps.";

/// Returns the tool, if the daemon takes batches and the agent has an action that can be a step.
pub fn describe(catalog: &Catalog) -> Option<Tool> {
    let action = catalog.actions.iter().find(|action| can_be_step(action));
    let action = action.filter(|_| catalog.batches)?;
    let mut properties = json!({
        "steps": {
            "type": "array",
            "minItems": BATCH_STEPS.start(),
            "maxItems": BATCH_STEPS.end(),
            "items": {
                "type": "object",
                "properties": {
                    "action": {"type": "string", "description": "The name of its tool"},
                    "arguments": {"type": "object", "additionalProperties": true, "description": "As for that tool, without reason"},
                },
                "required": ["action", "arguments"],
            },
        },
        "independent": {"type": "boolean", "default": false, "description": "Try every step, in any order, even if one fails"},
    });
    // A batch takes the same options as an action.
    for option in COMMON_OPTIONS {
        properties[option] = action
            .input_schema
            .get("properties")?
            .get(action.option_name(option))?
            .clone();
    }
    let schema = Map::from_iter([
        ("type".to_owned(), json!("object")),
        ("properties".to_owned(), properties),
        ("required".to_owned(), json!(["steps", "reason"])),
        ("additionalProperties".to_owned(), json!(false)),
    ]);
    let hints = ToolAnnotations::new()
        .read_only(false)
        .destructive(true)
        .open_world(true);
    Some(Tool::new(BATCH_TOOL, DESCRIPTION, schema).with_annotations(hints))
}

/// Takes the steps out of the arguments. What is left are the batch's options, which the daemon reads.
pub fn take_steps(sent: &mut Map<String, Value>) -> Result<Vec<Step>, Refusal> {
    let name = sent
        .keys()
        .find(|name| lenient::snake_case(name) == "steps")
        .cloned();
    let steps = name.and_then(|name| sent.remove(&name)).ok_or_else(|| {
        ErrorCode::InvalidArguments.because(
            "No request was made: `steps` is required. It is a list of objects, each with `action` and `arguments`.",
        )
    })?;
    read_steps(&steps)
}

/// A local action can't be one, and needs no reason. Nor does one that only reads, which is not worth a batch.
fn can_be_step(action: &ActionSpec) -> bool {
    let required = action
        .input_schema
        .get("required")
        .and_then(Value::as_array);
    required.is_some_and(|names| names.contains(&json!(action.option_name("reason"))))
}
