//! Defines the data that the daemon sends for a reviewer's view to draw.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Bypass, BypassOffer, BypassScope, Restriction, Subject, Tally};
use crate::batch::{Place, Queued};
use crate::cause::{Cause, Remark};
use crate::digest::Digest;
use crate::ledger::Source;
use crate::local::ResultCode;
use crate::named_enum;
use crate::request::{RequestId, State, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Every request that is not final, oldest first.
    pub queue: Vec<Summary>,
    pub notices: Vec<Notice>,
    pub agents: Vec<AgentSummary>,
    pub bypasses: Vec<Bypass>,
    /// Whether the logged-in reviewer has a second factor.
    pub has_factor: bool,
    /// Whether the logged-in reviewer has a passkey that works at the page's address.
    #[serde(default)]
    pub has_passkey: bool,
    /// Whether this login was made with a passkey, and so signs each approval.
    #[serde(default)]
    pub must_sign: bool,
    /// Without roles, every reviewer may decide everything.
    #[serde(default)]
    pub has_roles: bool,
    /// The address of the web page, while it is served.
    pub page: Option<String>,
}

/// Something about the set-up that a reviewer should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The headline is short enough for a banner 80 columns wide.
    pub headline: String,
    /// What the notice means and what to do about it.
    pub advice: String,
    /// Whether requests will be refused or fail until the problem is fixed.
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
    /// What a request is waiting for.
    Phase {
        /// It waits for a reviewer to approve or deny it.
        Deciding = "deciding",
        /// It is pending but needs no decision, and runs when its turn comes.
        Queued = "queued",
        Running = "running",
        /// An attempt failed or is uncertain, and it waits for a reviewer to retry or close it.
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
    /// Its place in its batch, if it is a step of one.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// This is set while it needs no decision, and only waits for its turn to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued: Option<Queued>,
    /// The number of an earlier step whose attempt failed. This can't be approved until that is retried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<usize>,
    /// This is set while it waits for a reviewer, if there are roles or a rule asks for more than one plain approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approvals: Option<Tally>,
    /// What keeps the login that this was sent to from approving it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restriction: Option<Restriction>,
    pub verification: Option<Verdict>,
    /// Why the last attempt did not succeed.
    pub cause: Option<Cause>,
    pub attempt_count: usize,
    /// Whether any attempt succeeded or is in doubt.
    pub may_have_taken_effect: bool,
    /// When a request that only a different one can mend closes by itself.
    pub closes_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// This increases with each change. A [`Review`] with a lower revision is out of date.
    pub revision: u64,
    /// The latest approval, denial, closing or withdrawal, with who made it and when.
    #[serde(default)]
    pub decision: Option<Transition>,
    #[serde(default)]
    pub ended_at: Option<Timestamp>,
}

impl Summary {
    /// Whether a reviewer should retry or close it. A request that closes by itself calls for nobody's attention.
    pub fn needs_attention(&self) -> bool {
        self.phase == Phase::Attention && self.closes_at.is_none()
    }

    /// Whether it waits for a decision, and no earlier step stands in the way of its approval.
    pub fn awaits_approval(&self) -> bool {
        self.phase == Phase::Deciding && self.held_by.is_none()
    }

    /// Says whether a request took effect, given that its last attempt did not succeed.
    pub fn whether_it_happened(&self) -> &'static str {
        match self.verification {
            Some(Verdict::Confirmed) => "Done: the verifier saw its effect.",
            _ if !self.may_have_taken_effect => "Not done.",
            Some(Verdict::Contradicted) => {
                "Not done: the verifier looked, and the effect is not there."
            }
            _ if self.cause.is_some_and(Cause::shows_nothing_was_done) => {
                "The last attempt did nothing, but whether an earlier one did is not known."
            }
            _ if self.phase == Phase::Final => "Whether it took effect is not known.",
            _ => "It may have taken effect.",
        }
    }

    /// When it ends by itself, unless an attempt is running then.
    pub fn deadline(&self) -> Timestamp {
        self.closes_at
            .map_or(self.expires_at, |at| at.min(self.expires_at))
    }

    /// Returns the message for a reviewer whose decision came too late.
    pub fn why_not_decidable(&self) -> String {
        let id = self.id;
        match (self.state, self.phase) {
            (State::Cancelled, _) if self.cause == Some(Cause::EarlierStep) => {
                format!(
                    "{id} is cancelled, since an earlier step of its batch did not go through. Nothing ran."
                )
            }
            (_, Phase::Queued) => {
                format!(
                    "{id} needs no decision, and runs in its turn. This decision changed nothing."
                )
            }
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

/// Everything that a reviewer is shown about one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    #[serde(flatten)]
    pub request: Summary,
    /// The reason that the agent gave. Nothing has verified it.
    pub reason: Option<String>,
    pub arguments: Map<String, Value>,
    pub link: Option<String>,
    pub warnings: Vec<String>,
    /// What the request points at. A request that has no subject, or awaits no decision, has `None`.
    #[serde(default)]
    pub subject: Option<Subject>,
    /// A warning that takes the place of the subject's own, if the subject can't be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning_if_unread: Option<String>,
    /// What the request would post or write, in the order in which to show it.
    #[serde(default)]
    pub content: Vec<Field>,
    /// An identical request that was attempted shortly before this one.
    pub earlier: Option<Summary>,
    /// The plan that an approval would run or, once the request is final, the plan that last ran.
    pub plan: Option<ShownPlan>,
    pub plan_digest: Option<Digest>,
    /// Where a local action would run, and what it would touch.
    pub conditions: Vec<Condition>,
    /// What a push would add. It is present only until the request is final.
    pub changes: Option<Changes>,
    /// Why a local action did not succeed.
    pub result_code: Option<ResultCode>,
    /// Why the request can't be approved at the moment. It can still be denied or closed.
    pub obstacle: Option<String>,
    pub attempts: Vec<Attempt>,
    pub transitions: Vec<Transition>,
    pub note: Option<String>,
    pub reference: Option<u64>,
    pub remark: Option<Remark>,
    /// Whether the effect was confirmed once, and a later check found something else.
    pub changed_since: bool,
    /// A note to offer when closing, such as "GitHub refused this (422)".
    pub suggested_note: Option<String>,
    /// Whether an identical request would be denied automatically, until a reviewer lifts the
    /// denial.
    pub denial_holds: bool,
    /// The bypasses to suggest to a reviewer who wants similar requests to run without review, the narrowest first.
    #[serde(default)]
    pub bypass_offers: Vec<BypassOffer>,
    /// The scope of the first offer, for scripts that read only this field.
    pub bypass_offer: Option<BypassScope>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<Digest>,
}

/// One part of what a request would post or write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub value: Value,
    /// Whether it is written for people to read, as a title or a body is.
    pub is_prose: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// These say what was left out of the lists and the diff.
    pub warnings: Vec<String>,
    /// The id of each commit with its subject and author, oldest first.
    pub commits: Vec<Condition>,
    /// The counts of added and removed lines in each file, with its path.
    pub files: Vec<Condition>,
    pub diff: String,
    pub messages: String,
    /// An annotated tag's name, tagger and message, as they are sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotation: Option<String>,
    /// The commits that a force takes off the branch, in the form of `commits`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<Condition>,
    /// The commits that come with the branch which a new branch or a tag leaves, and that the
    /// default branch lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Condition>,
}

/// One labelled fact about a plan, such as where it runs.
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

/// A plan as a reviewer sees it, without the values of its environment variables.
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
    pub cause: Option<Cause>,
    /// The parameter that GitHub found invalid.
    pub cause_field: Option<String>,
    /// How one of the owner's own commands exited, if it failed.
    pub exit_code: Option<i32>,
    pub started_at: Timestamp,
}

named_enum! {
    AttemptStatus {
        Running = "running",
        Succeeded = "succeeded",
        /// The command certainly did not start.
        Failed = "failed",
        /// The command started and did not succeed. It may have taken effect, unless its cause is a refusal.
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

/// One change of a request's state, as its receipt records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub at: Timestamp,
    pub state: State,
    pub source: Option<Source>,
    pub reviewer: Option<String>,
    pub rule: Option<String>,
    /// Everyone who approved, if the approval rests on votes. `reviewer` is the last of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
}
