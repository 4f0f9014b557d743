//! Runs `shell.*` in the sandbox, and says how any command ended.

use std::convert::Infallible;
use std::ops::ControlFlow;

use airlock_proto::local::ResultCode;
use tokio_util::sync::CancellationToken;

use super::sandbox::{self, End, IoMode, NotStarted, Stream};
use super::terminal;
use crate::actions::local::commands::{CommandKind, CommandTask, STREAM_BYTES};
use crate::model::Output;

/// A few bytes past the limit are kept, to hold the rest of a character that crosses it.
const KEPT_BYTES: usize = STREAM_BYTES + 4;

pub async fn run(task: &CommandTask, stop: &CancellationToken) -> Result<Output, Output> {
    match task.kind {
        CommandKind::Terminal => Ok(terminal::run(task, stop).await),
        CommandKind::Which => match capture(task, stop).await? {
            (output, _) if output.code.is_some() => Err(output),
            (output, [path, _]) => {
                Ok(output.with("path", Some(path.text).filter(|path| !path.is_empty())))
            }
        },
        CommandKind::Shell => {
            let (output, [out, err]) = capture(task, stop).await?;
            let truncated = out.is_truncated || err.is_truncated;
            let output = output
                .with("stdout", out.text)
                .with("stderr", err.text)
                .with("truncated", truncated);
            let notice =
                "Each stream is cut at 64 KiB. For the rest, filter it, such as with tail or grep.";
            Ok(if truncated {
                output.with("notice", notice)
            } else {
                output
            })
        }
    }
}

struct Captured {
    text: String,
    is_truncated: bool,
}

async fn capture(
    task: &CommandTask,
    stop: &CancellationToken,
) -> Result<(Output, [Captured; 2]), NotStarted> {
    let mut out = Vec::new();
    let mut err = Vec::new();
    let keep = |stream, bytes: &[u8]| {
        let kept: &mut Vec<u8> = if stream == Stream::Out {
            &mut out
        } else {
            &mut err
        };
        kept.extend(bytes.iter().take(KEPT_BYTES - kept.len()));
        ControlFlow::<Infallible>::Continue(())
    };
    let end = sandbox::run(&task.sandbox, &task.command, IoMode::Pipes, stop, keep).await?;
    let exit_code = if let End::Exited(code) = end {
        Some(code)
    } else {
        None
    };
    let mut output = match end {
        End::Exited(code) => exited(code),
        End::TimedOut => timed_out(task),
        End::Stopped => Output::cancelled(),
    };
    let streams = [out, err].map(|bytes| {
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        let is_truncated = text.len() > STREAM_BYTES;
        text.truncate(text.floor_char_boundary(STREAM_BYTES));
        Captured { text, is_truncated }
    });
    if matches!(task.kind, CommandKind::Shell) {
        output = output.with("exit_code", exit_code);
    }
    Ok((output, streams))
}

pub(super) fn exited(code: i32) -> Output {
    match code {
        0 => Output::success(),
        _ => Output::failure(
            ResultCode::NonzeroExit,
            format!("It exited with {code}. Read its output."),
        ),
    }
}

pub(super) fn timed_out(task: &CommandTask) -> Output {
    let seconds = task.command.timeout_seconds;
    let message = format!(
        "It was killed at the limit of {seconds} s, and may have done part of its work. Run less at once."
    );
    Output::failure(ResultCode::Timeout, message)
}

impl From<NotStarted> for Output {
    fn from(cause: NotStarted) -> Self {
        if matches!(cause, NotStarted::Stopped) {
            return Self::cancelled();
        }
        Self::failure(ResultCode::SpawnFailed, cause.to_string())
    }
}
