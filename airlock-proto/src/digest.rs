//! Computes BLAKE3 digests, and writes them in lowercase hexadecimal.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use crate::canonical::canonical_json;

/// A BLAKE3 digest. Two digests are compared in constant time.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(blake3::Hash);

#[derive(Debug, thiserror::Error)]
#[error("a digest is 64 hexadecimal digits; copy the whole value")]
pub struct BadDigest;

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// Returns the digest of a value's canonical JSON (RFC 8785).
    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of_bytes(&canonical_json(value))
    }

    /// Returns a keyed digest. Without `key`, nobody can compute it or test a guess against it.
    pub fn keyed(key: &[u8; 32], bytes: &[u8]) -> Self {
        Self(blake3::keyed_hash(key, bytes))
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash)
    }
}

impl FromStr for Digest {
    type Err = BadDigest;

    fn from_str(text: &str) -> Result<Self, BadDigest> {
        blake3::Hash::from_hex(text.trim())
            .map(Self)
            .map_err(|_| BadDigest)
    }
}

impl TryFrom<String> for Digest {
    type Error = BadDigest;

    fn try_from(text: String) -> Result<Self, BadDigest> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_hashed_in_its_canonical_form() {
        let value = serde_json::json!({"b": 1.0, "a": "é"});
        assert_eq!(
            Digest::of_json(&value),
            Digest::of_bytes(r#"{"a":"é","b":1}"#.as_bytes())
        );
    }

    #[test]
    fn a_pasted_digest_may_have_space_and_capitals_but_not_be_short() {
        let digest = Digest::of_bytes(b"x");
        let pasted = format!(" {}\r\n", digest.to_string().to_uppercase());
        assert_eq!(pasted.parse::<Digest>().unwrap(), digest);
        assert!(digest.to_string()[..63].parse::<Digest>().is_err());
    }
}
