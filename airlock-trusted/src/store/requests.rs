//! Saves and finds requests. Columns only find a row; all that is believed comes from its sealed record.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Params, params, params_from_iter};

use super::rows::{ROWS, intact};
use super::{DeviceKey, Record, Store, StoreError, ledger};

#[derive(Default)]
pub struct Filter<'a> {
    pub agent: Option<&'a str>,
    pub state: Option<State>,
    /// Every word must occur, in any letter case.
    pub search: &'a str,
    pub before: Option<u64>,
}

/// Requests, newest first, each with the `before` that continues after it.
pub struct Page {
    pub ids: Vec<(RequestId, u64)>,
    pub more: bool,
}

impl Store {
    /// Commits a record with its new entries.
    pub fn save(&mut self, record: &mut Record) -> Result<(), StoreError> {
        self.write(|db, key| write_record(db, key, record))
    }

    pub fn load(&self, id: RequestId) -> Result<Option<Record>, StoreError> {
        let mut statement = self.db.prepare_cached(&format!("{ROWS} WHERE id = ?"))?;
        let row = statement.query_row([id.to_string()], |row| intact(row, &self.key));
        row.optional()?
            .map(|record| record.ok_or_else(|| StoreError::Tampered(id.to_string())))
            .transpose()
    }

    /// The newest request with this identity.
    pub fn latest_identical(&self, identity: Digest) -> Result<Option<RequestId>, StoreError> {
        self.find(
            "SELECT id FROM requests WHERE identity = ? ORDER BY n DESC LIMIT 1",
            [identity.to_string()],
        )
    }

    pub fn by_idempotency_key(&self, agent: &str, key: &str) -> Result<Option<Record>, StoreError> {
        let sql = "SELECT request_id FROM idempotency_keys WHERE key = ?";
        self.find(sql, [self.key.idempotency(agent, key)])?
            .map_or(Ok(None), |id| self.load(id))
    }

    pub fn page(&self, filter: &Filter<'_>, limit: u32) -> Result<Page, StoreError> {
        const MOST_WORDS: usize = 16;
        let before = filter
            .before
            .and_then(|n| i64::try_from(n).ok())
            .unwrap_or(i64::MAX);
        let mut terms = vec![("n < ?", Value::from(before))];
        terms.extend(
            filter
                .agent
                .map(|agent| ("agent = ?", agent.to_owned().into())),
        );
        terms.extend(
            filter
                .state
                .map(|state| ("state = ?", state.to_string().into())),
        );
        let words = filter.search.split_whitespace().take(MOST_WORDS);
        terms.extend(words.map(|word| ("instr(words, ?)", word.to_lowercase().into())));
        let (conditions, mut values): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        values.push((i64::from(limit) + 1).into());

        let sql = format!(
            "SELECT id, n FROM requests WHERE {} ORDER BY n DESC LIMIT ?",
            conditions.join(" AND ")
        );
        let mut statement = self.db.prepare_cached(&sql)?;
        let mut rows = statement
            .query_map(params_from_iter(values), |row| {
                Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?))
            })?
            .collect::<Result<Vec<_>, _>>()?;
        let more = rows.len() > limit as usize;
        rows.truncate(limit as usize);
        Ok(Page {
            ids: rows
                .into_iter()
                .filter_map(|(id, n)| Some((id.parse().ok()?, n.cast_unsigned())))
                .collect(),
            more,
        })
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

    fn find(&self, sql: &str, params: impl Params) -> Result<Option<RequestId>, StoreError> {
        let id: Option<String> = self
            .db
            .prepare_cached(sql)?
            .query_row(params, |row| row.get(0))
            .optional()?;
        Ok(id.and_then(|id| id.parse().ok()))
    }
}

impl DeviceKey {
    fn idempotency(&self, agent: &str, key: &str) -> String {
        self.digest(&format!("idempotency {agent} {key}"))
            .to_string()
    }
}

fn write_record(db: &Connection, key: &DeviceKey, record: &mut Record) -> Result<(), StoreError> {
    /// About what a row costs besides its content, with its indexes.
    const ROW_BYTES: usize = 300;
    let is_new = record.revision == 0;
    for entry in std::mem::take(&mut record.unsaved) {
        let is_receipt = entry.state().is_some();
        let appended = ledger::append(db, key, entry)?;
        record.revision = appended.seq;
        record.bytes_written += appended.bytes + ROW_BYTES;
        if is_receipt {
            record.receipt_seq = appended.seq;
        }
    }
    if let Some(idempotency_key) = record.unsaved_key.take() {
        db.prepare_cached("INSERT INTO idempotency_keys (key, request_id) VALUES (?, ?)")?
            .execute([
                key.idempotency(&record.facts().agent, &idempotency_key),
                record.id().to_string(),
            ])?;
        record.bytes_written += ROW_BYTES;
    }

    let (json, seal) = key.seal(record)?;
    let (facts, state) = (record.facts(), record.state().as_str());
    let id = facts.id.to_string();
    let reason = facts.reason.as_deref().unwrap_or_default();
    let words = [
        &id,
        &facts.agent,
        &facts.action,
        state,
        &facts.summary,
        reason,
        record.note().unwrap_or_default(),
    ];
    let words = words.join(" ").to_lowercase();
    if is_new {
        db.prepare_cached(
            "INSERT INTO requests (id, agent, state, identity, words, seal, record) VALUES (?, ?, ?, ?, ?, ?, ?)",
        )?
        .execute(params![id, facts.agent, state, facts.identity.to_string(), words, seal, json])?;
        record.bytes_written += words.len() + json.len() + ROW_BYTES;
    } else {
        db.prepare_cached(
            "UPDATE requests SET state = ?, words = ?, seal = ?, record = ? WHERE id = ?",
        )?
        .execute(params![state, words, seal, json, id])?;
    }
    Ok(())
}
