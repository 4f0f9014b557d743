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
mod passkeys;
mod subject;
mod tally;
mod views;

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::batch::BatchId;
use crate::digest::Digest;
use crate::ledger::Entry;
use crate::named_enum;
use crate::passkey::{Assertion, Passkey};
use crate::request::RequestId;
pub use batch::*;
pub use bypass::*;
pub use passkeys::*;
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
    ///
    /// `assertion` answers [`Command::DecisionPrompt`]. A login that was made with a passkey must
    /// give one with each approval and retry.
    Approve {
        id: RequestId,
        binding: Digest,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assertion: Option<Assertion>,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assertion: Option<Assertion>,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assertion: Option<Assertion>,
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
    /// Asks for the challenge that signs the approval or the retry of these requests, in this order.
    /// The reply is [`Reply::Prompt`]. No binding is used up.
    DecisionPrompt {
        requests: Vec<Bound>,
    },
    /// Asks for a challenge that works once, for this login, as proof of a second factor. The reply
    /// is [`Reply::Prompt`].
    FactorPrompt,
    /// Lists this reviewer's passkeys. The reply is [`Reply::Passkeys`].
    Passkeys,
    /// Lists every reviewer's passkeys. The reply is [`Reply::Passkeys`].
    AllPasskeys,
    /// Invites a new or present reviewer to enrol a passkey, which only the daemon's own Unix user
    /// may do. The reply is [`Reply::Invitation`]. No agent may use the screen while it is open.
    Invite {
        name: String,
    },
    /// Works like [`Command::Invite`] for this reviewer, on an answer to [`Command::FactorPrompt`].
    InviteDevice {
        assertion: Assertion,
    },
    /// Waits until an invitation is used or has ended. The reply is [`Reply::Enrolled`].
    AwaitInvitation {
        secret: Zeroizing<String>,
    },
    /// Removes a passkey, and ends the logins that were made with it. On the page this needs a
    /// second factor, as [`Command::GrantBypass`] does.
    RemovePasskey {
        fingerprint: String,
        code: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assertion: Option<Assertion>,
    },
    /// The reply is [`Reply::BypassChoices`].
    BypassChoices,
    /// The reply is [`Reply::Granted`]. `code` may be left out if this connection gave one in the
    /// last 120 seconds. Otherwise the daemon asks for it with [`RejectionCode::NeedsCode`].
    /// An answer to [`Command::FactorPrompt`] takes the place of a code.
    GrantBypass {
        terms: BypassTerms,
        code: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assertion: Option<Assertion>,
    },
    RevokeBypass {
        id: String,
    },
    /// Reads the configuration again, as SIGHUP does. The reply is [`Reply::Overview`], once the
    /// login has been checked. The daemon's own user may also send it in place of a login, and then gets
    /// [`Reply::Done`].
    Reload,
}

impl Command {
    /// An approval that no passkey signs.
    pub fn approve(id: RequestId, binding: Digest) -> Self {
        Self::Approve {
            id,
            binding,
            assertion: None,
        }
    }

    /// Works like [`Self::approve`] for several requests.
    pub fn approve_together(requests: Vec<Bound>) -> Self {
        Self::ApproveTogether {
            requests,
            assertion: None,
        }
    }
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
    Prompt(PasskeyPrompt),
    Passkeys(Vec<ListedPasskey>),
    Invitation(Invitation),
    Enrolled(Box<Passkey>),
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
        /// A passkey must sign this. Nothing was used up, so the view can ask for one and send it again.
        NeedsPasskey = "needs_passkey",
        /// A passkey's answer or an invitation was refused. Nothing was used up, and the login goes on.
        PasskeyRefused = "passkey_refused",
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

/// Whether two names are one reviewer's. Logins, roles and the audit must agree that letter case doesn't count.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}
