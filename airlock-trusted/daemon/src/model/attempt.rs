//! One run of a request, and what is kept of how it ended.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::reviewer::{self, AttemptCode, AttemptStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub status: AttemptStatus,
    pub code: Option<AttemptCode>,
    pub http_status: Option<u16>,
    pub started_at: Timestamp,
}

impl From<&Attempt> for reviewer::Attempt {
    fn from(attempt: &Attempt) -> Self {
        Self {
            status: attempt.status,
            code: attempt.code,
            http_status: attempt.http_status,
            started_at: attempt.started_at,
        }
    }
}

/// All that survives of a credentialed run.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// This is `None` if the command returned success.
    pub code: Option<AttemptCode>,
    pub http_status: Option<u16>,
}

impl Outcome {
    /// An attempt that ended without a reply from the provider.
    pub fn failed(code: AttemptCode) -> Self {
        Self {
            code: Some(code),
            http_status: None,
        }
    }
}

/// All that is stored of how a local action ended.
#[derive(Clone, Copy)]
pub struct LocalEnd {
    /// This is `None` if the action succeeded.
    pub code: Option<ResultCode>,
    /// The keyed digest and the length of the output that the agent was given.
    pub output: Option<(Digest, usize)>,
    pub source: Source,
}

impl LocalEnd {
    pub fn cancelled(source: Source) -> Self {
        Self {
            code: Some(ResultCode::Cancelled),
            output: None,
            source,
        }
    }
}
