//! Whether a request's row is as Airlock left it.

use rusqlite::Row;

use super::{DeviceKey, Record, StoreError, open_to_check};
use crate::home::Home;

/// Selects what [`intact`] reads.
pub(super) const ROWS: &str = "SELECT id, agent, state, identity, record, seal, \
    (SELECT max(seq) FROM ledger WHERE request_id = requests.id) FROM requests";

/// The record, if its seal holds, it is the latest version, and the columns that find it agree with it.
pub(super) fn intact(row: &Row<'_>, key: &DeviceKey) -> rusqlite::Result<Option<Record>> {
    // What is not text matches nothing.
    let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str().unwrap_or_default());
    let (columns, last_entry) = (
        [text(0)?, text(1)?, text(2)?, text(3)?],
        row.get::<_, Option<i64>>(6)?,
    );
    Ok(key.unseal::<Record>(text(4)?, text(5)?).filter(|record| {
        let facts = record.facts();
        columns
            == [
                &facts.id.to_string(),
                &facts.agent,
                record.state().as_str(),
                &facts.identity.to_string(),
            ]
            && last_entry == Some(record.revision.cast_signed())
    }))
}

/// The ids of the requests whose rows were edited or deleted. A daemon may be running.
pub fn changed_rows(home: &Home) -> Result<Vec<String>, StoreError> {
    let (db, key) = open_to_check(home)?;
    let deleted =
        "SELECT request_id FROM ledger WHERE request_id NOT NULL EXCEPT SELECT id FROM requests";
    let mut changed = db
        .prepare(deleted)?
        .query_map([], |row| row.get(0))?
        .collect::<Result<Vec<_>, _>>()?;
    let mut statement = db.prepare(ROWS)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        if intact(row, &key)?.is_none() {
            changed.push(row.get(0)?);
        }
    }
    Ok(changed)
}
