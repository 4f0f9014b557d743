//! Says why a server gave no answer. The list is closed, so an error holds nothing that the server printed.

use std::io;

use airlock_proto::cause::Cause;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ServerError {
    #[error("The server was not started: {}.", .0.trim_end_matches('.'))]
    NotStarted(String),
    #[error(
        "The server ended before it answered. Check its command, and that its `read` and `write` hold what it needs."
    )]
    Exited,
    #[error(
        "The server did not answer in time. Check that it speaks MCP over stdio, or raise its `timeout_seconds`."
    )]
    TimedOut,
    #[error(
        "The server printed something that is not an MCP message. Have it write its log to standard error."
    )]
    BadReply,
    #[error(
        "The server sent a message that is too large to read. Check that it speaks MCP over stdio."
    )]
    TooLarge,
    #[error("The server sent a flood of messages in place of an answer. Have it log less.")]
    Flooded,
    #[error(
        "The server asked for more input, which Airlock never gives. Set it up so that it needs none."
    )]
    NeedsInput,
    #[error(
        "The server refused to start a session or to list its tools. Check its settings and its secrets."
    )]
    Refused,
}

impl ServerError {
    /// The cause for a call that had been sent.
    pub(super) fn cause(&self) -> Cause {
        match self {
            Self::NotStarted(_) | Self::Exited => Cause::ServerExited,
            Self::TimedOut => Cause::ServerTimeout,
            Self::BadReply | Self::Refused => Cause::BadReply,
            Self::TooLarge => Cause::ReplyTooLarge,
            Self::Flooded => Cause::Flooded,
            Self::NeedsInput => Cause::NeedsInput,
        }
    }
}

impl From<io::Error> for ServerError {
    fn from(error: io::Error) -> Self {
        Self::NotStarted(error.to_string())
    }
}
