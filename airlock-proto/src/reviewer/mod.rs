//! Defines the messages between the daemon and a reviewer's view, such as the console.
//!
//! To decide a request, a view opens it, draws the [`Review`], sends [`Command::Ready`] and then
//! sends the decision, all on one connection. The last two carry the review's binding, a token that
//! ties the decision to what was shown. The commands that end in `Together` do the same for the
//! steps of a batch, or for any requests that the reviewer has marked.
//!
//! Text in these types is not escaped, so a view must make it safe before showing it.

mod batch;
mod bypass;
mod subject;
mod tally;
mod views;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::batch::BatchId;
use crate::digest::Digest;
use crate::ledger::Entry;
use crate::named_enum;
use crate::request::RequestId;
pub use batch::*;
pub use bypass::*;
pub use subject::*;
pub use tally::*;
pub use views::*;

pub type Passphrase = Zeroizing<String>;

/// One frame from a view. Calls after the login may overlap; `id` pairs each with its answer.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub id: u64,
    pub command: Command,
}

named_enum! {
    View { Console = "console", Cli = "cli" }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// This must be the first call on every connection. The reply is [`Reply::LoggedIn`].
    Login {
        reviewer: Option<String>,
        passphrase: Passphrase,
        view: View,
    },
    /// Counts this reviewer as online, and subscribes to [`Answer::Changed`].
    Watch,
    /// The reply is [`Reply::Overview`].
    Overview,
    /// Finds the requests, in any state, that contain every word of `search`. The reply is
    /// [`Reply::History`], with the newest first.
    History {
        search: String,
        before: Option<u64>,
        limit: u32,
    },
    /// Reads the latest ledger entries of one request or of all. The reply is [`Reply::Log`], with
    /// the oldest first.
    Log {
        request: Option<RequestId>,
        limit: u32,
    },
    /// The reply is [`Reply::Review`]. It has a new binding if the request is waiting for a
    /// decision.
    Open {
        id: RequestId,
    },
    /// Fetches the subjects of reviews that have [`Subject::Loading`]. The reply is [`Reply::Subjects`].
    /// It comes within seconds and has at least one of them, so a view asks again for the rest. No decision
    /// waits for it.
    Subjects {
        ids: Vec<RequestId>,
    },
    /// Reports that the plan with this digest has been shown to its end.
    Ready {
        id: RequestId,
        binding: Digest,
        plan_digest: Digest,
    },
    /// Approves and runs a pending request. [`Reply::Done`] means that the receipt is stored and
    /// the run has started.
    Approve {
        id: RequestId,
        binding: Digest,
    },
    /// Runs a request again after a failed or uncertain attempt. An uncertain one is verified
    /// first.
    ///
    /// `checked` means that the reviewer confirms that the earlier attempt had no effect. The
    /// daemon asks for that with [`RejectionCode::NeedsCheck`].
    Retry {
        id: RequestId,
        binding: Digest,
        checked: bool,
    },
    /// Denies a request. This needs a binding, but the plan need not have been read to its end.
    Deny {
        id: RequestId,
        binding: Digest,
        note: Option<String>,
    },
    /// Gives up on a request whose attempt failed or is uncertain.
    Close {
        id: RequestId,
        binding: Digest,
        note: Option<String>,
        manually_executed: bool,
    },
    /// The reply is [`Reply::Batch`]. Each step is as [`Command::Open`] would give it.
    OpenBatch {
        id: BatchId,
    },
    /// Works like [`Command::Ready`] for each request.
    ReadyTogether {
        requests: Vec<Shown>,
    },
    /// Approves all of these pending requests or none. [`Reply::Done`] means that the decision is
    /// stored. Each request is then [`Phase::Queued`] until its turn comes.
    ///
    /// Unless its batch is independent, a step can be approved only if each step before it is
    /// named too, or is already queued, running or executed. Steps that are left out stay pending.
    ApproveTogether {
        requests: Vec<Bound>,
    },
    /// Denies all of these pending requests or none.
    DenyTogether {
        requests: Vec<Bound>,
        note: Option<String>,
    },
    /// Waits until none of these is running, or can start without another decision. The reply is
    /// [`Reply::Reviews`], in the same order, with the first verdicts that arrive soon.
    AwaitTogether {
        ids: Vec<RequestId>,
    },
    /// Lets the agent ask again for something that was just denied.
    LiftDenial {
        id: RequestId,
    },
    /// Runs a new read-only check for the request's effect. The reply is [`Reply::Review`].
    Verify {
        id: RequestId,
    },
    /// Waits until no attempt is running. The reply is [`Reply::Review`], and includes the first
    /// verdict if that arrives soon.
    AwaitAttempt {
        id: RequestId,
    },
    AddReviewer {
        name: String,
        passphrase: Passphrase,
    },
    RemoveReviewer {
        name: String,
    },
    ChangePassphrase {
        passphrase: Passphrase,
    },
    /// Starts setting up a second factor. The reply is [`Reply::Enrolment`]. No agent may use the
    /// screen while an enrolment is open.
    ///
    /// Replacing a factor needs `current_code`, which the daemon asks for with
    /// [`RejectionCode::NeedsCode`].
    BeginEnrolment {
        current_code: Option<String>,
    },
    /// Confirms the new factor with one of its codes. After a wrong code, the enrolment stays open.
    FinishEnrolment {
        code: String,
    },
    AbandonEnrolment,
    RemoveFactor {
        code: String,
    },
    /// The reply is [`Reply::BypassChoices`].
    BypassChoices,
    /// The reply is [`Reply::Granted`]. `code` may be left out if this connection gave one in the
    /// last 120 seconds. Otherwise the daemon asks for it with [`RejectionCode::NeedsCode`].
    GrantBypass {
        terms: BypassTerms,
        code: Option<String>,
    },
    RevokeBypass {
        id: String,
    },
    /// Reads the configuration again, as SIGHUP does. The reply is [`Reply::Overview`], once the
    /// login has been checked. The daemon's own user may also send it in place of a login, and then gets
    /// [`Reply::Done`].
    Reload,
}

/// One frame from the daemon.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    To {
        id: u64,
        result: Result<Reply, Rejection>,
    },
    /// Something that a view shows may have changed. Several quick changes are sent as one.
    Changed,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done,
    LoggedIn {
        reviewer: String,
    },
    Overview(Box<Overview>),
    /// Pass `next` as `before` for the following page.
    History {
        requests: Vec<Summary>,
        next: Option<u64>,
    },
    Log(Vec<Entry>),
    Review(Box<Review>),
    Reviews(Vec<Review>),
    Batch(BatchReview),
    /// None of these is [`Subject::Loading`].
    Subjects(Vec<(RequestId, Subject)>),
    Enrolment(Enrolment),
    Granted(Box<Bypass>),
    BypassChoices(Vec<BypassChoice>),
}

/// The secret of a new second factor, both as an `otpauth://` URI and as a key to type in.
#[derive(Debug, Serialize, Deserialize)]
pub struct Enrolment {
    pub uri: Zeroizing<String>,
    pub key: Zeroizing<String>,
}

named_enum! {
    RejectionCode {
        LoginFailed = "login_failed",
        Throttled = "throttled",
        Invalid = "invalid",
        UnknownRequest = "unknown_request",
        /// This reviewer's roles, or a rule, don't let them do this.
        NotPermitted = "not_permitted",
        /// Another reviewer decided first, the agent cancelled the request, or it expired.
        AlreadyDecided = "already_decided",
        /// Nothing was decided. Open the request again and show what it holds now.
        BindingRefused = "binding_refused",
        NeedsCheck = "needs_check",
        /// The second factor's code was missing, wrong or already used. The view should ask for
        /// one.
        NeedsCode = "needs_code",
        /// This reviewer has no second factor yet.
        NeedsFactor = "needs_factor",
        Unavailable = "unavailable",
    }
}

/// Why a command did nothing. The message says what happened and what to do next.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    pub code: RejectionCode,
    pub message: String,
}

impl RejectionCode {
    pub fn because(self, message: impl Into<String>) -> Rejection {
        Rejection {
            code: self,
            message: message.into(),
        }
    }
}
