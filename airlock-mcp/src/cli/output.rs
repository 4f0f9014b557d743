//! Prints the results of commands, either as JSON or as text that is safe to show in a terminal.

use std::io::{self, Write};
use std::process::ExitCode;

use airlock_proto::batch::AnyId;
use airlock_proto::message::Refusal;
use airlock_proto::text::{safe, safe_json};
use serde::Serialize;
use serde_json::json;

use super::describe::describe;
use crate::link::{LinkError, View};

const CANCEL_ANY: &str = "`airlock cancel ID`";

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

    pub fn view(self, view: &View) -> io::Result<()> {
        print(&self.render(view, describe))
    }

    pub fn fail(self, failure: &Failure) -> ExitCode {
        if let Failure::Link(error) = failure
            && self.json
        {
            let _ = print(&json_line(
                &json!({ "error": Refusal::from(error.clone()) }),
            ));
        }
        print_notice(&refusal_for_shell(&failure.to_string()));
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
pub fn next_for_shell(next: &str, id: AnyId) -> String {
    let wait = format!("`airlock wait {id}`");
    let cancel = match id {
        AnyId::Request(id) => format!("`airlock cancel {id}`"),
        // The advice may be about one step, and the batch's id would withdraw them all.
        AnyId::Batch(_) => CANCEL_ANY.to_owned(),
    };
    let next = next
        .replace(&format!("get_request with {id}"), "get_request")
        .replace(&format!("get_request on {id}"), "get_request")
        .replace("call get_request", &format!("run {wait}"))
        .replace("get_request", &wait)
        .replace("cancel_request", &cancel);
    if next.contains(&wait) {
        return format!("{next} If a sandbox blocks that command, call the get_request tool.");
    }
    next
}

pub fn refusal_for_shell(message: &str) -> String {
    message.replace("cancel_request", CANCEL_ANY)
}
