//! Defines a batch as the agent sees it: a list of ordinary requests that are made together.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use crate::id::BatchId;
use crate::id::RequestId;
use crate::ledger::{PublicKey, ReceiptError};
use crate::message::Attested;
use crate::named_enum;
use crate::request::RequestView;
use crate::text::excerpt;

/// One step of a batch that is being asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The name of the action or of its tool.
    pub action: String,
    /// The action's parameters as they were sent. A `reason` among them replaces the batch's.
    pub arguments: Map<String, Value>,
    /// Offers to send the checkout or file that the argument `path` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceOffer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceOffer {
    /// The checkout that the requester works in, unless `path` is absolute.
    pub working_checkout: Option<String>,
}

/// Where a request stands in its batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub batch: BatchId,
    /// The first step is 1.
    pub step: usize,
    pub step_count: usize,
    /// Whether every step is tried, whatever becomes of the others.
    pub independent: bool,
}

named_enum! {
    /// Why a pending request needs no decision, and only waits for its turn to run.
    Queued {
        /// A reviewer approved it together with other requests.
        Approved = "approved",
        /// It is a step of a batch, and a rule or a bypass lets it run without review.
        Allowed = "allowed",
    }
}

/// A batch as it is returned by every tool that makes or looks up one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchView {
    pub id: BatchId,
    /// Every step, in order.
    pub requests: Vec<RequestView>,
    /// Says how far the batch has come and what to do next.
    pub next: String,
}

/// A batch with the signed receipt of each step. The only way to read it is [`AttestedBatch::check`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttestedBatch {
    id: BatchId,
    requests: Vec<Attested>,
    next: String,
}

impl AttestedBatch {
    pub fn new(id: BatchId, requests: Vec<Attested>, next: String) -> Self {
        Self { id, requests, next }
    }

    /// Returns the id without the cost of checking the signatures.
    pub fn unchecked_id(&self) -> BatchId {
        self.id
    }

    /// Verifies each step's receipt, and that the steps are all of this batch's, in order.
    pub fn check(self, key: &PublicKey) -> Result<BatchView, ReceiptError> {
        let step_count = self.requests.len();
        let mut requests = Vec::new();
        for (step, request) in (1..).zip(self.requests) {
            let request = request.check(key)?;
            let is_in_place = request.place.is_some_and(|place| {
                place.batch == self.id && place.step == step && place.step_count == step_count
            });
            if !is_in_place {
                return Err(ReceiptError::OtherSubject);
            }
            requests.push(request);
        }
        if requests.is_empty() {
            return Err(ReceiptError::OtherSubject);
        }
        Ok(BatchView {
            id: self.id,
            requests,
            next: self.next,
        })
    }
}

/// The id of a request or of a batch, for the commands that take either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnyId {
    Request(RequestId),
    Batch(BatchId),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not a request id; one looks like req_0123456789abcdef, and a batch's like bat_0123456789abcdef"
)]
pub struct BadAnyId(String);

impl FromStr for AnyId {
    type Err = BadAnyId;

    fn from_str(text: &str) -> Result<Self, BadAnyId> {
        let request = text.parse().map(Self::Request);
        request
            .or_else(|_| text.parse().map(Self::Batch))
            .map_err(|_| BadAnyId(excerpt(text)))
    }
}

impl fmt::Display for AnyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(id) => id.fmt(f),
            Self::Batch(id) => id.fmt(f),
        }
    }
}
