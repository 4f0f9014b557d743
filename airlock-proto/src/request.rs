//! A request as its requester sees it: never a plan, a binding or an attempt.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::digest::Digest;
use crate::text::excerpt;

/// Gives a fieldless enum one spelling for JSON, the database and people.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)+ _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

named_enum! {
    State {
        /// The typed request is stored.
        Pending = "pending",
        /// A stored attempt was authorised. Nothing is known to have run.
        Approved = "approved_for_execution",
        /// The child returned success, and that was stored.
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
    /// What a read-only check says about an effect.
    Verdict { Confirmed = "confirmed", Contradicted = "contradicted", Unknown = "unknown" }
}

/// `req_` and 16 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RequestId(u64);

#[derive(Debug, thiserror::Error)]
#[error("{0} is not a request id; one looks like req_0123456789abcdef")]
pub struct BadRequestId(String);

impl RequestId {
    pub fn random() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self(high ^ low)
    }
}

impl FromStr for RequestId {
    type Err = BadRequestId;

    fn from_str(text: &str) -> Result<Self, BadRequestId> {
        let typed = text.trim().to_ascii_lowercase();
        let digits = typed
            .strip_prefix("req_")
            .filter(|d| d.len() == 16 && !d.starts_with('+'));
        let number = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        number.map(Self).ok_or_else(|| BadRequestId(excerpt(text)))
    }
}

impl TryFrom<String> for RequestId {
    type Error = BadRequestId;

    fn try_from(text: String) -> Result<Self, BadRequestId> {
        text.parse()
    }
}

impl From<RequestId> for String {
    fn from(id: RequestId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "req_{:016x}", self.0)
    }
}

impl fmt::Debug for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The result of every tool that names a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestView {
    pub id: RequestId,
    pub action: String,
    pub digest: Digest,
    pub state: State,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// What is true and what to do, for a model that sees nothing but results.
    pub next: String,
    /// How the arguments were understood, in one line.
    pub summary: String,
    /// The reviewer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verdict>,
    /// The number of a created issue, pull request or release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<u64>,
    /// A local action's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Map<String, Value>>,
}
