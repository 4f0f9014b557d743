//! Defines a request as the agent sees it, which never includes its plan, binding or attempts.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::batch::{Place, Queued};
use crate::cause::Cause;
use crate::digest::Digest;
pub use crate::id::{BadId, RequestId};
use crate::named_enum;

named_enum! {
    State {
        /// The request is valid and stored, and waits for a decision.
        Pending = "pending",
        /// A stored attempt was authorised. Nothing is known to have run.
        Approved = "approved_for_execution",
        /// The action reported success, and that result was stored.
        Executed = "executed",
        Denied = "denied",
        Expired = "expired",
        Cancelled = "cancelled",
        /// No further attempt will be made. An earlier one may have taken effect.
        Closed = "closed",
        /// A reviewer states that they did it by hand.
        ManuallyExecuted = "manually_executed",
    }
}

impl State {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Approved)
    }
}

named_enum! {
    /// What a read-only check found when it looked for a request's effect.
    Verdict { Confirmed = "confirmed", Contradicted = "contradicted", Unknown = "unknown" }
}

/// How many reviewers have approved a request, and how many must.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approvals {
    pub have: usize,
    pub need: usize,
}

impl fmt::Display for Approvals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} approvals", self.have, self.need)
    }
}

/// Returns the value whose digest is a request's digest.
pub fn digest_input(action: &str, version: u32, arguments: &Map<String, Value>) -> Value {
    serde_json::json!({"action": action, "version": version, "arguments": arguments})
}

/// A request as it is returned by every tool that makes or looks up one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestView {
    pub id: RequestId,
    pub action: String,
    pub digest: Digest,
    pub state: State,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// Says what has happened and what to do next, for a model that sees only tool results.
    pub next: String,
    /// How the arguments were understood, in one line.
    pub summary: String,
    /// Its place in its batch, if it is a step of one.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// This is set while it needs no decision, and only waits for its turn to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued: Option<Queued>,
    /// This is set while it waits for the approvals of several reviewers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<Approvals>,
    /// What the agent should know even if the request succeeds. `next` says it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The note that the reviewer left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verdict>,
    /// The number or id of what was created, such as an issue, a release or a workflow run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<u64>,
    /// Whether the effect was confirmed once, and a later check found something else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed_since: bool,
    /// Why the last attempt did not succeed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The parameter that GitHub found invalid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause_field: Option<String>,
    /// Whether it was attempted, and every attempt was refused or never started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nothing_was_done: bool,
    /// The output of an action that returns it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Map<String, Value>>,
}

impl RequestView {
    /// Whether a reviewer has yet to approve or deny it.
    pub fn awaits_decision(&self) -> bool {
        self.state == State::Pending && self.queued.is_none()
    }

    /// Whether it is still open after an attempt that did not succeed.
    pub fn is_open_after_failure(&self) -> bool {
        self.state == State::Approved && self.cause.is_some()
    }

    /// Whether it can't run until a reviewer approves or retries it.
    pub fn needs_reviewer(&self) -> bool {
        self.awaits_decision() || self.is_open_after_failure()
    }
}
