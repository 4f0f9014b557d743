//! Checks arguments against a server's JSON Schema, which must not make the daemon read a file, fetch or spin.

mod effort;

use airlock_proto::limits::FRAME_DEPTH;
use airlock_proto::text::{excerpt, safe};
use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value};

/// This leaves room for what a schema is wrapped in on its way to the agent.
const MAX_DEPTH: usize = FRAME_DEPTH - 8;
const MAX_VALUES: usize = 4096;
const PATTERN_BYTES: usize = 1 << 20;
const MESSAGE_CHARS: usize = 300;
/// The work that these keywords take can't be known beforehand.
const UNBOUNDED_KEYWORDS: [&str; 4] = [
    "$dynamicRef",
    "$recursiveRef",
    "unevaluatedProperties",
    "unevaluatedItems",
];

pub struct Schema {
    /// The schema without what [`simplify`] takes out.
    simplified: Value,
    validator: Validator,
}

impl Schema {
    /// An error is a clause that says why the schema can't be used.
    pub fn compile(pinned: &Value) -> Result<Self, String> {
        if pinned["type"] != "object" || pinned.get("$ref").is_some() {
            return Err("its input schema does not describe an object".to_owned());
        }
        if depth(pinned) > MAX_DEPTH || count_values(pinned) > MAX_VALUES {
            return Err("its input schema is too large or too deeply nested".to_owned());
        }
        let mut required = pinned["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        if let Some(name) = required.find(|name| pinned["properties"].get(name).is_none()) {
            return Err(format!(
                "its input schema requires {} without describing it",
                excerpt(name)
            ));
        }
        let mut simplified = pinned.clone();
        simplify(&mut simplified, true)?;
        effort::check_compiling(&simplified)?;
        let validator = jsonschema::options()
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::regex().size_limit(PATTERN_BYTES))
            .build(&simplified)
            .map_err(|error| {
                format!(
                    "its input schema is not valid: {}",
                    shorten(&error.to_string())
                )
            })?;
        Ok(Self {
            simplified,
            validator,
        })
    }

    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        effort::check_validating(&self.simplified, arguments)?;
        self.validator.validate(arguments).map_err(|error| {
            let path = error.instance_path().to_string();
            let subject = match path.strip_prefix('/') {
                Some(path) => format!("`{path}`"),
                None => "the call".to_owned(),
            };
            shorten(&error.masked_with(subject).to_string())
        })
    }
}

/// Makes every reference mean a place in this schema, and leaves to the server each pattern that can't be matched in
/// linear time.
fn simplify(value: &mut Value, is_root: bool) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| simplify(item, false)),
        Value::Object(fields) => {
            if let Some(keyword) = UNBOUNDED_KEYWORDS
                .iter()
                .find(|keyword| fields.contains_key(**keyword))
            {
                return Err(format!(
                    "its input schema uses {keyword}, which Airlock can't check"
                ));
            }
            fields.retain(|keyword, value| match (keyword.as_str(), value.as_str()) {
                ("$id", Some(_)) => false,
                // In draft 4, `id` would move what a reference means as well.
                ("$schema", Some(draft)) => is_root && !draft.contains("draft-04"),
                ("pattern", Some(pattern)) => effort::pattern_size(pattern).is_some(),
                _ => true,
            });
            fields
                .values_mut()
                .try_for_each(|field| simplify(field, false))
        }
        _ => Ok(()),
    }
}

fn shorten(message: &str) -> String {
    safe(&message.chars().take(MESSAGE_CHARS).collect::<String>())
}

/// The items of a list, or the values of an object.
pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().into_iter().flatten();
    items.chain(value.as_object().into_iter().flat_map(Map::values))
}

fn count_values(value: &Value) -> usize {
    1 + children(value).map(count_values).sum::<usize>()
}

pub fn depth(value: &Value) -> usize {
    children(value)
        .map(|child| 1 + depth(child))
        .max()
        .unwrap_or(0)
}
