//! Defines the ids of requests and batches, each of which is a prefix and 16 hexadecimal digits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::excerpt;

#[derive(Debug, thiserror::Error)]
#[error("{text} is not a {kind} id; one looks like {prefix}0123456789abcdef")]
pub struct BadId {
    text: String,
    kind: &'static str,
    prefix: &'static str,
}

fn parse(text: &str, kind: &'static str, prefix: &'static str) -> Result<u64, BadId> {
    let lowercase = text.trim().to_ascii_lowercase();
    let digits = lowercase
        .strip_prefix(prefix)
        .filter(|digits| digits.len() == 16 && !digits.starts_with('+'));
    let number = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    number.ok_or_else(|| BadId {
        text: excerpt(text),
        kind,
        prefix,
    })
}

macro_rules! id_type {
    ($name:ident, $kind:literal, $prefix:literal) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(u64);

        impl $name {
            pub fn random() -> Self {
                let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
                Self(high ^ low)
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                parse(text, $kind, $prefix).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadId;

            fn try_from(text: String) -> Result<Self, BadId> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{:016x}", $prefix, self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

id_type!(RequestId, "request", "req_");
id_type!(BatchId, "batch", "bat_");

impl BatchId {
    /// Returns the id of one of this batch's steps. The first step is 1.
    pub fn step(self, number: usize) -> RequestId {
        let hash = blake3::hash(format!("{self} {number}").as_bytes());
        let start = hash.as_bytes().first_chunk().copied();
        RequestId(u64::from_be_bytes(start.unwrap_or_default()))
    }
}
