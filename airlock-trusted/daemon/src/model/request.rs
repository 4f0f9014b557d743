//! A request, as it is stored and sealed.

use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Attempt, BootTime, CommandSpec, Decision, Finding, Lapse, Prepared, Requirement, StepOf, Vote,
};

/// An action's arguments in their normal form, with defaults filled in.
pub type Arguments = Map<String, Value>;

/// What was asked. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub id: RequestId,
    pub agent: String,
    pub action: String,
    pub version: u32,
    /// For an action whose arguments are not stored, this is only a preview of them.
    pub arguments: Arguments,
    /// The digest of the action, its version and the arguments.
    pub digest: Digest,
    /// Two requests are identical if they have the same identity.
    pub identity: Digest,
    pub summary: String,
    pub reason: Option<String>,
    /// The id of the requester's frame, and its place among the frames of its connection.
    pub message: (u64, u64),
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// An identical request that had just been attempted.
    pub earlier: Option<RequestId>,
    #[serde(default)]
    pub prepared: Prepared,
    /// The session with which the request ends, unless it outlives its session.
    #[serde(default)]
    pub session: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepOf>,
    /// What the rules asked of its approvals when it was made. A later change of the rules can only add to this.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    #[serde(flatten)]
    pub marks: OwnerMarks,
}

/// What the owner had said of an own action or a server's tool when it was asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnerMarks {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub returns_output: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
}

/// The sealed JSON of a request. Only the store changes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestRow {
    pub facts: Facts,
    pub state: State,
    pub attempts: Vec<Attempt>,
    /// The command of the last attempt. A local action's command is never stored.
    pub last_command: Option<CommandSpec>,
    pub plan_digest: Option<Digest>,
    pub result_code: Option<ResultCode>,
    pub note: Option<String>,
    /// The verifier's latest answer since the last attempt began.
    #[serde(default)]
    pub finding: Option<Finding>,
    /// Who or what ended the request, unless a successful command did.
    #[serde(default)]
    pub ended_by: Option<Source>,
    /// Why it was cancelled, if Airlock did that by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cancelled_for: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Why it last went back to the reviewers while it waited for its turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapse: Option<Lapse>,
    /// The votes for its next run, while that needs more of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub votes: Vec<Vote>,
    /// When the last attempt ended, or when it began if it is still running.
    pub attempted_at: Option<Timestamp>,
    /// Until this time, an identical request gets this denial back.
    pub denial_holds_until: Option<Timestamp>,
    /// When it was denied or its last attempt ended, on a clock that is never corrected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed_from: Option<BootTime>,
    /// The `seq` of the receipt for `state`.
    pub receipt_seq: u64,
    /// The `seq` of the request's last entry. It exposes a row that was put back to an earlier version.
    pub revision: u64,
}

impl RequestRow {
    pub fn pending(facts: Facts) -> Self {
        Self {
            facts,
            state: State::Pending,
            attempts: Vec::new(),
            last_command: None,
            plan_digest: None,
            result_code: None,
            note: None,
            finding: None,
            ended_by: None,
            cancelled_for: None,
            lapse: None,
            votes: Vec::new(),
            decision: None,
            ended_at: None,
            attempted_at: None,
            denial_holds_until: None,
            timed_from: None,
            receipt_seq: 0,
            revision: 0,
        }
    }
}
