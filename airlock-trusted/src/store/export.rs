//! Writes the ledger out as JSON Lines, checking it on the way.

use std::io::{self, Write};

use airlock_proto::digest::canonical_json;
use airlock_proto::ledger::{CHECKPOINT, Chain, Entry, Envelope};
use jiff::Timestamp;
use rusqlite::OpenFlags;

use super::{DeviceKey, StoreError, connect, ledger};
use crate::home::Home;

/// Reads one snapshot, so a daemon may be running. A ledger that fails the check gets no checkpoint,
/// and so what was written of it fails any audit.
pub fn export(home: &Home, now: Timestamp, mut out: impl Write) -> Result<(), StoreError> {
    home.require_set_up()?;
    let key = DeviceKey::read(&home.signing_key())?;
    let db = connect(home, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = db.prepare("SELECT payload, signature FROM ledger ORDER BY seq")?;
    let mut chain = Chain::default();
    for envelope in statement.query_map([], |row| ledger::envelope(row, &key))? {
        let envelope = envelope?;
        let follows = envelope.open(key.public()).is_ok_and(|(entry, digest)| chain.push(&entry, digest).is_ok());
        if !follows {
            return Err(StoreError::Tampered(format!("ledger entry {}", chain.length + 1)));
        }
        write_line(&mut out, &envelope).map_err(StoreError::Output)?;
    }
    let payload = canonical_json(&Entry { prev: chain.head, ..Entry::new(CHECKPOINT, now) });
    let checkpoint = Envelope::new(&payload, &key.sign(&payload), key.public());
    write_line(&mut out, &checkpoint).and_then(|()| out.flush()).map_err(StoreError::Output)
}

fn write_line(out: &mut impl Write, envelope: &Envelope) -> io::Result<()> {
    serde_json::to_writer(&mut *out, envelope)?;
    out.write_all(b"\n")
}
