//! Defines an enrolled passkey, and the public form in which it is stored and shared.

use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePublicKey};
use p256::ecdsa::signature::Verifier;
use serde::{Deserialize, Serialize};

use super::{Bytes, CredentialId, PasskeyError};
use crate::digest::Digest;
use crate::named_enum;

named_enum! {
    Algorithm { Es256 = "ES256", Ed25519 = "Ed25519" }
}

/// The public half of a reviewer's passkey.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "PublicForm", into = "PublicForm")]
pub struct Passkey {
    pub reviewer: String,
    pub credential_id: CredentialId,
    /// The exact origin at which it was enrolled. It counts nowhere else.
    pub origin: String,
    pub(super) key: Key,
}

/// The file that `airlock-trusted reviewer keys` writes and `airlock audit` reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PasskeyList {
    pub passkeys: Vec<Passkey>,
}

impl Passkey {
    pub fn algorithm(&self) -> Algorithm {
        match self.key.verifier {
            AnyVerifier::Es256(_) => Algorithm::Es256,
            AnyVerifier::Ed25519(_) => Algorithm::Ed25519,
        }
    }

    /// Returns the digest of the public key. One key has one fingerprint, however it was encoded.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_bytes(self.key.spki.as_slice())
    }
}

type Spki = Bytes<128>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Key {
    verifier: AnyVerifier,
    /// The key encoded afresh, because a P-256 point has more than one encoding.
    spki: Spki,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum AnyVerifier {
    Es256(p256::ecdsa::VerifyingKey),
    Ed25519(ed25519_dalek::VerifyingKey),
}

impl Key {
    pub(super) fn from_spki(spki: &[u8]) -> Result<Self, PasskeyError> {
        Self::parse(spki).ok_or(PasskeyError::UnsupportedKey)
    }

    fn parse(spki: &[u8]) -> Option<Self> {
        let (verifier, encoded) = match p256::PublicKey::from_public_key_der(spki) {
            Ok(key) => (AnyVerifier::Es256(key.into()), key.to_public_key_der()),
            Err(_) => {
                let key = ed25519_dalek::VerifyingKey::from_public_key_der(spki).ok()?;
                if key.is_weak() {
                    return None;
                }
                (AnyVerifier::Ed25519(key), key.to_public_key_der())
            }
        };
        let spki = encoded.ok()?.into_vec().try_into().ok()?;
        Some(Self { verifier, spki })
    }

    pub(super) fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), PasskeyError> {
        let is_valid = match &self.verifier {
            // Authenticators don't normalise S, and this accepts both of its values. So the bytes
            // of a signature must never be what tells a new answer from a replayed one.
            AnyVerifier::Es256(key) => p256::ecdsa::Signature::from_der(signature)
                .is_ok_and(|signature| key.verify(message, &signature).is_ok()),
            AnyVerifier::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
        };
        if is_valid {
            Ok(())
        } else {
            Err(PasskeyError::BadSignature)
        }
    }
}

#[derive(Serialize, Deserialize)]
struct PublicForm {
    reviewer: String,
    credential_id: CredentialId,
    algorithm: Algorithm,
    public_key: Spki,
    origin: String,
    fingerprint: Digest,
}

impl From<Passkey> for PublicForm {
    fn from(passkey: Passkey) -> Self {
        Self {
            algorithm: passkey.algorithm(),
            fingerprint: passkey.fingerprint(),
            reviewer: passkey.reviewer,
            credential_id: passkey.credential_id,
            public_key: passkey.key.spki,
            origin: passkey.origin,
        }
    }
}

impl TryFrom<PublicForm> for Passkey {
    type Error = &'static str;

    fn try_from(form: PublicForm) -> Result<Self, &'static str> {
        let key = Key::parse(form.public_key.as_slice())
            .ok_or("a passkey's public_key is neither an ES256 nor an Ed25519 key")?;
        let passkey = Self {
            reviewer: form.reviewer,
            credential_id: form.credential_id,
            origin: form.origin,
            key,
        };
        // People compare fingerprints, so a true one must not be able to vouch for another key.
        if passkey.fingerprint() != form.fingerprint || passkey.algorithm() != form.algorithm {
            return Err("a passkey's fingerprint or algorithm is not that of its public_key");
        }
        Ok(passkey)
    }
}
