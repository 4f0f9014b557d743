//! Holds the binary values of WebAuthn, each with a bounded length, written as unpadded base64url.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bytes<const MAX: usize>(Vec<u8>);

/// The name that an authenticator gave to a passkey. The limit is WebAuthn's.
pub type CredentialId = Bytes<1023>;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadBytes {
    #[error("a passkey's value is not unpadded base64url; pass it on unchanged")]
    Encoding,
    #[error("a passkey's value is longer than its limit of {0} bytes; use another authenticator")]
    TooLong(usize),
    #[error("a challenge is 32 bytes; pass it on unchanged")]
    NotAChallenge,
}

impl<const MAX: usize> Bytes<MAX> {
    pub fn as_slice(&self) -> &[u8] {
        &self.0
    }
}

impl<const MAX: usize> TryFrom<Vec<u8>> for Bytes<MAX> {
    type Error = BadBytes;

    fn try_from(bytes: Vec<u8>) -> Result<Self, BadBytes> {
        if bytes.len() > MAX {
            return Err(BadBytes::TooLong(MAX));
        }
        Ok(Self(bytes))
    }
}

impl<const MAX: usize> FromStr for Bytes<MAX> {
    type Err = BadBytes;

    fn from_str(text: &str) -> Result<Self, BadBytes> {
        // This keeps a huge text from being decoded only to be refused.
        if text.len() > 2 * MAX {
            return Err(BadBytes::TooLong(MAX));
        }
        let bytes = URL_SAFE_NO_PAD.decode(text);
        bytes.map_err(|_| BadBytes::Encoding)?.try_into()
    }
}

impl<const MAX: usize> TryFrom<String> for Bytes<MAX> {
    type Error = BadBytes;

    fn try_from(text: String) -> Result<Self, BadBytes> {
        text.parse()
    }
}

impl<const MAX: usize> From<Bytes<MAX>> for String {
    fn from(bytes: Bytes<MAX>) -> Self {
        bytes.to_string()
    }
}

impl<const MAX: usize> fmt::Display for Bytes<MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(&self.0))
    }
}

/// What a passkey is asked to sign: random bytes, or the hash of a [`super::Statement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Challenge([u8; 32]);

impl Challenge {
    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl From<[u8; 32]> for Challenge {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for Challenge {
    type Err = BadBytes;

    fn from_str(text: &str) -> Result<Self, BadBytes> {
        let Bytes::<32>(bytes) = text.parse()?;
        let bytes = bytes.try_into().map_err(|_| BadBytes::NotAChallenge)?;
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Challenge {
    type Error = BadBytes;

    fn try_from(text: String) -> Result<Self, BadBytes> {
        text.parse()
    }
}

impl From<Challenge> for String {
    fn from(challenge: Challenge) -> Self {
        challenge.to_string()
    }
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}
