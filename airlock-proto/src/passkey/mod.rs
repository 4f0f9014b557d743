//! Checks what a passkey signed, in the same way for the daemon and for an auditor.
//!
//! A browser gives a new passkey's public key as SPKI, so nothing here reads CBOR. Signature
//! counters are not checked: synced passkeys keep theirs at 0, and each challenge is used once.

mod bytes;
mod ceremony;
mod error;
mod key;
mod statement;

pub use self::bytes::{BadBytes, Bytes, Challenge, CredentialId};
pub use ceremony::{Assertion, Registration, relying_party};
pub use error::PasskeyError;
pub use key::{Algorithm, Passkey, PasskeyList};
pub use statement::{Approval, SignedStatement, Statement};
