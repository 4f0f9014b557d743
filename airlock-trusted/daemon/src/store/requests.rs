//! Saves and finds requests. The columns only serve to find a row, and its sealed record is what counts.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use rusqlite::{Connection, OptionalExtension, params};

use super::row_check::{SELECT_REQUESTS, checked_record};
use super::search::search_words;
use super::{DeviceKey, Record, Store, StoreError, ledger};

impl Store {
    /// Commits a record with its new entries.
    pub fn save(&mut self, record: &mut Record) -> Result<(), StoreError> {
        self.save_all(std::slice::from_mut(record))
    }

    /// Commits a record in one transaction with the change that is made to it.
    pub(super) fn change_and_save(
        &mut self,
        record: &mut Record,
        change: impl FnOnce(&Connection, &DeviceKey, &mut Record) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let seal = self.write(|db, key| {
            change(db, key, record)?;
            write_record(db, key, record)
        })?;
        self.last_row.remember(record, seal.clone());
        record.stored_seal = Some(seal);
        Ok(())
    }

    /// Commits all of these records or none.
    pub fn save_all(&mut self, records: &mut [Record]) -> Result<(), StoreError> {
        match records {
            [] => return Ok(()),
            [only] => return self.change_and_save(only, |_, _, _| Ok(())),
            _ => {}
        }
        let seals: Vec<String> = self.write(|db, key| {
            records
                .iter_mut()
                .map(|record| write_record(db, key, record))
                .collect()
        })?;
        for (record, seal) in records.iter_mut().zip(seals) {
            record.stored_seal = Some(seal);
        }
        Ok(())
    }

    pub fn load(&self, id: RequestId) -> Result<Option<Record>, StoreError> {
        if let Some(record) = self.last_row.load(&self.db, id) {
            return Ok(Some(record));
        }
        let mut statement = self
            .db
            .prepare_cached(&format!("{SELECT_REQUESTS} WHERE id = ?"))?;
        let row = statement.query_row([id.to_string()], |row| Ok(checked_record(row, &self.key)));
        row.optional()?
            .transpose()
            .map_err(|fault| fault.into_error(id))
    }

    /// The newest request with this identity, and the state that its column claims.
    pub fn latest_identical(
        &self,
        identity: Digest,
    ) -> Result<Option<(RequestId, Option<State>)>, StoreError> {
        let sql = "SELECT id, state FROM requests WHERE identity = ? ORDER BY n DESC LIMIT 1";
        let found: Option<(String, Option<String>)> = self
            .db
            .prepare_cached(sql)?
            .query_row([identity.to_string()], |row| {
                Ok((row.get(0)?, row.get(1).ok()))
            })
            .optional()?;
        Ok(found.and_then(|(id, state)| {
            Some((
                id.parse().ok()?,
                state.as_deref().and_then(State::from_name),
            ))
        }))
    }

    pub fn by_idempotency_key(&self, agent: &str, key: &str) -> Result<Option<Record>, StoreError> {
        let sql = "SELECT request_id FROM idempotency_keys WHERE key = ?";
        let id: Option<String> = self
            .db
            .prepare_cached(sql)?
            .query_row([self.key.idempotency(agent, key)], |row| row.get(0))
            .optional()?;
        id.and_then(|id| id.parse().ok())
            .map_or(Ok(None), |id| self.load(id))
    }

    /// The requests that are not final.
    pub fn open_ids(&self) -> Result<Vec<RequestId>, StoreError> {
        let mut statement = self
            .db
            .prepare("SELECT id FROM requests WHERE state IN (?, ?)")?;
        let ids = statement
            .query_map([State::Pending.as_str(), State::Approved.as_str()], |row| {
                row.get::<_, String>(0)
            })?;
        Ok(ids
            .collect::<Result<Vec<_>, _>>()?
            .iter()
            .filter_map(|id| id.parse().ok())
            .collect())
    }
}

impl DeviceKey {
    fn idempotency(&self, agent: &str, key: &str) -> String {
        self.digest(&format!("idempotency {agent} {key}"))
            .to_string()
    }
}

/// About what a row costs besides its content, with its indexes.
const ROW_BYTES: usize = 300;

/// Appends a record's new entries to the ledger, and gives the `seq` of its last.
pub(super) fn append_entries(
    db: &Connection,
    key: &DeviceKey,
    record: &mut Record,
) -> Result<u64, StoreError> {
    for entry in std::mem::take(&mut record.unsaved) {
        let is_receipt = entry.state().is_some();
        let appended = ledger::append(db, key, entry)?;
        record.row.revision = appended.seq;
        record.bytes_written += appended.bytes + ROW_BYTES;
        if is_receipt {
            record.row.receipt_seq = appended.seq;
        }
    }
    Ok(record.row.revision)
}

/// Gives the row's new seal.
pub(super) fn write_record(
    db: &Connection,
    key: &DeviceKey,
    record: &mut Record,
) -> Result<String, StoreError> {
    append_entries(db, key, record)?;
    let id = record.id().to_string();
    if let Some(idempotency_key) = record.unsaved_key.take() {
        db.prepare_cached("INSERT INTO idempotency_keys (key, request_id) VALUES (?, ?)")?
            .execute([
                &key.idempotency(&record.facts().agent, &idempotency_key),
                &id,
            ])?;
        record.bytes_written += ROW_BYTES;
    }

    let (json, seal) = key.seal(&record.row)?;
    let state = record.state().as_str();
    let words = search_words(record);
    if let Some(stored_seal) = &record.stored_seal {
        // The transition was checked against the row as it was loaded, so that row must still be there.
        let updated = db
            .prepare_cached("UPDATE requests SET state = ?, words = ?, seal = ?, record = ? WHERE id = ? AND seal = ?")?
            .execute(params![state, words, seal, json, id, stored_seal])?;
        if updated == 0 {
            return Err(StoreError::IllegalTransition {
                id: record.id(),
                from: "an outdated copy",
                to: state,
            });
        }
    } else {
        let facts = record.facts();
        db.prepare_cached(
            "INSERT INTO requests (id, agent, state, identity, words, seal, record) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![id, facts.agent, state, facts.identity.to_string(), words, seal, json])?;
        record.bytes_written += words.len() + json.len() + ROW_BYTES;
    }
    Ok(seal)
}
