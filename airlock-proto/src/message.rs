//! Everything that crosses the requester socket.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::catalog::Catalog;
use crate::ledger::{Envelope, PublicKey, ReceiptError};
use crate::named_enum;
use crate::request::{RequestId, RequestView, State};

/// One frame from a requester. Calls on a connection may overlap; `id` pairs each with its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub id: u64,
    pub ask: Ask,
}

/// All that a requester can say: create, observe and withdraw. No variant decides anything.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Ask {
    /// Gives [`Reply::Status`].
    Status,
    /// Gives [`Reply::Catalog`].
    Catalog,
    /// Gives [`Reply::Created`], and waits for no person. `action` may also be spelt as its tool. `arguments` holds the
    /// parameters and `reason`, `idempotency_key`, `ttl_seconds` and `wait_seconds`, all as they were
    /// sent: the daemon reads them, so that one refusal names every problem.
    Create {
        action: String,
        arguments: Map<String, Value>,
    },
    /// The same, for a caller that can't wait for a person: what would need one is refused.
    CreateUnattended {
        action: String,
        arguments: Map<String, Value>,
    },
    /// Gives [`Reply::Request`] when the request is final and has its first verdict, or the wait is over.
    Get { id: RequestId, wait_seconds: u32 },
    /// Gives [`Reply::Requests`], newest first.
    List {
        state: Option<State>,
        limit: u32,
        cursor: Option<String>,
    },
    /// Gives [`Reply::Request`], in whatever state the request is then.
    Cancel { id: RequestId },
    /// Gives [`Reply::Request`] after a fresh read-only check.
    Verify { id: RequestId },
    /// Gives [`Reply::Receipts`].
    Receipts { id: RequestId },
    /// Gives [`Reply::Watching`], and [`Event::StatusChanged`] from then on.
    Watch,
}

/// One frame from the daemon.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Reply {
        id: u64,
        reply: Box<Reply>,
    },
    /// Without an `id` it is about the connection, or about a frame that could not be read.
    Refusal {
        id: Option<u64>,
        refusal: Refusal,
    },
    Event(Event),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Status(Status),
    Catalog(Catalog),
    /// `wait_seconds` is how long the caller should now wait with [`Ask::Get`]. Knowing the id first
    /// means that a connection lost during the wait doesn't lose the request. A local action that has
    /// ended already has its `result` here, unless the agent is at its limit of bytes in transit.
    Created {
        request: Attested,
        wait_seconds: u32,
        /// Whether it ends with this connection.
        #[serde(default)]
        is_local: bool,
    },
    Request(Attested),
    Requests {
        requests: Vec<Attested>,
        next_cursor: Option<String>,
    },
    Receipts(Vec<Envelope>),
    Watching,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The configuration was reloaded and this agent's actions differ. Sent to every connection.
    CatalogChanged,
    /// One of this agent's requests, or the number of reviewers online, changed.
    StatusChanged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub agent: String,
    /// Names this connection.
    pub session_id: String,
    pub reviewers_online: usize,
    pub pending: usize,
    pub workspace: Option<String>,
}

/// A request with the receipt of its state. The view can be had only by checking the receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attested {
    request: RequestView,
    receipt: Envelope,
}

impl Attested {
    pub fn new(request: RequestView, receipt: Envelope) -> Self {
        Self { request, receipt }
    }

    /// Enough to go on waiting, without the cost of a signature check. Not for reporting.
    pub fn unchecked_id(&self) -> RequestId {
        self.request.id
    }

    pub fn without_result(mut self) -> Self {
        self.request.result = None;
        self
    }

    pub fn check(self, key: &PublicKey) -> Result<RequestView, ReceiptError> {
        let (entry, _) = self.receipt.open(key)?;
        let receipt_matches = entry.request_id == Some(self.request.id)
            && entry.request_digest == Some(self.request.digest)
            && entry.state() == Some(self.request.state);
        if receipt_matches {
            Ok(self.request)
        } else {
            Err(ReceiptError::OtherSubject)
        }
    }
}

named_enum! {
    ErrorCode {
        InvalidArguments = "invalid_arguments",
        NotPermitted = "not_permitted",
        UnknownRequest = "unknown_request",
        IdempotencyConflict = "idempotency_conflict",
        LimitReached = "limit_reached",
        Unavailable = "unavailable",
    }
}

/// The answer to a call that made no request. It never says how to switch the gate off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
}

impl ErrorCode {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal {
            code: self,
            message: message.into(),
        }
    }
}
