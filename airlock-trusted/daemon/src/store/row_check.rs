//! Checks that a request's row is as Airlock left it.

use rusqlite::Row;

use super::accounts::AccountHistory;
use super::{DeviceKey, Record, RowFault, StoreError, open_read_only};
use crate::home::Home;
use crate::model::RequestRow;

/// Selects what [`checked_record`] reads.
pub(super) const SELECT_REQUESTS: &str = "SELECT id, agent, state, identity, record, seal, \
    (SELECT max(seq) FROM ledger WHERE request_id = requests.id) FROM requests";

/// Gives the record if its seal holds, it is the latest version, and the other columns agree with it.
pub(super) fn checked_record(row: &Row<'_>, key: &DeviceKey) -> Result<Record, RowFault> {
    let text = |column| text_in(row, column);
    let seal = text(5)?;
    let stored: RequestRow = key.unseal(text(4)?, seal)?;
    let last_entry = row.get::<_, i64>(6).ok();
    let agrees = text(0)? == stored.facts.id.to_string()
        && text(1)? == stored.facts.agent
        && text(2)? == stored.state.as_str()
        && text(3)? == stored.facts.identity.to_string()
        && last_entry == Some(stored.revision.cast_signed());
    if agrees {
        Ok(Record::stored(stored, seal.to_owned()))
    } else {
        Err(RowFault::Tampered)
    }
}

/// Airlock stores only text in these columns, so anything else was put there by someone else.
pub(super) fn text_in<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str, RowFault> {
    let value = row.get_ref(column).map_err(|_| RowFault::Tampered)?;
    value.as_str().map_err(|_| RowFault::Tampered)
}

/// The rows that can't be used, each with the request's id or the reviewer's name.
pub struct FaultyRows {
    pub requests: Vec<(String, RowFault)>,
    pub accounts: Vec<(String, RowFault)>,
}

/// Checks every row. A daemon may be running.
pub fn find_faulty_rows(home: &Home) -> Result<FaultyRows, StoreError> {
    let (mut reader, key) = open_read_only(home)?;
    let snapshot = reader.db.transaction()?;
    let deleted =
        "SELECT request_id FROM ledger WHERE request_id NOT NULL EXCEPT SELECT id FROM requests";
    let mut requests = snapshot
        .prepare(deleted)?
        .query_map([], |row| Ok((row.get(0)?, RowFault::Tampered)))?
        .collect::<Result<Vec<_>, _>>()?;
    let mut statement = snapshot.prepare(SELECT_REQUESTS)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if let Err(fault) = checked_record(row, &key) {
            requests.push((row.get(0)?, fault));
        }
    }
    let accounts = AccountHistory::read(&snapshot)?
        .check_rows(&snapshot, &key)?
        .faulty;
    Ok(FaultyRows { requests, accounts })
}
