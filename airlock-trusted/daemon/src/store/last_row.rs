//! Remembers the row that was committed last, which is nearly always the next to be loaded.

use airlock_proto::request::RequestId;
use rusqlite::Connection;

use super::Record;
use crate::model::RequestRow;

pub(super) struct LastRow {
    row: RequestRow,
    seal: String,
    data_version: DataVersion,
}

/// SQLite changes this number when any other connection has committed.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct DataVersion(i64);

impl DataVersion {
    pub fn of(db: &Connection) -> rusqlite::Result<Self> {
        let mut statement = db.prepare_cached("PRAGMA data_version")?;
        statement.query_row([], |row| row.get(0)).map(Self)
    }
}

impl LastRow {
    /// The version must have been read in the transaction that wrote the row.
    pub fn new(record: &Record, seal: String, data_version: DataVersion) -> Self {
        Self {
            row: record.row.clone(),
            seal,
            data_version,
        }
    }

    /// Gives nothing once someone else has written to the database, so that an edited row is still noticed.
    pub fn load(&self, db: &Connection, id: RequestId) -> Option<Record> {
        let is_current = self.row.facts.id == id
            && DataVersion::of(db).is_ok_and(|now| now == self.data_version);
        is_current.then(|| Record::stored(self.row.clone(), self.seal.clone()))
    }
}
