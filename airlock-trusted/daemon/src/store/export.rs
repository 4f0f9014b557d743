//! Writes the ledger out as JSON Lines, checking it on the way.

use std::io::{self, Write};

use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::ledger::{CHECKPOINT, Chain, Entry, Envelope, parallel};
use airlock_proto::progress::Progress;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{DeviceKey, StoreError, ledger, open_read_only};
use crate::home::Home;

/// Writes the entries that are there when it begins, so a daemon may be running. A ledger that fails the check gets
/// no checkpoint, and so what was written of it fails any audit.
pub fn export(home: &Home, now: Timestamp, mut out: impl Write) -> Result<(), StoreError> {
    let (reader, key) = open_read_only(home)?;
    let db = &reader.db;
    let last: i64 = db.query_row("SELECT coalesce(max(seq), 0) FROM ledger", [], |row| {
        row.get(0)
    })?;
    let mut progress = Progress::new(last.cast_unsigned());
    let mut read_up_to = None;
    let mut chain = Chain::default();
    while let Some(stored) = next_batch(db, &key, &mut read_up_to, last)? {
        for (Stored { envelope, .. }, opened) in stored
            .iter()
            .zip(parallel::on_all_cores(&stored, |row| row.open(&key)))
        {
            if opened.is_none_or(|(entry, digest)| chain.push(&entry, digest).is_err()) {
                return Err(StoreError::Tampered(format!(
                    "ledger entry {}",
                    chain.length + 1
                )));
            }
            write_line(&mut out, envelope).map_err(StoreError::Output)?;
        }
        progress.show(chain.length, chain.length);
    }
    let payload = canonical_json(&Entry {
        prev: chain.head,
        ..Entry::new(CHECKPOINT, now)
    });
    let checkpoint = Envelope::new(&payload, &key.sign(&payload), key.public());
    write_line(&mut out, &checkpoint)
        .and_then(|()| out.flush())
        .map_err(StoreError::Output)
}

struct Stored {
    envelope: Envelope,
    filed_under: Option<String>,
}

impl Stored {
    /// An entry that is filed under another request would hide that its own was put back to an earlier state.
    fn open(&self, key: &DeviceKey) -> Option<(Entry, Digest)> {
        let opened = self.envelope.open(key.public()).ok();
        opened.filter(|(entry, _)| entry.request_id.map(String::from) == self.filed_under)
    }
}

/// Each batch is a read of its own. One that lasted while the output is held up would make the daemon's write-ahead
/// log grow without end.
fn next_batch(
    db: &Connection,
    key: &DeviceKey,
    read_up_to: &mut Option<i64>,
    last: i64,
) -> rusqlite::Result<Option<Vec<Stored>>> {
    let first = read_up_to.map_or(i64::MIN, |seq| seq.saturating_add(1));
    let mut statement = db.prepare_cached(
        "SELECT payload, signature, request_id, seq FROM ledger WHERE seq BETWEEN ? AND ? ORDER BY seq",
    )?;
    let mut rows = statement.query([first, last])?;
    let mut stored = Vec::new();
    let mut bytes = 0;
    while stored.len() < parallel::ENTRIES
        && bytes < parallel::BYTES
        && let Some(row) = rows.next()?
    {
        bytes += row.get_ref(0)?.as_bytes()?.len();
        *read_up_to = Some(row.get(3)?);
        stored.push(Stored {
            envelope: ledger::envelope(row, key)?,
            filed_under: row.get(2)?,
        });
    }
    Ok(Some(stored).filter(|stored| !stored.is_empty()))
}

fn write_line(out: &mut impl Write, envelope: &Envelope) -> io::Result<()> {
    serde_json::to_writer(&mut *out, envelope)?;
    out.write_all(b"\n")
}
