//! One run of a request, and what is kept of how it ended.

use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::reviewer::{self, AttemptCode, AttemptStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Answer;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub status: AttemptStatus,
    pub code: Option<AttemptCode>,
    pub http_status: Option<u16>,
    pub started_at: Timestamp,
    #[serde(flatten)]
    pub details: AttemptDetails,
}

/// What was learnt from a command's output before it was dropped. The first release stored none of this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// One of the action's own parameters, which GitHub found invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause_field: Option<String>,
    /// How one of the owner's own commands exited, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The number or id of what the reply says was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<OutputDigest>,
}

/// All that is stored of the output that an agent was given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputDigest {
    /// It is keyed, so that a short output can't be found by guessing.
    pub digest: Digest,
    pub bytes: usize,
}

impl Attempt {
    /// Whether the command or the server itself said that it failed, in output that the agent was given.
    pub fn was_answered_with_failure(&self) -> bool {
        self.details.output.is_some() && self.code == Some(AttemptCode::NonzeroExit)
    }

    /// This is false only if the attempt never started or was refused.
    pub fn may_have_taken_effect(&self) -> bool {
        match self.details.cause {
            Some(cause) => !cause.shows_nothing_was_done(),
            // The first release stored no cause, but its 4xx is a refusal all the same.
            None => {
                self.status != AttemptStatus::Failed && !matches!(self.http_status, Some(400..500))
            }
        }
    }
}

impl From<&Attempt> for reviewer::Attempt {
    fn from(attempt: &Attempt) -> Self {
        Self {
            status: attempt.status,
            code: attempt.code,
            http_status: attempt.http_status,
            cause: attempt.details.cause,
            cause_field: attempt.details.cause_field.clone(),
            exit_code: attempt.details.exit_code,
            started_at: attempt.started_at,
        }
    }
}

/// All that is kept of a credentialed run. The default is a success.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// This is `None` if the command returned success.
    pub code: Option<AttemptCode>,
    pub http_status: Option<u16>,
    pub details: AttemptDetails,
    /// This goes to the agent from memory, and is never stored.
    pub answer: Option<Answer>,
}

impl Outcome {
    /// An attempt whose output goes to the agent. If that reports a failure, the request closes with it.
    pub fn answered(answer: Answer) -> Self {
        let mut outcome = Self::default();
        if answer.has_failed {
            outcome.code = Some(AttemptCode::NonzeroExit);
            outcome.details.cause = Some(Cause::CommandFailed);
        }
        outcome.answer = Some(answer);
        outcome
    }

    /// An attempt that ended without a reply from the provider.
    pub fn failed(code: AttemptCode) -> Self {
        let mut outcome = Self::default();
        outcome.fail(code);
        outcome
    }

    pub fn failed_because(code: AttemptCode, cause: Cause) -> Self {
        let mut outcome = Self::failed(code);
        outcome.details.cause = Some(cause);
        outcome
    }

    /// Turns a success into a failure of which nothing more is known.
    pub fn fail(&mut self, code: AttemptCode) {
        self.code = Some(code);
        self.details.cause = Some(if code.is_before_start() {
            Cause::NotStarted
        } else {
            Cause::NoReply
        });
    }
}

/// All that is stored of how a local action ended.
#[derive(Clone, Copy)]
pub struct LocalEnd {
    /// This is `None` if the action succeeded.
    pub code: Option<ResultCode>,
    pub output: Option<OutputDigest>,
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
