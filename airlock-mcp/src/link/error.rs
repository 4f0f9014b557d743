//! Describes the ways in which a call to the daemon can fail.

use std::io;
use std::path::{Path, PathBuf};

use airlock_proto::message::{ErrorCode, Refusal};

#[derive(Clone, Debug, thiserror::Error)]
pub enum LinkError {
    /// The socket could not be opened, so nothing was sent.
    #[error("Airlock's daemon can't be reached at {}: {}", .socket.display(), advice(.socket, *.cause))]
    Down {
        socket: PathBuf,
        cause: io::ErrorKind,
    },
    /// The connection closed or timed out. The daemon may have received the call.
    #[error(
        "Airlock's daemon stopped answering. Try again shortly; if it has stopped, `airlock-trusted` starts it."
    )]
    Lost,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "Airlock's daemon is an older version, which has no batches. Nothing was done. Ask for each step by itself, or have its owner upgrade it and start it again."
    )]
    NoBatches,
    /// The daemon's answer could not be read or verified.
    #[error("{0}")]
    Untrusted(String),
}

fn advice(socket: &Path, cause: io::ErrorKind) -> String {
    use io::ErrorKind::{ConnectionRefused, InvalidInput, NotFound, PermissionDenied};
    match cause {
        NotFound if !socket.parent().is_some_and(Path::exists) => {
            "that folder doesn't exist. Check --home or --socket; its owner sets it up and starts it with `airlock-trusted`.".to_owned()
        }
        NotFound | ConnectionRefused => {
            "it is not running there. Its owner starts it with `airlock-trusted`; then try again.".to_owned()
        }
        PermissionDenied => "this user may not open that socket, or a harness's sandbox blocks it. In a sandbox, use Airlock's MCP tools instead, and get_request to wait. Otherwise tell the daemon's owner.".to_owned(),
        InvalidInput => "a socket's path is limited to 107 bytes. Name a shorter one with --socket.".to_owned(),
        other => format!("{other}. Check the path, and that `airlock-trusted` is running."),
    }
}

impl LinkError {
    pub(super) fn unreadable() -> Self {
        Self::Untrusted(
            "The daemon's answer can't be read. Use the same version of Airlock on both sides."
                .to_owned(),
        )
    }

    /// Once a call that creates something has been sent, only a refusal shows that it made nothing.
    pub(super) fn after_asking(self) -> Self {
        match self {
            Self::Refused(_) => self,
            cause => Self::Untrusted(format!(
                "The request may have been stored: look for it (list_requests, or `airlock status`) before \
                 asking again. {cause}"
            )),
        }
    }

    /// Whether the error is one that a stopped or restarting daemon would cause.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Down { .. } | Self::Lost => true,
            Self::Refused(refusal) => refusal.code == ErrorCode::Unavailable,
            Self::NoBatches | Self::Untrusted(_) => false,
        }
    }
}

impl From<LinkError> for Refusal {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Refused(refusal) => refusal,
            other => ErrorCode::Unavailable.because(other.to_string()),
        }
    }
}
