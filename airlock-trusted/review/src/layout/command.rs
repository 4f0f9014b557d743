//! Lays out the exact command in a few rows, and in full for whoever asks to see it raw.

use airlock_proto::reviewer::{Field, ShownPlan};
use airlock_proto::text::{safe_json, strictly_quoted, strictly_safe, word};
use serde_json::{Map, Value};

use super::content::{Input, input};
use super::placeholders::{Placeholders, is_json_line};
use super::rows::{Part, Row, Section, Tone, row, without_empty};

pub(super) fn rows(plan: &ShownPlan, content: &[Field]) -> Vec<Row> {
    let mut rows = vec![row("Command", words(plan, content).join(" "), Tone::Exact)];
    rows.extend(circumstances(plan, content));
    rows
}

/// The program and its arguments, each of them bare or in quotes.
pub(super) fn words(plan: &ShownPlan, content: &[Field]) -> Vec<String> {
    let placeholders = match input(plan, content) {
        Some(Input::AllFields) => Placeholders::none(),
        _ => Placeholders::find(plan, content),
    };
    let mut words = vec![word(&plan.executable.to_string_lossy())];
    words.extend(
        plan.argv
            .iter()
            .map(|argument| placeholders.write(argument)),
    );
    words
}

/// Says what the command is given to read, where it runs, and for how long.
pub(super) fn circumstances(plan: &ShownPlan, content: &[Field]) -> Vec<Row> {
    let place = format!(
        "in {}, for at most {} s",
        word(&plan.cwd.to_string_lossy()),
        plan.timeout_seconds
    );
    let input = input(plan, content).map(|input| match input {
        Input::AllFields if content.is_empty() => row("Input", "{}", Tone::Exact),
        Input::AllFields => row("Input", "the request's content, as JSON", Tone::Quiet),
        Input::AroundFields(text) => row("Input", text, Tone::Exact),
        Input::Apart(_) => row("Input", "‹input›", Tone::Exact),
    });
    let mut rows = Vec::from_iter(input);
    rows.push(row("Runs", place, Tone::Quiet));
    rows
}

/// Here every hidden character is an escape, even one that belongs to an emoji.
pub(super) fn raw(plan: Option<&ShownPlan>, arguments: &Map<String, Value>) -> Vec<Section> {
    let Some(plan) = plan else {
        let json = safe_json(&Value::Object(arguments.clone()));
        let rows = vec![row("Arguments", json, Tone::Exact)];
        return vec![Section::new(Part::RawBody, rows)];
    };
    let program = strictly_quoted(&plan.executable.to_string_lossy());
    let mut words = vec![row("Program", program, Tone::Exact)];
    for (argument, number) in plan.argv.iter().zip(1..) {
        let label = format!("{number}");
        words.push(row(&label, strictly_quoted(argument), Tone::Exact));
    }
    let body = plan.stdin.iter().map(|stdin| {
        let text = if is_json_line(stdin) {
            strictly_safe(stdin)
        } else {
            strictly_quoted(stdin)
        };
        row("As sent", text, Tone::Exact)
    });
    without_empty(vec![
        Section::new(Part::RawBody, body.collect()),
        Section::new(Part::RawCommand, words),
    ])
}
