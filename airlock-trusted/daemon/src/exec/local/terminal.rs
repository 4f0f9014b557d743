//! Runs `tty.exec` in the sandbox, and ends it as soon as its output is too long or not text.

use std::ops::ControlFlow;

use airlock_proto::local::ResultCode;
use airlock_proto::tty::{DenialCode, OUTPUT_BYTES, Run};
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::commands::{exited, timed_out};
use super::sandbox::{self, End, NotStarted, Wiring};
use crate::actions::local::commands::CommandTask;
use crate::model::Output;

enum Fault {
    Overflow,
    NotText,
}

#[derive(Default)]
struct Transcript {
    text: String,
    /// The start of a character whose rest has not come yet.
    unfinished: Vec<u8>,
}

impl Transcript {
    fn take(&mut self, bytes: &[u8]) -> ControlFlow<Fault> {
        let room = OUTPUT_BYTES - self.text.len() - self.unfinished.len();
        self.unfinished.extend(bytes.iter().take(room));
        let is_broken =
            str::from_utf8(&self.unfinished).is_err_and(|error| error.error_len().is_some());
        let whole = self
            .unfinished
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        self.text.push_str(whole);
        self.unfinished.drain(..whole.len());
        match (is_broken, bytes.len() > room) {
            (true, _) => ControlFlow::Break(Fault::NotText),
            (false, true) => ControlFlow::Break(Fault::Overflow),
            (false, false) => ControlFlow::Continue(()),
        }
    }
}

pub async fn run(task: &CommandTask, stop: &CancellationToken) -> Output {
    let (started_at, mut transcript) = (Timestamp::now(), Transcript::default());
    let take = |_, bytes: &[u8]| transcript.take(bytes);
    let (ended, exit) = match sandbox::run(
        &task.sandbox,
        &task.command,
        Wiring::Terminal,
        stop,
        take,
    )
    .await
    {
        Ok(End::Exited(code)) if transcript.unfinished.is_empty() => (exited(code), Ok(code)),
        Ok(End::Exited(_) | End::Refused(Fault::NotText)) => {
            let message = "Its output is not UTF-8, so it was ended. Have it print text, such as through base64.";
            (
                Output::failure(ResultCode::InvalidOutput, message),
                Err(DenialCode::InvalidOutput),
            )
        }
        Ok(End::Refused(Fault::Overflow)) => {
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
