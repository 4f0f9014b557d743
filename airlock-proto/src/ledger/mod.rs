//! Defines the ledger's format, a hash chain of signed entries, and the checks that verify it.

mod chain;
mod entry;
mod envelope;
pub mod parallel;

pub use chain::{Chain, ChainError};
pub use entry::{ASSERTION, CHECKPOINT, Entry, FORMAT_VERSION, Source, VOTE};
pub use envelope::{BadKey, Envelope, PAYLOAD_TYPE, PublicKey, ReceiptError, signed_bytes};
