//! Defines a ledger entry, which is the signed payload of one line of the ledger.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::digest::Digest;
use crate::named_enum;
use crate::request::{RequestId, State};

pub const FORMAT_VERSION: u32 = 1;

/// The kind of the line that ends an export.
pub const CHECKPOINT: &str = "checkpoint";
/// The kind of the entry that holds a statement and the signature of a passkey on it.
pub const ASSERTION: &str = "assertion";
/// The kind of the entry that records that one reviewer approved one plan.
pub const VOTE: &str = "vote";

const OWN_FIELDS: [&str; 11] = [
    "version",
    "seq",
    "prev",
    "at",
    "kind",
    "request_id",
    "request_digest",
    "plan_digest",
    "source",
    "reviewer",
    "rule",
];

named_enum! {
    /// Who or what caused an entry.
    Source {
        Requester = "requester",
        Console = "console",
        Cli = "cli",
        Web = "web",
        Policy = "policy",
        Bypass = "bypass",
        Expiry = "expiry",
        Recovery = "recovery",
        Executor = "executor",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub version: u32,
    /// The entry's position in the ledger, counted from 1. A checkpoint has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// The digest of the previous payload's bytes.
    pub prev: Option<Digest>,
    pub at: Timestamp,
    /// If this is the name of a request state, the entry is a receipt. Readers skip kinds that they
    /// don't know.
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<RequestId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The other fields of this kind of entry, which `docs/ledger.md` lists.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl Entry {
    /// Creates an entry that is not yet numbered or linked to a previous one.
    pub fn new(kind: &str, at: Timestamp) -> Self {
        Self {
            version: FORMAT_VERSION,
            seq: None,
            prev: None,
            at,
            kind: kind.to_owned(),
            request_id: None,
            request_digest: None,
            plan_digest: None,
            source: None,
            reviewer: None,
            rule: None,
            details: Map::new(),
        }
    }

    /// Adds a detail, unless it is null. Its name must not be that of one of the entry's own fields.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        debug_assert!(!OWN_FIELDS.contains(&name), "{name} would replace a field");
        let value = serde_json::json!(value);
        if !value.is_null() {
            self.details.insert(name.to_owned(), value);
        }
        self
    }

    /// Returns the state that this entry proves, if it is a receipt.
    pub fn state(&self) -> Option<State> {
        State::from_name(&self.kind)
    }
}
