//! The reviewer API: what a logged-in view may ask, and what it gets to draw.
//!
//! To decide, a view opens a request, draws the [`Review`], reports its binding ready, and echoes that
//! binding in its decision, all on one connection. Text in these types is raw: views make it safe.

mod bypass;
mod views;

use crate::digest::Digest;
use crate::ledger::Entry;
use crate::named_enum;
use crate::request::RequestId;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

pub use bypass::*;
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
    /// The first call on every connection. Gives [`Reply::LoggedIn`].
    Login {
        reviewer: Option<String>,
        passphrase: Passphrase,
        view: View,
    },
    /// Counts this reviewer as online, and sends [`Answer::Changed`] from then on.
    Watch,
    /// Gives [`Reply::Overview`].
    Overview,
    /// Gives [`Reply::History`]: requests in any state that hold every word of `search`, newest first.
    History {
        search: String,
        before: Option<u64>,
        limit: u32,
    },
    /// Gives [`Reply::Log`]: the last ledger entries, oldest first, of one request or of all.
    Log {
        request: Option<RequestId>,
        limit: u32,
    },
    /// Gives [`Reply::Review`], with a new binding if the request awaits a decision.
    Open {
        id: RequestId,
    },
    /// Reports that the plan with this digest has been on screen to its end.
    Ready {
        id: RequestId,
        binding: Digest,
        plan_digest: Digest,
    },
    /// Approve and execute a pending request. Done means that the receipt is stored and the run began.
    Approve {
        id: RequestId,
        binding: Digest,
    },
    /// The same, after a failed attempt, or an uncertain one, which is verified first. `checked` is the reviewer's word that the
    /// earlier attempt had no effect; [`RejectionCode::NeedsCheck`] asks for it.
    Retry {
        id: RequestId,
        binding: Digest,
        checked: bool,
    },
    /// Saying no needs a binding, but not that the plan was read to its end.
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
    /// Lets the agent ask again for something that was just denied.
    LiftDenial {
        id: RequestId,
    },
    /// Gives [`Reply::Review`] after a fresh read-only check.
    Verify {
        id: RequestId,
    },
    /// Gives [`Reply::Review`] once no attempt is running, with the first verdict if that comes soon.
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
    /// Gives [`Reply::Enrolment`]. Replacing a factor takes `current_code`; [`RejectionCode::NeedsCode`] asks for it.
    /// While an enrolment is open, no agent may use the screen.
    BeginEnrolment {
        current_code: Option<String>,
    },
    /// With a code of the new factor. After a wrong one the enrolment stays open.
    FinishEnrolment {
        code: String,
    },
    AbandonEnrolment,
    RemoveFactor {
        code: String,
    },
    /// Gives [`Reply::Granted`]. `code` may be left out if this connection gave one in the last 120 seconds;
    /// [`RejectionCode::NeedsCode`] asks for it.
    GrantBypass {
        terms: BypassTerms,
        code: Option<String>,
    },
    RevokeBypass {
        id: String,
    },
    /// Reads the configuration again, as SIGHUP does. Gives [`Reply::Overview`] once the login is checked.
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
    /// Something that a view shows may have changed. Bursts are merged.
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
    Enrolment(Enrolment),
    Granted(Box<Bypass>),
}

/// The secret of a new second factor, as an `otpauth://` address and for typing.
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
        /// Someone else decided first, the agent withdrew, or the deadline passed.
        AlreadyDecided = "already_decided",
        /// Nothing was decided. Open the request again and show what it holds now.
        BindingRefused = "binding_refused",
        NeedsCheck = "needs_check",
        /// The code was missing, wrong or already used. Ask for one.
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
