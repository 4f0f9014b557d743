//! Checks that entries follow one another, with nothing dropped, added or reordered.

use super::{CHECKPOINT, Entry};
use crate::digest::Digest;

/// The length and last digest of the entries checked so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Chain {
    /// The number of entries, not counting a checkpoint.
    pub length: u64,
    pub head: Option<Digest>,
    ended: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ChainError {
    #[error("entry {expected} should be here, but this is {}: a line was dropped, added or moved", describe_entry(*.found))]
    OutOfOrder { expected: u64, found: Option<u64> },
    #[error(
        "it does not follow the line before it: a line was dropped or comes from another ledger"
    )]
    Unlinked,
    #[error("it comes after the checkpoint, which ends an export")]
    AfterCheckpoint,
    #[error("the checkpoint that ends an export is missing: the file was cut off")]
    CutOff,
}

fn describe_entry(seq: Option<u64>) -> String {
    seq.map_or_else(|| "unnumbered".to_owned(), |seq| format!("entry {seq}"))
}

impl Chain {
    /// Checks and adds the next entry. Pass it and its digest as [`super::Envelope::open`] returns
    /// them.
    pub fn push(&mut self, entry: &Entry, digest: Digest) -> Result<(), ChainError> {
        if self.ended {
            return Err(ChainError::AfterCheckpoint);
        }
        let is_checkpoint = entry.kind == CHECKPOINT && entry.seq.is_none();
        if !is_checkpoint && entry.seq != Some(self.length + 1) {
            return Err(ChainError::OutOfOrder {
                expected: self.length + 1,
                found: entry.seq,
            });
        }
        if entry.prev != self.head {
            return Err(ChainError::Unlinked);
        }
        if is_checkpoint {
            self.ended = true;
        } else {
            self.length += 1;
            self.head = Some(digest);
        }
        Ok(())
    }

    /// Checks that the entries ended with their checkpoint.
    pub fn finish(&self) -> Result<(), ChainError> {
        if self.ended {
            Ok(())
        } else {
            Err(ChainError::CutOff)
        }
    }
}
