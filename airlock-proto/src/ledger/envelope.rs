//! Wraps ledger entries in DSSE (Dead Simple Signing Envelope) envelopes, and verifies their
//! signatures.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::pkcs8::DecodePublicKey;
use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Deserialize, Serialize};

use super::{Entry, FORMAT_VERSION};
use crate::digest::Digest;

pub const PAYLOAD_TYPE: &str = "application/vnd.airlock.entry+json";

#[derive(Clone, Debug)]
pub struct PublicKey {
    key: VerifyingKey,
    id: String,
}

#[derive(Debug, thiserror::Error)]
#[error("it is not an Ed25519 public key in PEM form; use key.pub from the agent's folder")]
pub struct BadKey;

impl PublicKey {
    pub fn new(key: VerifyingKey) -> Self {
        Self {
            id: Digest::of_bytes(key.as_bytes()).to_string(),
            key,
        }
    }

    pub fn from_pem(pem: &str) -> Result<Self, BadKey> {
        let pem = pem.trim_start_matches('\u{feff}').trim();
        VerifyingKey::from_public_key_pem(pem)
            .map(Self::new)
            .map_err(|_| BadKey)
    }

    /// Returns the digest of the key's 32 bytes. It is the `keyid` of each envelope, and also
    /// identifies the device.
    pub fn id(&self) -> &str {
        &self.id
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Envelope {
    payload: String,
    payload_type: String,
    signatures: [EnvelopeSignature; 1],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct EnvelopeSignature {
    keyid: String,
    sig: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ReceiptError {
    #[error("it is not an Airlock ledger entry")]
    Malformed,
    #[error("it was signed by another key")]
    OtherKey,
    #[error("its signature does not match its content")]
    BadSignature,
    #[error("it has format version {0}, which needs a newer Airlock")]
    NewerVersion(u64),
    #[error("it is about another request or state")]
    OtherSubject,
}

/// Returns the bytes that are signed, which DSSE calls the pre-authentication encoding.
pub fn signed_bytes(payload: &[u8]) -> Vec<u8> {
    let head = format!(
        "DSSEv1 {} {PAYLOAD_TYPE} {} ",
        PAYLOAD_TYPE.len(),
        payload.len()
    );
    [head.as_bytes(), payload].concat()
}

impl Envelope {
    pub fn new(payload: &[u8], signature: &[u8], key: &PublicKey) -> Self {
        Self {
            payload: STANDARD.encode(payload),
            payload_type: PAYLOAD_TYPE.to_owned(),
            signatures: [EnvelopeSignature {
                keyid: key.id.clone(),
                sig: STANDARD.encode(signature),
            }],
        }
    }

    /// Returns the length of the payload in base64.
    pub fn payload_len(&self) -> usize {
        self.payload.len()
    }

    /// Verifies the signature, and only then returns the entry and the digest of its bytes.
    pub fn open(&self, key: &PublicKey) -> Result<(Entry, Digest), ReceiptError> {
        let [signature] = &self.signatures;
        if self.payload_type != PAYLOAD_TYPE {
            return Err(ReceiptError::Malformed);
        }
        if signature.keyid != key.id {
            return Err(ReceiptError::OtherKey);
        }
        let decode = |text| STANDARD.decode(text).map_err(|_| ReceiptError::Malformed);
        let payload = decode(&self.payload)?;
        Signature::from_slice(&decode(&signature.sig)?)
            .and_then(|signature| key.key.verify_strict(&signed_bytes(&payload), &signature))
            .map_err(|_| ReceiptError::BadSignature)?;
        let entry: Entry = serde_json::from_slice(&payload).map_err(|_| ReceiptError::Malformed)?;
        if entry.version > FORMAT_VERSION {
            return Err(ReceiptError::NewerVersion(entry.version.into()));
        }
        Ok((entry, Digest::of_bytes(&payload)))
    }
}
