//! Copies the database as it is at one moment.

use std::path::Path;

use super::{Reader, StoreError};
use crate::home::{self, Home};

/// A daemon may be writing meanwhile. The copy is one file, with no write-ahead log.
pub fn snapshot(home: &Home, to: &Path) -> Result<(), StoreError> {
    // SQLite takes an empty file, and keeps its mode.
    home::write_file(to, b"", 0o600)?;
    Reader::open(home)?
        .db
        .execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Ok(std::fs::File::open(to)
        .and_then(|copy| copy.sync_all())
        .map_err(home::at(to))?)
}
