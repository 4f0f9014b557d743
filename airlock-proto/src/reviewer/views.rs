//! What the reviewer API gives a view to draw.

use std::fmt;
use std::path::PathBuf;

use crate::digest::Digest;
use crate::ledger::Source;
use crate::local::ResultCode;
use crate::named_enum;
use crate::request::{RequestId, State, Verdict};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Bypass, BypassScope};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Every request that is not final, oldest first.
    pub queue: Vec<Summary>,
    pub notices: Vec<Notice>,
    pub agents: Vec<AgentSummary>,
    pub bypasses: Vec<Bypass>,
    /// Whether the reviewer who asks has a second factor.
    pub has_factor: bool,
    /// The address of the web page, while it is served.
    pub page: Option<String>,
}

/// Something about the set-up that a reviewer should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Short enough for a banner at 80 columns.
    pub headline: String,
    /// What it means and what to do.
    pub advice: String,
    /// Whether approved requests will fail until it is mended.
    pub blocking: bool,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.headline, self.advice)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSummary {
    pub name: String,
    pub socket: PathBuf,
    pub connections: usize,
}

named_enum! {
    /// What a request waits for.
    Phase {
        /// A reviewer's approval or denial.
        Deciding = "deciding",
        Running = "running",
        /// A reviewer's retry or close, after a failed or uncertain attempt.
        Attention = "attention",
        Final = "final",
    }
}

impl Phase {
    pub fn awaits_reviewer(self) -> bool {
        matches!(self, Self::Deciding | Self::Attention)
    }
}

/// One row of the queue or the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: RequestId,
    pub agent: String,
    pub action: String,
    pub summary: String,
    pub state: State,
    pub phase: Phase,
    pub verification: Option<Verdict>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// Grows with each change. A [`Review`] with a lower one is out of date.
    pub revision: u64,
}

impl Summary {
    /// What to tell a reviewer whose decision came too late.
    pub fn why_not_decidable(&self) -> String {
        let id = self.id;
        match (self.state, self.phase) {
            (State::Cancelled, _) => {
                format!(
                    "The agent withdrew {id}, or its session ended: it is cancelled, and nothing ran."
                )
            }
            (State::Expired, _) => format!("{id} expired before this decision. Nothing ran."),
            (State::Closed, _) if self.verification == Some(Verdict::Confirmed) => {
                format!("{id} is closed, since the verifier saw its effect. It will not run again.")
            }
            (_, Phase::Attention) => {
                format!(
                    "{id} is already decided, and its attempt did not succeed. Retry or close it."
                )
            }
            (state, _) => {
                format!("{id} is already decided: it is {state}. This decision changed nothing.")
            }
        }
    }
}

/// All there is to know about one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    #[serde(flatten)]
    pub request: Summary,
    /// The agent's claim.
    pub reason: Option<String>,
    pub arguments: Map<String, Value>,
    pub link: Option<String>,
    pub warnings: Vec<String>,
    /// An identical request that was attempted shortly before this one.
    pub earlier: Option<Summary>,
    /// What an approval would run or, once it is final, what was last run.
    pub plan: Option<ShownPlan>,
    pub plan_digest: Option<Digest>,
    /// Where a local action would run, and what it would touch.
    pub conditions: Vec<Condition>,
    /// What a push would add, while it is not final.
    pub changes: Option<Changes>,
    /// Why a local action did not succeed.
    pub result_code: Option<ResultCode>,
    /// Why it can't be approved as things stand. It can still be denied or closed.
    pub obstacle: Option<String>,
    pub attempts: Vec<Attempt>,
    pub transitions: Vec<Transition>,
    pub note: Option<String>,
    pub reference: Option<u64>,
    /// A note to offer when closing, such as "GitHub refused this (422)".
    pub suggested_note: Option<String>,
    /// Whether asking again would get this denial back, so that there is something to lift.
    pub denial_holds: bool,
    /// What to suggest to a reviewer who wants more like this to run unasked.
    pub bypass_offer: Option<BypassScope>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// What the lists and the diff leave out.
    pub warnings: Vec<String>,
    /// Each id with its subject and author, oldest first.
    pub commits: Vec<Condition>,
    /// Each count of added and removed lines with its path.
    pub files: Vec<Condition>,
    pub diff: String,
    pub messages: String,
}

/// One fact that a plan binds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub label: String,
    pub text: String,
}

impl Condition {
    pub fn new(label: &str, text: impl ToString) -> Self {
        Self {
            label: label.to_owned(),
            text: text.to_string(),
        }
    }
}

/// A plan without the values of its environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownPlan {
    pub executable: PathBuf,
    pub argv: Vec<String>,
    pub stdin: Option<String>,
    pub cwd: PathBuf,
    pub timeout_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub status: AttemptStatus,
    pub code: Option<AttemptCode>,
    pub http_status: Option<u16>,
    pub started_at: Timestamp,
}

named_enum! {
    AttemptStatus {
        Running = "running",
        Succeeded = "succeeded",
        /// Certainly not started.
        Failed = "failed",
        /// May have taken effect.
        Uncertain = "uncertain",
    }
}

named_enum! {
    AttemptCode {
        MissingExecutable = "missing_executable",
        SpawnFailed = "spawn_failed",
        NonzeroExit = "nonzero_exit",
        Timeout = "timeout",
        Cancelled = "cancelled",
        Interrupted = "interrupted",
        PersistFailed = "persist_failed",
    }
}

impl AttemptCode {
    /// Whether the command certainly never started.
    pub fn is_before_start(self) -> bool {
        matches!(self, Self::MissingExecutable | Self::SpawnFailed)
    }

    pub fn status(self) -> AttemptStatus {
        if self.is_before_start() {
            AttemptStatus::Failed
        } else {
            AttemptStatus::Uncertain
        }
    }
}

impl From<ResultCode> for AttemptCode {
    fn from(code: ResultCode) -> Self {
        match code {
            ResultCode::SpawnFailed | ResultCode::TargetChanged => Self::SpawnFailed,
            ResultCode::Timeout => Self::Timeout,
            ResultCode::Cancelled => Self::Cancelled,
            _ => Self::NonzeroExit,
        }
    }
}

/// One receipt of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub at: Timestamp,
    pub state: State,
    pub source: Option<Source>,
    pub reviewer: Option<String>,
    pub rule: Option<String>,
}
