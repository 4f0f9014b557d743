//! Runs `tty.exec` in the sandbox, and ends it as soon as its output is too long or not text.

use std::ops::ControlFlow;

use airlock_proto::local::ResultCode;
use airlock_proto::tty::{DenialCode, OUTPUT_BYTES, Run};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::commands::{exited, timed_out};
use super::sandbox::{self, End, IoMode, NotStarted};
use crate::actions::local::commands::CommandTask;
use crate::model::Output;

enum OutputError {
    Overflow,
    NotText,
}

#[derive(Default)]
struct Transcript {
    text: String,
    /// This holds the first bytes of a character whose rest has not arrived yet.
    unfinished: Vec<u8>,
}

impl Transcript {
    fn append(&mut self, bytes: &[u8]) -> ControlFlow<OutputError> {
        let room = OUTPUT_BYTES - self.text.len() - self.unfinished.len();
        self.unfinished.extend(bytes.iter().take(room));
        let is_invalid =
            str::from_utf8(&self.unfinished).is_err_and(|error| error.error_len().is_some());
        let valid = self
            .unfinished
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        self.text.push_str(valid);
        self.unfinished.drain(..valid.len());
        match (is_invalid, bytes.len() > room) {
            (true, _) => ControlFlow::Break(OutputError::NotText),
            (false, true) => ControlFlow::Break(OutputError::Overflow),
            (false, false) => ControlFlow::Continue(()),
        }
    }
}

pub async fn run(task: &CommandTask, stop: &CancellationToken) -> Output {
    let started_at = Timestamp::now();
    let mut transcript = Transcript::default();
    let on_output = |_, bytes: &[u8]| transcript.append(bytes);
    let end = sandbox::run(
        &task.sandbox,
        &task.command,
        IoMode::Terminal,
        stop,
        on_output,
    )
    .await;
    let (ended, exit) = match end {
        Ok(End::Exited(code)) if transcript.unfinished.is_empty() => (exited(code), Ok(code)),
        Ok(End::Exited(_) | End::Aborted(OutputError::NotText)) => {
            let message = "Its output is not UTF-8, so it was ended. Have it print text, such as through base64.";
            (
                Output::failure(ResultCode::InvalidOutput, message),
                Err(DenialCode::InvalidOutput),
            )
        }
        Ok(End::Aborted(OutputError::Overflow)) => {
            let message = format!(
                "It was killed at the limit of {OUTPUT_BYTES} bytes of output. Have it print less."
            );
            (
                Output::failure(ResultCode::OutputOverflow, message),
                Err(DenialCode::OutputOverflow),
            )
        }
        Ok(End::TimedOut) => (timed_out(task), Err(DenialCode::Timeout)),
        Ok(End::Stopped) => (Output::cancelled(), Err(DenialCode::Cancelled)),
        Err(cause) => {
            let is_stopped = matches!(cause, NotStarted::Stopped);
            let code = if is_stopped {
                DenialCode::Cancelled
            } else {
                DenialCode::AppServerError
            };
            return Output::from(cause).on_terminal(Run::Denied(code), started_at);
        }
    };
    let cwd = task.command.cwd.to_string_lossy().into_owned();
    ended.on_terminal(
        Run::Started {
            cwd,
            output: transcript.text,
            exit,
        },
        started_at,
    )
}
