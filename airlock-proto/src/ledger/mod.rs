//! The ledger's format: chained entries in signed DSSE envelopes, and how to check them.

pub mod batch;
mod chain;
mod entry;
mod envelope;

pub use chain::{Chain, ChainError};
pub use entry::{CHECKPOINT, Entry, FORMAT_VERSION, Source};
pub use envelope::{BadKey, Envelope, PAYLOAD_TYPE, PublicKey, ReceiptError, signed_bytes};
