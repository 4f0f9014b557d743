//! Describes a request or a batch as text that is safe to show in a terminal.

use airlock_proto::batch::{AnyId, BatchView, Place};
use airlock_proto::request::{Approvals, RequestView, Verdict};
use airlock_proto::table::table;
use airlock_proto::text::{duration, safe, safe_json, time};
use jiff::Timestamp;
use serde_json::Value;

use super::output::next_for_shell;
use crate::link::View;

pub fn describe(view: &View) -> String {
    match view {
        View::Request(request) => describe_request(request),
        View::Batch(batch) => describe_batch(batch),
    }
}

fn describe_batch(batch: &BatchView) -> String {
    let row = |(number, request): (usize, &RequestView)| {
        [
            number.to_string(),
            request.id.to_string(),
            state_cell(request),
            request
                .verification
                .map(|verdict| verdict.to_string())
                .unwrap_or_default(),
            request
                .reference
                .map(|number| number.to_string())
                .unwrap_or_default(),
            request.summary.clone(),
        ]
    };
    let header = [
        "STEP",
        "ID",
        "STATE",
        "VERIFICATION",
        "REFERENCE",
        "SUMMARY",
    ];
    let steps = table(header, (1..).zip(&batch.requests).map(row));
    let mut text = format!(
        "id    {}\n\n{steps}For one step in full: airlock status ID\n\n",
        batch.id
    );
    for (number, request) in (1..).zip(&batch.requests) {
        let rows = all_result_rows(request);
        if !rows.is_empty() {
            text += &format!("step {number}\n{}\n", aligned(&rows));
        }
    }
    // Steps that were denied together have the same note.
    let mut notes: Vec<&String> = batch
        .requests
        .iter()
        .flat_map(|request| &request.note)
        .collect();
    notes.dedup();
    for note in notes {
        text += &format!("note  {}\n", safe(note));
    }
    let next = next_for_shell(&batch.next, AnyId::Batch(batch.id));
    text + &format!("next  {}\n", safe(&next))
}

pub fn place_in_words(place: Place) -> String {
    format!(
        "step {} of {} in {}",
        place.step, place.step_count, place.batch
    )
}

/// The state, with what a reader of the list would otherwise miss.
pub fn state_cell(request: &RequestView) -> String {
    let state = match request.approvals {
        Some(approvals) => format!("{} ({approvals})", request.state),
        None => request.state.to_string(),
    };
    match (request.cause, &request.cause_field) {
        _ if request.changed_since => format!("{state} (changed since)"),
        (Some(_), _) if request.verification == Some(Verdict::Confirmed) => {
            format!("{state} (confirmed)")
        }
        (Some(cause), Some(field)) => format!("{state} ({cause}: {field})"),
        (Some(cause), None) => format!("{state} ({cause})"),
        (None, _) if request.queued.is_some() => format!("{state} (queued)"),
        (None, _) => state,
    }
}

fn describe_request(request: &RequestView) -> String {
    let mut rows = Vec::new();
    let mut add_row = |name: &str, value: &str| rows.push((name.to_owned(), safe(value)));
    add_row("id", &request.id.to_string());
    add_row("action", &request.action);
    add_row("summary", &request.summary);
    if let Some(place) = request.place {
        add_row("batch", &place_in_words(place));
    }
    add_row("state", request.state.as_str());
    if let Some(Approvals { have, need }) = request.approvals {
        add_row("approvals", &format!("{have} of {need}"));
    }
    add_row("created", &time(request.created_at));
    if !request.state.is_final() {
        let left = duration(request.expires_at.as_second() - Timestamp::now().as_second());
        add_row(
            "expires",
            &format!("{} (in {left})", time(request.expires_at)),
        );
    }
    if let Some(cause) = request.cause {
        add_row("cause", cause.as_str());
    }
    if let Some(field) = &request.cause_field {
        add_row("cause_field", field);
    }
    if let Some(note) = &request.note {
        add_row("note", note);
    }
    if let Some(verdict) = request.verification {
        add_row("verification", verdict.as_str());
    }
    if request.changed_since {
        add_row("changed_since", "true");
    }
    if let Some(number) = request.reference {
        add_row("reference", &number.to_string());
    }
    rows.extend(all_result_rows(request));
    rows.push((
        "next".to_owned(),
        safe(&next_for_shell(&request.next, AnyId::Request(request.id))),
    ));
    aligned(&rows)
}

fn aligned(rows: &[(String, String)]) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter()
        .map(|(name, value)| format!("{name:width$}  {value}\n"))
        .collect()
}

fn all_result_rows(request: &RequestView) -> Vec<(String, String)> {
    let fields = request.result.iter().flatten();
    fields
        .flat_map(|(name, value)| result_rows(name, value))
        .collect()
}

/// Turns one field of a result into rows, one for each line of its text. Only the first row has a
/// label, so a line of output can't be mistaken for another field.
fn result_rows(name: &str, value: &Value) -> Vec<(String, String)> {
    let lines = match value {
        _ if name == "image" => vec!["Shown only with --json, as base64".to_owned()],
        Value::String(text) => safe_lines(text),
        Value::Array(blocks) if name == "content" => blocks.iter().flat_map(block_lines).collect(),
        _ => vec![safe_json(value)],
    };
    let mut rows = Vec::new();
    for line in lines {
        let label = if rows.is_empty() {
            format!("result.{}", safe(name))
        } else {
            String::new()
        };
        rows.push((label, line));
    }
    rows
}

/// Describes one block of a server's result.
fn block_lines(block: &Value) -> Vec<String> {
    if let Some(text) = block["text"].as_str() {
        return safe_lines(text);
    }
    if block["data"].is_string() || block["resource"]["blob"].is_string() {
        let kind = safe(block["type"].as_str().unwrap_or_default());
        return vec![format!("({kind}: shown only with --json, as base64)")];
    }
    vec![safe_json(block)]
}

fn safe_lines(text: &str) -> Vec<String> {
    text.lines()
        .map(|line| safe(&line.replace('\t', "    ")))
        .collect()
}
