//! Writes a text of the content by its name where the command holds it, so that it is shown only once.

use airlock_proto::reviewer::{Field, ShownPlan};
use airlock_proto::text::{strictly_safe, word};
use serde_json::{Map, Value};

/// The texts that stand exactly once in a command, each with the name that is shown in its place.
pub(super) struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    pub fn find(plan: &ShownPlan, content: &[Field]) -> Self {
        let times_in_command = |text: &str| -> usize {
            let parts = plan.argv.iter().chain(&plan.stdin);
            parts.map(|part| part.matches(text).count()).sum()
        };
        let whole = as_object(content).to_string();
        if !content.is_empty() && times_in_command(&whole) == 1 {
            return Self(vec![(whole, "‹content as JSON›".to_owned())]);
        }
        let placeholder = |field: &Field| {
            // A single word reads better than its name would, and could be one of the command's own flags.
            let text = field.value.as_str()?;
            if !text.contains(char::is_whitespace) {
                return None;
            }
            let name = word(&field.name);
            let json = field.value.to_string();
            match (times_in_command(text), times_in_command(&json)) {
                (0 | 1, 1) => Some((json, format!("‹{name} as JSON›"))),
                (1, _) => Some((text.to_owned(), format!("‹{name}›"))),
                _ => None,
            }
        };
        Self(content.iter().filter_map(placeholder).collect())
    }

    pub fn none() -> Self {
        Self(Vec::new())
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|(hidden, _)| text.contains(hidden))
    }

    /// Writes one word of a command. What surrounds a placeholder is joined to it, as in a shell.
    pub fn write(&self, text: &str) -> String {
        if text.is_empty() {
            return word(text);
        }
        write_with(&self.0, text, word)
    }

    /// Writes a command's standard input.
    pub fn write_input(&self, text: &str) -> String {
        if !is_json_line(text) {
            return self.write(text);
        }
        write_with(&self.0, text, |part| {
            // Text that could pass for a placeholder is quoted.
            if part.contains(['‹', '›']) {
                word(part)
            } else {
                strictly_safe(part)
            }
        })
    }
}

/// A JSON object on one line has its own escapes, and reads better without a second set.
pub(super) fn is_json_line(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_control())
        && serde_json::from_str::<Map<String, Value>>(text).is_ok()
}

pub(super) fn as_object(content: &[Field]) -> Value {
    let fields = content.iter();
    fields
        .map(|field| (field.name.clone(), field.value.clone()))
        .collect()
}

fn write_with(placeholders: &[(String, String)], text: &str, escape: fn(&str) -> String) -> String {
    let Some(((hidden, name), others)) = placeholders.split_first() else {
        return if text.is_empty() {
            String::new()
        } else {
            escape(text)
        };
    };
    let write = |part| write_with(others, part, escape);
    match text.split_once(hidden) {
        Some((before, after)) => write(before) + name + &write(after),
        None => write(text),
    }
}
