//! The output of an own action or of a server's tool, as it goes to the agent: bounded, and without the secrets.

use std::fmt;

use airlock_proto::limits::{MIB, OUTPUT_BYTES, OUTPUT_DEPTH, OUTPUT_VALUES};
use serde_json::{Map, Value, json};

use super::Secrets;

/// Standard error keeps this much of the room, however long standard output is.
const STDERR_BYTES: usize = 64 * 1024;

/// It can be made only by removing the secrets and applying the bound.
#[derive(Clone)]
pub struct Answer {
    result: Map<String, Value>,
    pub(super) has_failed: bool,
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Answer(..)")
    }
}

impl Answer {
    /// How much of each stream is needed. What lies past the bound shows whether a secret lies across it.
    pub const BYTES_TO_READ: usize = 2 * OUTPUT_BYTES;

    pub fn of_command(exit_code: i32, stdout: &[u8], stderr: &[u8], secrets: &Secrets) -> Self {
        let stderr_room = STDERR_BYTES.max(OUTPUT_BYTES.saturating_sub(stdout.len()));
        let stderr = Cut::of(&String::from_utf8_lossy(stderr), stderr_room, secrets);
        let stdout_room = OUTPUT_BYTES.saturating_sub(stderr.text.len());
        let stdout = Cut::of(&String::from_utf8_lossy(stdout), stdout_room, secrets);
        let result = [
            ("exit_code", exit_code.into()),
            ("truncated", (stdout.was_cut || stderr.was_cut).into()),
            ("stdout", stdout.with_notice().into()),
            ("stderr", stderr.with_notice().into()),
        ];
        Self {
            result: Map::from_iter(result.map(|(name, value)| (name.to_owned(), value))),
            has_failed: exit_code != 0,
        }
    }

    /// Takes the result of MCP's `tools/call`. Its blocks get the room first, in order.
    pub fn of_tool(mut sent: Map<String, Value>, secrets: &Secrets) -> Self {
        let has_failed = sent.get("isError") == Some(&Value::Bool(true));
        let blocks = match sent.remove("content") {
            Some(Value::Array(blocks)) => blocks,
            _ => Vec::new(),
        };
        let mut room = Room::default();
        let mut content = Vec::new();
        let mut result = Map::new();
        let mut is_truncated = false;
        for block in blocks {
            let block = clean_block(block, secrets);
            if room.take(&block) {
                content.push(block);
                continue;
            }
            if let Some(text) = block["text"].as_str() {
                content.push(text_block(&text[..text.floor_char_boundary(room.bytes)]));
            }
            is_truncated = true;
            break;
        }
        if let Some(structured) = sent.remove("structuredContent") {
            let structured = secrets.remove_from_json(structured);
            if !is_truncated && room.take(&structured) {
                result.insert("structuredContent".to_owned(), structured);
            } else {
                is_truncated = true;
            }
        }
        if is_truncated {
            content.push(text_block(&notice()));
            result.insert("truncated".to_owned(), true.into());
        }
        if has_failed {
            result.insert("isError".to_owned(), true.into());
        }
        result.insert("content".to_owned(), content.into());
        Self { result, has_failed }
    }

    pub fn into_result(self) -> Map<String, Value> {
        self.result
    }
}

/// What output may still take of one reply, which has to stay within the limits of a frame.
pub struct Room {
    bytes: usize,
    values: usize,
}

impl Default for Room {
    fn default() -> Self {
        Self::of_bytes(OUTPUT_BYTES)
    }
}

impl Room {
    pub fn of_bytes(bytes: usize) -> Self {
        Self {
            bytes,
            values: OUTPUT_VALUES,
        }
    }

    /// Takes the room for this value, if there is enough.
    pub fn take(&mut self, value: &Value) -> bool {
        let bytes = self.bytes.checked_sub(value.to_string().len());
        let values = count_values(value, OUTPUT_DEPTH).and_then(|n| self.values.checked_sub(n));
        let Some((bytes, values)) = bytes.zip(values) else {
            return false;
        };
        *self = Self { bytes, values };
        true
    }
}

/// Counts as a frame does, where an empty list is a value too. Gives `None` if the value is nested too deeply.
fn count_values(value: &Value, depth: usize) -> Option<usize> {
    let count = |inner| count_values(inner, depth.checked_sub(1)?);
    let inner: Option<usize> = match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.values().map(count).sum(),
        _ => return Some(1),
    };
    Some(1 + inner?.max(1))
}

struct Cut {
    text: String,
    was_cut: bool,
}

impl Cut {
    fn of(whole: &str, bytes: usize, secrets: &Secrets) -> Self {
        let mut text = secrets.remove_from_start(whole, bytes);
        // What replaces a short secret is longer than it.
        let was_cut = whole.len() > bytes || text.len() > bytes;
        text.truncate(text.floor_char_boundary(bytes));
        Self { text, was_cut }
    }

    fn with_notice(self) -> String {
        if self.was_cut {
            format!("{}\n{}", self.text, notice())
        } else {
            self.text
        }
    }
}

/// Binary data can't be mended, so a block that has a secret in it is left out whole.
fn clean_block(block: Value, secrets: &Secrets) -> Value {
    let data = block["data"].as_str();
    let data = data.or(block["resource"]["blob"].as_str());
    if data.is_some_and(|data| secrets.are_in(data)) {
        return text_block("[Airlock left out a file here, because it held a secret.]");
    }
    secrets.remove_from_json(block)
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn notice() -> String {
    format!(
        "[Airlock cut the output here: it is over {} MiB, or has too many parts. The rest is not kept.]",
        OUTPUT_BYTES / MIB
    )
}

#[cfg(test)]
mod tests {
    use airlock_proto::frame;

    use super::*;

    fn answer(sent: Value) -> Value {
        let sent = serde_json::from_value(sent).unwrap();
        let result = Answer::of_tool(sent, &Secrets::new(["hunter2"])).into_result();
        let reply = json!({"reply": {"batch": {"requests": [{"request": {"result": result}}]}}});
        frame::check_shape(reply.to_string().as_bytes()).unwrap();
        result.into()
    }

    #[test]
    fn structured_content_that_no_frame_could_hold_is_left_out_with_a_notice() {
        let deep = (0..40).fold(json!(0), |inner, _| json!([inner]));
        for structured in [deep, json!(vec![json!([]); 40_000]), json!(vec![0; 70_000])] {
            let result =
                answer(json!({"content": [text_block("rows")], "structuredContent": structured}));
            let content = [text_block("rows"), text_block(&notice())];
            assert_eq!(result, json!({"content": content, "truncated": true}));
        }
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let result = answer(json!({"content": [text_block(&"€".repeat(MIB))]}));
        assert_eq!(result["content"][0]["text"], "€".repeat(MIB / 3));
        assert_eq!(result["content"][1], text_block(&notice()));
    }

    #[test]
    fn secrets_are_removed_from_keys_links_and_files() {
        let result = answer(json!({
            "content": [
                {"type": "resource_link", "name": "db", "uri": "db://me:hunter2@host"},
                {"type": "resource", "resource": {"uri": "a:b", "blob": "aHVudGVyMg=="}},
            ],
            "structuredContent": {"hunter2": ["hunter2"]},
        }));
        assert_eq!(result["content"][0]["uri"], "db://me:[secret]@host");
        assert_eq!(result["content"][1]["type"], "text");
        assert_eq!(
            result["structuredContent"],
            json!({"[secret]": ["[secret]"]})
        );
    }
}
