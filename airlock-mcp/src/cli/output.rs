//! Prints the results of commands, either as JSON or as text that is safe to show in a terminal.

use std::io::{self, Write};
use std::process::ExitCode;

use airlock_proto::message::Refusal;
use airlock_proto::request::RequestView;
use airlock_proto::text::{duration, safe, safe_json, time};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::link::LinkError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("the output can't be written: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Other(String),
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Returns `value` as one line of JSON if `--json` was given, and otherwise formats it with
    /// `text`.
    pub fn render<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> String {
        if self.json {
            json_line(value)
        } else {
            text(value)
        }
    }

    pub fn request(self, request: &RequestView) -> io::Result<()> {
        print(&self.render(request, describe))
    }

    pub fn fail(self, failure: &Failure) -> ExitCode {
        if let Failure::Link(error) = failure
            && self.json
        {
            let _ = print(&json_line(
                &json!({ "error": Refusal::from(error.clone()) }),
            ));
        }
        print_notice(&failure.to_string());
        ExitCode::FAILURE
    }
}

pub fn exit_code(success: bool) -> ExitCode {
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Prints to standard output. It is not an error if the reader has closed the pipe, as `head` does.
pub fn print(text: &str) -> io::Result<()> {
    ignore_broken_pipe(try_print(text))
}

pub fn try_print(text: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(text.as_bytes())?;
    output.flush()
}

pub fn ignore_broken_pipe(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// Prints one line to standard error.
pub fn print_notice(text: &str) {
    let _ = writeln!(io::stderr(), "airlock: {}", safe(text));
}

pub fn json_line(value: &impl Serialize) -> String {
    safe_json(&json!(value)) + "\n"
}

/// `next` is written for a model and names MCP tools, so they are replaced with shell commands.
pub fn next_for_shell(request: &RequestView) -> String {
    let wait = format!("`airlock wait {}`", request.id);
    let cancel = format!("`airlock cancel {}`", request.id);
    let next = request
        .next
        .replace("call get_request", &format!("run {wait}"))
        .replace("get_request", &wait)
        .replace("cancel_request", &cancel);
    if next.contains(&wait) {
        return format!("{next} If a sandbox blocks that command, call the get_request tool.");
    }
    next
}

pub fn describe(request: &RequestView) -> String {
    let mut rows = Vec::new();
    let mut add_row = |name: &str, value: &str| rows.push((name.to_owned(), safe(value)));
    add_row("id", &request.id.to_string());
    add_row("action", &request.action);
    add_row("summary", &request.summary);
    add_row("state", request.state.as_str());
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
    if let Some(result) = &request.result {
        for (name, value) in result {
            rows.extend(result_rows(name, value));
        }
    }
    rows.push(("next".to_owned(), safe(&next_for_shell(request))));

    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter()
        .map(|(name, value)| format!("{name:width$}  {value}\n"))
        .collect()
}

/// Turns one field of a result into rows, one for each line of its text. Only the first row has a
/// label, so a line of output can't be mistaken for another field.
fn result_rows(name: &str, value: &Value) -> Vec<(String, String)> {
    let lines = match value {
        _ if name == "image" => vec!["Shown only with --json, as base64".to_owned()],
        Value::String(text) => text
            .lines()
            .map(|line| safe(&line.replace('\t', "    ")))
            .collect(),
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
