//! Lays out what a request would post or write, once and as it will be read.

use airlock_proto::reviewer::{Field, ShownPlan};
use airlock_proto::text::{framed_line, quoted, strictly_quoted, word};
use serde_json::{Map, Value};

use super::placeholders::{Placeholders, as_object};
use super::rows::{Frame, Row, Tone, row};

/// In a list, a longer text gets rows of its own.
const MAX_ITEM_CHARS: usize = 50;

/// Whatever the content leaves out is added to it, so no part of a command's input or arguments goes unseen.
pub(super) fn rows(
    content: &[Field],
    plan: Option<&ShownPlan>,
    all_arguments: &Map<String, Value>,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for Field {
        name,
        value,
        is_prose,
    } in content
    {
        add_value(&mut rows, &label_of(name), value, *is_prose);
    }
    match plan {
        Some(plan) => {
            if let Some(Input::Apart(stdin)) = input(plan, content) {
                add_value(&mut rows, "input", &stdin.into(), false);
            }
        }
        None => {
            for (name, value) in all_arguments {
                if !content.iter().any(|field| field.name == *name) {
                    add_value(&mut rows, &label_of(name), value, false);
                }
            }
        }
    }
    rows
}

/// How a command's standard input relates to the content.
pub(super) enum Input<'a> {
    /// It is one JSON object of all the fields, written in the usual way.
    AllFields,
    /// It holds texts of the content. This is how it is written, with their names in their places.
    AroundFields(String),
    /// It is this text, which is shown as one more part of the content.
    Apart(&'a str),
}

pub(super) fn input<'a>(plan: &'a ShownPlan, content: &[Field]) -> Option<Input<'a>> {
    let stdin = plan.stdin.as_deref()?;
    let fields = as_object(content);
    // Parsing drops a repeated key, so the text must also be what writing the value gives.
    let is_all_fields = serde_json::from_str::<Value>(stdin).is_ok_and(|sent| {
        let rewritten = sent.to_string();
        sent == fields && rewritten == stdin
    });
    if is_all_fields {
        return Some(Input::AllFields);
    }
    let placeholders = Placeholders::find(plan, content);
    Some(if placeholders.are_in(stdin) {
        Input::AroundFields(placeholders.write_input(stdin))
    } else {
        Input::Apart(stdin)
    })
}

pub(super) fn arguments(arguments: &Map<String, Value>) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, value) in arguments {
        add_value(&mut rows, &label_of(name), value, false);
    }
    rows
}

fn add_value(rows: &mut Vec<Row>, label: &str, value: &Value, is_prose: bool) {
    match value {
        Value::String(text) if is_prose && !text.is_empty() => {
            rows.extend(framed(label, text, Frame::Content, Tone::Prose));
        }
        Value::String(text) if text.contains('\n') => {
            rows.extend(framed(label, text, Frame::Content, Tone::Exact));
        }
        Value::Array(items) if items.iter().any(needs_own_rows) => {
            for (item, number) in items.iter().zip(1..) {
                add_value(rows, &format!("{label}[{number}]"), item, is_prose);
            }
        }
        Value::Object(object) if !object.is_empty() => {
            // An object's own fields come before those of its parts, so that they stay together.
            let mut fields: Vec<_> = object.iter().collect();
            fields.sort_by_key(|(_, value)| has_parts(value));
            for (name, value) in fields {
                add_value(
                    rows,
                    &format!("{label}.{}", label_of(name)),
                    value,
                    is_prose,
                );
            }
        }
        _ => rows.push(row(label, in_one_row(value), Tone::Exact)),
    }
}

/// A name with a dot is quoted, so that it can't pass for a nested field.
fn label_of(name: &str) -> String {
    if name.contains('.') {
        strictly_quoted(name)
    } else {
        word(name)
    }
}

fn has_parts(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(needs_own_rows),
        other => other.is_object(),
    }
}

fn needs_own_rows(item: &Value) -> bool {
    match item {
        Value::String(text) => text.contains('\n') || text.chars().nth(MAX_ITEM_CHARS).is_some(),
        other => other.is_array() || other.is_object(),
    }
}

fn in_one_row(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(in_one_row).collect();
            format!("[{}]", items.join(", "))
        }
        other => other.to_string(),
    }
}

/// A text that ends with a line break ends with an empty row, so that it differs from one that doesn't.
pub(super) fn framed(label: &str, text: &str, frame: Frame, tone: Tone) -> Vec<Row> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(text.split('\n'))
        .map(|(label, line)| row(label, framed_line(line), tone).inside(frame))
        .collect()
}
