//! Appends to the signed chain, and reads entries back.

use airlock_proto::digest::{Digest, canonical_json};
use airlock_proto::ledger::{Entry, Envelope};
use airlock_proto::request::RequestId;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::{DeviceKey, Record, Store, StoreError};

/// Where an entry went, and how much room it took.
pub(super) struct Appended {
    pub seq: u64,
    pub bytes: usize,
}

/// Chains, signs and inserts an entry. The head is read inside the transaction, so that a commit that
/// failed leaves nothing stale behind.
pub(super) fn append(
    db: &Connection,
    key: &DeviceKey,
    mut entry: Entry,
) -> Result<Appended, StoreError> {
    let (last, prev) = head(db)?.unzip();
    let seq = last.unwrap_or(0) + 1;
    entry.seq = Some(seq.cast_unsigned());
    entry.prev = prev;
    let payload = canonical_json(&entry);
    db.prepare_cached(
        "INSERT INTO ledger (seq, request_id, kind, digest, signature, payload) VALUES (?, ?, ?, ?, ?, ?)",
    )?
    .execute(params![
        seq,
        entry.request_id.map(String::from),
        entry.kind,
        Digest::of_bytes(&payload).to_string(),
        key.sign(&payload),
        payload,
    ])?;
    Ok(Appended {
        seq: seq.cast_unsigned(),
        bytes: payload.len(),
    })
}

/// The `seq` and the digest of the last entry.
pub(super) fn head(db: &Connection) -> Result<Option<(i64, Digest)>, StoreError> {
    let mut last = db.prepare_cached("SELECT seq, digest FROM ledger ORDER BY seq DESC LIMIT 1")?;
    let Some((seq, digest)) = last
        .query_row([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))
        .optional()?
    else {
        return Ok(None);
    };
    Ok(Some((
        seq,
        digest
            .parse()
            .map_err(|_| StoreError::Tampered(format!("ledger entry {seq}")))?,
    )))
}

/// Reads a row of `payload, signature`.
pub(super) fn envelope(row: &Row<'_>, key: &DeviceKey) -> rusqlite::Result<Envelope> {
    Ok(Envelope::new(
        row.get_ref(0)?.as_bytes()?,
        row.get_ref(1)?.as_bytes()?,
        key.public(),
    ))
}

impl Store {
    /// Stores an entry that belongs to no request.
    pub fn append(&mut self, entry: Entry) -> Result<(), StoreError> {
        self.write(|db, key| append(db, key, entry).map(drop))
    }

    /// The receipt of the state that a request is in.
    pub fn receipt(&self, record: &Record) -> Result<Envelope, StoreError> {
        let sql = "SELECT payload, signature FROM ledger WHERE seq = ?";
        let receipt = self
            .envelopes(sql, [record.row.receipt_seq.cast_signed()])?
            .pop();
        receipt.ok_or_else(|| StoreError::Tampered(format!("the receipt of {}", record.id())))
    }

    /// A request's receipts, oldest first. The signed payload says whether an entry is a receipt.
    pub fn receipts(&self, id: RequestId) -> Result<Vec<(Entry, Envelope)>, StoreError> {
        let sql = "SELECT payload, signature FROM ledger WHERE request_id = ? ORDER BY seq";
        let mut receipts = Vec::new();
        for envelope in self.envelopes(sql, [id.to_string()])? {
            let (entry, _) = self.open_entry(&envelope)?;
            if entry.state().is_some() && entry.request_id == Some(id) {
                receipts.push((entry, envelope));
            }
        }
        Ok(receipts)
    }

    /// The last entries, oldest first.
    pub fn last_entries(
        &self,
        request: Option<RequestId>,
        limit: u32,
    ) -> Result<Vec<Entry>, StoreError> {
        let newest_first = match request {
            Some(id) => self.envelopes(
                "SELECT payload, signature FROM ledger WHERE request_id = ? ORDER BY seq DESC LIMIT ?",
                params![id.to_string(), limit],
            ),
            None => self.envelopes("SELECT payload, signature FROM ledger ORDER BY seq DESC LIMIT ?", [limit]),
        };
        newest_first?
            .iter()
            .rev()
            .map(|envelope| Ok(self.open_entry(envelope)?.0))
            .collect()
    }

    /// Refuses to add to a ledger whose last entry was not signed with this key.
    pub(super) fn check_head(&self) -> Result<(), StoreError> {
        let last = self
            .envelopes(
                "SELECT payload, signature FROM ledger ORDER BY seq DESC LIMIT 1",
                [],
            )?
            .pop();
        let signed = last
            .map(|envelope| self.open_entry(&envelope))
            .transpose()?;
        let signed = signed.map(|(entry, digest)| (entry.seq.unwrap_or(0).cast_signed(), digest));
        if signed == head(&self.db)? {
            Ok(())
        } else {
            Err(StoreError::Tampered("the last ledger entry".to_owned()))
        }
    }

    fn envelopes(&self, sql: &str, params: impl Params) -> Result<Vec<Envelope>, StoreError> {
        let mut statement = self.db.prepare_cached(sql)?;
        Ok(statement
            .query_map(params, |row| envelope(row, &self.key))?
            .collect::<Result<_, _>>()?)
    }

    fn open_entry(&self, envelope: &Envelope) -> Result<(Entry, Digest), StoreError> {
        envelope
            .open(self.public_key())
            .map_err(|_| StoreError::Tampered("a ledger entry".to_owned()))
    }
}
