//! Defines every message that crosses the requester socket, between an agent and the daemon.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::batch::{AttestedBatch, BatchId, Step};
use crate::catalog::Catalog;
use crate::ledger::{Envelope, PublicKey, ReceiptError};
use crate::named_enum;
use crate::request::{RequestId, RequestView, State};
use crate::transfer::{Need, Part};

/// One frame from a requester. Calls on a connection may overlap; `id` pairs each with its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub id: u64,
    pub ask: Ask,
}

/// Everything that a requester can ask for. It can create, follow and cancel requests, but no
/// variant approves or denies one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Ask {
    /// The reply is [`Reply::Status`].
    Status,
    /// The reply is [`Reply::Catalog`].
    Catalog,
    /// Creates a request. The reply is [`Reply::Created`], and doesn't wait for a reviewer.
    ///
    /// `action` is the name of the action or of its tool. `arguments` holds the parameters and
    /// `reason`, `idempotency_key`, `ttl_seconds` and `wait_seconds`, exactly as they were sent.
    /// The daemon parses them all, so that one refusal can name every problem.
    Create {
        action: String,
        arguments: Map<String, Value>,
    },
    /// Works like `Create`, but a request that would need a reviewer is refused.
    CreateUnattended {
        action: String,
        arguments: Map<String, Value>,
    },
    /// Works like `Create`, and offers to send the checkout or file that the argument `path` names.
    /// Only a call that makes such an offer is ever sent an [`Answer::Need`].
    CreateWithSource {
        action: String,
        arguments: Map<String, Value>,
        /// The checkout that the requester works in, unless `path` is absolute.
        working_checkout: Option<String>,
    },
    /// Creates a request for every step, or for none. The reply is [`Reply::BatchCreated`].
    ///
    /// `options` holds `reason`, `independent`, `idempotency_key`, `ttl_seconds` and `wait_seconds`,
    /// exactly as they were sent.
    CreateBatch {
        steps: Vec<Step>,
        options: Map<String, Value>,
    },
    /// The reply is [`Reply::Batch`]. It comes when every step is final and has its first verdict,
    /// when an attempt has failed and nothing else is under way, or after `wait_seconds`.
    GetBatch { id: BatchId, wait_seconds: u32 },
    /// Cancels every step that can still be cancelled. The reply is [`Reply::Batch`].
    CancelBatch { id: BatchId },
    /// Answers an [`Answer::Need`]. The reply is [`Reply::Supplied`], once the part has been taken.
    Supply { transfer: u64, part: Part },
    /// The reply is [`Reply::Request`]. It comes when the request is final and has its first
    /// verdict, or after `wait_seconds`.
    Get { id: RequestId, wait_seconds: u32 },
    /// The reply is [`Reply::Requests`], with the newest request first.
    List {
        state: Option<State>,
        limit: u32,
        cursor: Option<String>,
    },
    /// Tries to cancel a request. The reply is [`Reply::Request`], whether or not that worked.
    Cancel { id: RequestId },
    /// Runs a new read-only check for the request's effect. The reply is [`Reply::Request`].
    Verify { id: RequestId },
    /// The reply is [`Reply::Receipts`].
    Receipts { id: RequestId },
    /// Subscribes to [`Event::StatusChanged`]. The reply is [`Reply::Watching`].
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
    /// A refusal without an `id` is about the connection, or about a frame that could not be read.
    Refusal {
        id: Option<u64>,
        refusal: Refusal,
    },
    Event(Event),
    /// The call `id` stays open until this has been answered with [`Ask::Supply`].
    Need {
        id: u64,
        transfer: u64,
        need: Need,
        /// The step of a batch whose `path` is meant. The first step is 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        step: Option<usize>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Status(Status),
    Catalog(Catalog),
    /// The request was stored. The caller should now wait up to `wait_seconds` with [`Ask::Get`].
    /// It gets the id first so that it can find the request again if the connection is lost.
    ///
    /// A local action that has already ended includes its `result`, unless the agent has reached
    /// its limit of buffered bytes.
    Created {
        request: Attested,
        wait_seconds: u32,
        /// Whether this is a local action, which is cancelled when the connection closes.
        #[serde(default)]
        is_local: bool,
    },
    Request(Attested),
    /// The batch was stored. The caller should now wait up to `wait_seconds` with [`Ask::GetBatch`].
    BatchCreated {
        batch: AttestedBatch,
        wait_seconds: u32,
    },
    Batch(AttestedBatch),
    Requests {
        requests: Vec<Attested>,
        next_cursor: Option<String>,
    },
    Receipts(Vec<Envelope>),
    Watching,
    Supplied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A reload changed this agent's actions. Every connection gets this event.
    CatalogChanged,
    /// One of this agent's requests, or the number of reviewers online, changed.
    StatusChanged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub agent: String,
    /// The id of this connection.
    pub session_id: String,
    pub reviewers_online: usize,
    pub pending: usize,
    pub workspace: Option<String>,
}

/// A request together with the signed receipt for its state. The only way to read the request is
/// [`Attested::check`], which verifies the receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attested {
    request: RequestView,
    receipt: Envelope,
}

impl Attested {
    pub fn new(request: RequestView, receipt: Envelope) -> Self {
        Self { request, receipt }
    }

    /// Returns the id without the cost of checking the signature. Use it to keep waiting, but never
    /// to report a state.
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

/// The answer to a call that was refused and made no request. Its message never says how to turn
/// the gate off.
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
