//! Writes the canonical JSON of RFC 8785.
//!
//! Every call writes about ten of these. `serde_json_canonicalizer` parses each key again and allocates for each
//! token, so it writes only the numbers here. A test compares the whole output with its own.

use serde::Serialize;
use serde_json::{Number, Value};

/// A whole number up to this size is the same as a double, and so is written as it is.
const LARGEST_EXACT: u64 = 1 << 53;

/// Returns the canonical JSON of one of Airlock's own types.
#[expect(
    clippy::expect_used,
    reason = "our types have string keys and finite numbers"
)]
pub fn canonical_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_value(value)
        .and_then(|value| write(&value, &mut json))
        .expect("the value is representable as JSON");
    json
}

fn write(value: &Value, json: &mut Vec<u8>) -> serde_json::Result<()> {
    match value {
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            json.push(b'{');
            for (position, (name, field)) in fields.into_iter().enumerate() {
                if position > 0 {
                    json.push(b',');
                }
                serde_json::to_writer(&mut *json, name)?;
                json.push(b':');
                write(field, json)?;
            }
            json.push(b'}');
        }
        Value::Array(items) => {
            json.push(b'[');
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    json.push(b',');
                }
                write(item, json)?;
            }
            json.push(b']');
        }
        Value::Number(number) if !is_exact(number) => {
            serde_json_canonicalizer::to_writer(number, json)?;
        }
        plain => serde_json::to_writer(json, plain)?,
    }
    Ok(())
}

fn is_exact(number: &Number) -> bool {
    number
        .as_i64()
        .is_some_and(|whole| whole.unsigned_abs() <= LARGEST_EXACT)
}
