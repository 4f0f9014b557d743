//! Says why a passkey's answer was refused.

use crate::text::excerpt;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PasskeyError {
    #[error("The passkey's answer is malformed. Reload the page and try again.")]
    Malformed,
    #[error("The passkey's answer was made for another purpose. Reload the page and try again.")]
    WrongType,
    #[error(
        "The passkey answered another challenge, so its answer is old or is for something else. \
         Reload the page and try again."
    )]
    WrongChallenge,
    #[error(
        "The passkey was used at {}, but it counts only at {}. Open the page at that address, or \
         ask for a new invitation.",
        excerpt(found),
        excerpt(expected)
    )]
    WrongOrigin { expected: String, found: String },
    #[error(
        "The passkey was used in a frame inside another site. Open the page in a tab of its own."
    )]
    CrossOrigin,
    #[error(
        "The passkey belongs to another site than {}. Choose the one that you enrolled there.",
        excerpt(expected)
    )]
    WrongRelyingParty { expected: String },
    #[error("The passkey answered without being touched. Try again, and confirm on the device.")]
    NotPresent,
    #[error(
        "The device did not check who was using it. Give it a PIN, a fingerprint or a screen \
         lock, and try again."
    )]
    NotVerified,
    #[error("The answer comes from another passkey. Choose one that is enrolled for your account.")]
    OtherPasskey,
    #[error(
        "The signature does not match the enrolled passkey. Try again, or ask for a new invitation."
    )]
    BadSignature,
    #[error("The passkey's public key is neither ES256 nor Ed25519. Use another authenticator.")]
    UnsupportedKey,
}
