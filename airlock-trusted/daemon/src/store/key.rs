//! The device's signing key, and the seals that tie database rows to it.

use std::path::Path;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{PublicKey, signed_bytes};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signer, SigningKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::{RowFault, StoreError};
use crate::home::{self, Others};

pub(super) struct DeviceKey {
    signing: SigningKey,
    sealing: Zeroizing<[u8; 32]>,
    public: PublicKey,
}

impl DeviceKey {
    pub(super) fn create(path: &Path) -> Result<(), StoreError> {
        let mut pair = KeypairBytes {
            secret_key: [0; 32],
            public_key: None,
        };
        getrandom::fill(&mut pair.secret_key).map_err(|error| home::at(path)(error.into()))?;
        let pem = pair
            .to_pkcs8_pem(LineEnding::LF)
            .map_err(|_| StoreError::BadKey)?;
        Ok(home::write_file(path, pem.as_bytes(), 0o600)?)
    }

    pub(super) fn read(path: &Path) -> Result<Self, StoreError> {
        let pem = home::read_trusted(path, Others::KeepOut)?;
        let signing = SigningKey::from_pkcs8_pem(pem.trim()).map_err(|_| StoreError::BadKey)?;
        let sealing = Zeroizing::new(blake3::derive_key(
            "airlock 2026-12 database seal",
            signing.as_bytes(),
        ));
        Ok(Self {
            public: PublicKey::new(signing.verifying_key()),
            signing,
            sealing,
        })
    }

    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    pub fn public_pem(&self) -> Result<String, StoreError> {
        self.signing
            .verifying_key()
            .to_public_key_pem(LineEnding::LF)
            .map_err(|_| StoreError::BadKey)
    }

    pub(super) fn sign(&self, payload: &[u8]) -> [u8; 64] {
        self.signing.sign(&signed_bytes(payload)).to_bytes()
    }

    pub(super) fn digest(&self, text: &str) -> Digest {
        Digest::keyed(&self.sealing, text.as_bytes())
    }

    /// Gives a row's JSON and its seal.
    pub(super) fn seal(&self, value: &impl Serialize) -> Result<(String, String), StoreError> {
        let json = serde_json::to_string(value)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        let seal = self.digest(&json).to_string();
        Ok((json, seal))
    }

    /// Parses a row, unless it was written without this key.
    pub(super) fn unseal<T: DeserializeOwned>(
        &self,
        json: &str,
        seal: &str,
    ) -> Result<T, RowFault> {
        if !seal
            .parse::<Digest>()
            .is_ok_and(|seal| seal == self.digest(json))
        {
            return Err(RowFault::Tampered);
        }
        serde_json::from_str(json).map_err(|_| RowFault::Unreadable)
    }
}
