//! Words and sends the frames that answer an agent's calls.

use airlock_proto::frame::{self, FrameError};
use airlock_proto::message::{Answer, ErrorCode, Refusal, Reply};
use airlock_proto::text::excerpt;

use super::Connection;
use crate::server::frames::Broken;

impl Connection<'_> {
    pub(super) async fn send(&mut self, answer: Answer) -> Result<(), Broken> {
        let line = frame::encode(&answer);
        let (id, acknowledgement) = match answer {
            Answer::Reply { id, reply } => (
                Some(id),
                shortened(*reply).map(|brief| self::answer(id, brief)),
            ),
            _ => (None, None),
        };
        let written = match line {
            Ok(line) => self.frames.write(&line).await,
            Err(_) => Err(Broken::TooLong),
        };
        match written {
            Err(broken @ (Broken::TooLong | Broken::OverBudget)) => {
                let instead =
                    frame::encode(&acknowledgement.unwrap_or_else(|| over_limit(id, &broken)));
                self.frames
                    .write_unbudgeted(&instead.map_err(|_| Broken::Closed)?)
                    .await
            }
            written => written,
        }
    }
}

/// Shortens a reply that is too large, since what was stored must not be answered as if it were not. The agent can
/// ask for the rest again.
fn shortened(reply: Reply) -> Option<Result<Reply, Refusal>> {
    match reply {
        Reply::Created {
            request,
            wait_seconds,
            is_local,
        } => Some(Ok(Reply::Created {
            request: request.without_result(),
            wait_seconds,
            is_local,
        })),
        Reply::BatchCreated { batch, .. } => Some(Err(ErrorCode::LimitReached.because(format!(
            "{} was stored, but this agent has too many unread answers. Don't ask again; look it up with get_request.",
            batch.unchecked_id()
        )))),
        _ => None,
    }
}

pub(super) fn answer(id: u64, result: Result<Reply, Refusal>) -> Answer {
    match result {
        Ok(reply) => Answer::Reply {
            id,
            reply: reply.into(),
        },
        Err(refusal) => Answer::Refusal {
            id: Some(id),
            refusal,
        },
    }
}

pub(super) fn over_limit(id: Option<u64>, broken: &Broken) -> Answer {
    Answer::Refusal {
        id,
        refusal: ErrorCode::LimitReached.because(format!("Refused: {broken}.")),
    }
}

/// Names the call if it can, so that the requester doesn't go on waiting for it.
pub(super) fn unreadable(line: &[u8], error: &FrameError) -> Answer {
    #[derive(serde::Deserialize)]
    struct OnlyId {
        id: u64,
    }
    let refusal = match error {
        // The parser's message repeats the input, which may be of any length.
        FrameError::Malformed(cause) => ErrorCode::InvalidArguments.because(format!(
            "This is not a call that a requester can make ({}). Use airlock-mcp or airlock of the daemon's version.",
            excerpt(&cause.to_string())
        )),
        limit => ErrorCode::LimitReached.because(format!("Refused: {limit}.")),
    };
    Answer::Refusal {
        id: serde_json::from_slice::<OnlyId>(line)
            .ok()
            .map(|only| only.id),
        refusal,
    }
}
