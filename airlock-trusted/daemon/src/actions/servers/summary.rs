//! Writes the start of a call's arguments, which tells one call of a tool from another in a list.

use airlock_proto::text::{excerpt, safe_json};
use serde_json::Value;

use crate::model::Arguments;

const MAX_ARGUMENTS: usize = 3;
const MAX_CHARS: usize = 60;

/// The required arguments come first, since they usually say what the call is about.
pub fn start_of(arguments: &Arguments, schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut ordered: Vec<(&String, &Value)> = arguments.iter().collect();
    ordered.sort_by_cached_key(|(name, _)| {
        let place = required.iter().position(|listed| listed == *name);
        place.unwrap_or(required.len())
    });
    let mut parts: Vec<String> = ordered
        .iter()
        .take(MAX_ARGUMENTS)
        .map(|(key, value)| format!("{}={}", name(key), start_of_value(value)))
        .collect();
    if ordered.len() > MAX_ARGUMENTS {
        parts.push(format!("and {} more", ordered.len() - MAX_ARGUMENTS));
    }
    parts.join(", ")
}

/// Writes a name that the server chose, which is quoted unless it is short and plain.
pub fn name(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if text.len() <= MAX_CHARS && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        excerpt(text)
    }
}

fn start_of_value(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return excerpt(text);
    }
    let json = safe_json(value);
    match json.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &json[..end]),
        None => json,
    }
}
