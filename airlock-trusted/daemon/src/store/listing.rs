//! Lists requests, one page at a time.

use std::path::PathBuf;

use airlock_proto::request::{RequestId, State};
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::search::Condition;
use super::{Store, StoreError};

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

/// The query for one page. It doesn't borrow the store, so a search through every row holds nobody up.
pub struct Listing {
    database: PathBuf,
    sql: String,
    values: Vec<Value>,
    limit: usize,
}

impl Store {
    /// This is for a filter that an index serves.
    pub fn page(&self, filter: &Filter<'_>, limit: u32) -> Result<Page, StoreError> {
        self.listing(filter, limit).read_from(&self.db)
    }

    pub fn listing(&self, filter: &Filter<'_>, limit: u32) -> Listing {
        let before = filter
            .before
            .and_then(|n| i64::try_from(n).ok())
            .unwrap_or(i64::MAX);
        let mut conditions = vec![Condition::new("n < ?", before)];
        if let Some(agent) = filter.agent {
            conditions.push(Condition::new("agent = ?", agent.to_owned()));
        }
        if let Some(state) = filter.state {
            conditions.push(Condition::new("state = ?", state.to_string()));
        }
        conditions.extend(self.search_conditions(filter.search));
        let mut terms = Vec::new();
        let mut values = Vec::new();
        for condition in conditions {
            terms.push(condition.sql);
            values.extend(condition.values);
        }
        values.push((i64::from(limit) + 1).into());

        let sql = format!(
            "SELECT id, n FROM requests WHERE {} ORDER BY n DESC LIMIT ?",
            terms.join(" AND ")
        );
        Listing {
            database: self.open_files.database().to_owned(),
            sql,
            values,
            limit: limit as usize,
        }
    }
}

impl Listing {
    /// Reads the page on a connection of its own.
    pub fn read(self) -> Result<Page, StoreError> {
        // `connect` would open and close the file itself, which drops the locks of the store's connection.
        let db = Connection::open_with_flags(&self.database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        self.read_from(&db)
    }

    fn read_from(self, db: &Connection) -> Result<Page, StoreError> {
        let mut statement = db.prepare_cached(&self.sql)?;
        let mut rows = statement
            .query_map(params_from_iter(self.values), |row| {
                Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?))
            })?
            .collect::<Result<Vec<_>, _>>()?;
        let more = rows.len() > self.limit;
        rows.truncate(self.limit);
        Ok(Page {
            ids: rows
                .into_iter()
                .filter_map(|(id, n)| Some((id.parse().ok()?, n.cast_unsigned())))
                .collect(),
            more,
        })
    }
}
