//! Hashes and checks passphrases. Both are slow on purpose.

use std::ops::RangeInclusive;

use airlock_proto::reviewer::{Rejection, RejectionCode};
use argon2::password_hash::phc::PasswordHash;
use argon2::{Algorithm, Argon2, Params, PasswordHasher, PasswordVerifier, Version};

const CHARACTERS: RangeInclusive<usize> = 8..=1024;
/// This is OWASP's choice for one pass. It is also large enough that the allocator gives it back afterwards.
const MEMORY_KIB: u32 = 46 * 1024;

/// The hash of a passphrase that is long enough.
pub struct PassphraseHash(pub(super) String);

impl PassphraseHash {
    pub fn new(passphrase: &str) -> Result<Self, Rejection> {
        Self::check_length(passphrase)?;
        let params = Params::new(MEMORY_KIB, 1, 1, None).map_err(not_hashed)?;
        let hasher = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        let hash = hasher
            .hash_password(passphrase.as_bytes())
            .map_err(not_hashed)?;
        Ok(Self(hash.to_string()))
    }

    pub fn check_length(passphrase: &str) -> Result<(), Rejection> {
        if CHARACTERS.contains(&passphrase.chars().count()) {
            return Ok(());
        }
        let (least, most) = CHARACTERS.into_inner();
        Err(RejectionCode::Invalid.because(format!(
            "A passphrase has at least {least} characters, and at most {most}. Choose another."
        )))
    }
}

pub(super) fn matches(passphrase: &str, stored_hash: &str) -> bool {
    PasswordHash::new(stored_hash).is_ok_and(|hash| {
        Argon2::default()
            .verify_password(passphrase.as_bytes(), &hash)
            .is_ok()
    })
}

fn not_hashed(error: impl std::fmt::Display) -> Rejection {
    RejectionCode::Unavailable.because(format!(
        "The passphrase could not be hashed ({error}). Try again."
    ))
}
