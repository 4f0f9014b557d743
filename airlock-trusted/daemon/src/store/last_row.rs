//! Remembers the row that was committed last, which is nearly always the next to be loaded.

use airlock_proto::request::RequestId;
use rusqlite::Connection;

use super::Record;
use crate::model::RequestRow;

pub(super) struct LastRow {
    row_and_seal: Option<(RequestRow, String)>,
    /// SQLite's data version when the store was opened. It changes when any other connection commits.
    first_version: i64,
}

impl LastRow {
    pub fn new(db: &Connection) -> rusqlite::Result<Self> {
        Ok(Self {
            row_and_seal: None,
            first_version: data_version(db)?,
        })
    }

    pub fn remember(&mut self, record: &Record, seal: String) {
        self.row_and_seal = Some((record.row.clone(), seal));
    }

    pub fn forget(&mut self) {
        self.row_and_seal = None;
    }

    /// Gives nothing once anyone else has written to the database, so that an edited row is still noticed.
    pub fn load(&self, db: &Connection, id: RequestId) -> Option<Record> {
        let (row, seal) = self.row_and_seal.as_ref()?;
        let is_current =
            row.facts.id == id && data_version(db).is_ok_and(|now| now == self.first_version);
        is_current.then(|| Record::stored(row.clone(), seal.clone()))
    }
}

fn data_version(db: &Connection) -> rusqlite::Result<i64> {
    let mut statement = db.prepare_cached("PRAGMA data_version")?;
    statement.query_row([], |row| row.get(0))
}
