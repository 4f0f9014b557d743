//! The database and the signed ledger. Only a commit made here gives a [`Permit`].

mod accounts;
mod approval;
mod error;
mod export;
mod key;
mod last_row;
mod ledger;
mod listing;
mod open_files;
mod permit;
mod reader;
mod record;
mod requests;
mod row_check;
mod search;
mod snapshot;
mod timers;
mod transaction;
mod transitions;
mod votes;

use std::time::Duration;

use airlock_proto::ledger::PublicKey;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use self::accounts::AccountHistory;
pub use self::accounts::{AccountSummary, read_accounts, read_passkeys};
pub use self::approval::{Approval, Ballot};
pub use self::error::{RowFault, StoreError};
pub use self::export::export;
use self::key::DeviceKey;
use self::last_row::LastRow;
pub use self::listing::{Filter, Listing, Page};
use self::open_files::OpenFiles;
pub use self::permit::{Authority, Permit};
use self::reader::Reader;
pub use self::record::Record;
pub use self::row_check::{FaultyRows, find_faulty_rows};
pub use self::snapshot::snapshot;
use self::transaction::Transaction;
pub use self::votes::Approver;
use crate::home::{self, Home, HomeError, HomeLock, Others};

/// There is one step for each format version. A released step never changes.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("migrations/001_initial.sql"))];

pub struct Store {
    db: Connection,
    key: DeviceKey,
    account_history: AccountHistory,
    last_row: LastRow,
    open_files: OpenFiles,
    _lock: HomeLock,
}

impl Store {
    /// Whether a home has neither a key nor a ledger entry, so that creating a store loses nothing.
    pub fn is_absent(home: &Home) -> Result<bool, StoreError> {
        if home.signing_key().exists() {
            return Ok(false);
        }
        if !home.has_database()? {
            return Ok(true);
        }
        is_empty(&connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE)?)
    }

    /// Creates a store in a home where it is absent. The caller must write the first entry at once, since a key
    /// with an empty ledger is taken for a database that was lost.
    pub fn create(home: &Home, lock: HomeLock) -> Result<Self, StoreError> {
        if !Self::is_absent(home)? {
            return Self::open(home, lock);
        }
        if !home.has_database()? {
            home::write_file(&home.database(), b"", 0o600)?;
        }
        let mut db = connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        prepare_for_writing(&mut db)?;
        DeviceKey::create(&home.signing_key())?;
        Self::with(db, DeviceKey::read(&home.signing_key())?, lock)
    }

    pub fn open(home: &Home, lock: HomeLock) -> Result<Self, StoreError> {
        let key = read_key(home)?;
        let mut db = connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        require_ledger(home, &db)?;
        prepare_for_writing(&mut db)?;
        Self::with(db, key, lock)
    }

    fn with(db: Connection, key: DeviceKey, lock: HomeLock) -> Result<Self, StoreError> {
        // The history's pages are read once, so they reuse a few buffers.
        db.pragma_update(None, "cache_size", -32)?;
        let account_history = AccountHistory::read(&db)?;
        // A cache of 512 KiB is enough, since the kernel caches the file as well.
        db.pragma_update(None, "cache_size", -512)?;
        let store = Self {
            account_history,
            last_row: LastRow::new(&db)?,
            open_files: OpenFiles::of(&db),
            db,
            key,
            _lock: lock,
        };
        store.check_head()?;
        Ok(store)
    }

    /// Leaves everything in the database's one file, so that it can be moved.
    pub fn close(self) -> Result<(), StoreError> {
        Ok(self.db.pragma_update(None, "journal_mode", "DELETE")?)
    }

    pub fn public_key(&self) -> &PublicKey {
        self.key.public()
    }

    pub fn public_key_pem(&self) -> Result<String, StoreError> {
        self.key.public_pem()
    }

    /// Runs `change` in one transaction, which is durable when this returns.
    fn write<T>(
        &mut self,
        change: impl FnOnce(&Connection, &DeviceKey) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        // Even a write that reports an error may have changed the row.
        self.last_row.forget();
        self.open_files.check()?;
        let transaction = Transaction::begin(&self.db)?;
        let value = change(&self.db, &self.key)?;
        transaction.commit()?;
        Ok(value)
    }
}

/// Opens the store without the home's lock, so a daemon may be running.
fn open_read_only(home: &Home) -> Result<(Reader, DeviceKey), StoreError> {
    let key = read_key(home)?;
    let reader = Reader::open(home)?;
    require_ledger(home, &reader.db)?;
    Ok((reader, key))
}

fn read_key(home: &Home) -> Result<DeviceKey, StoreError> {
    home.require_set_up()?;
    if !home.signing_key().exists() {
        return Err(StoreError::KeyLost(home.signing_key()));
    }
    DeviceKey::read(&home.signing_key())
}

fn require_ledger(home: &Home, db: &Connection) -> Result<(), StoreError> {
    if is_empty(db)? {
        return Err(HomeError::DatabaseLost(home.database()).into());
    }
    Ok(())
}

fn connect(home: &Home, flags: OpenFlags) -> Result<Connection, StoreError> {
    // The file is closed before SQLite opens it, because closing any descriptor drops a process's locks on it.
    drop(home::open_trusted(&home.database(), Others::KeepOut)?);
    let db = Connection::open_with_flags(home.database(), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(1))?;
    check_format(&db)?;
    Ok(db)
}

fn check_format(db: &Connection) -> Result<(), StoreError> {
    let format = format_version(db)?;
    if format as usize > MIGRATIONS.len() {
        return Err(StoreError::TooNew(format));
    }
    Ok(())
}

fn is_empty(db: &Connection) -> Result<bool, StoreError> {
    Ok(format_version(db)? == 0 || ledger::head(db)?.is_none())
}

fn format_version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn prepare_for_writing(db: &mut Connection) -> Result<(), StoreError> {
    db.pragma_update(None, "journal_mode", "WAL")?;
    // Anything less can lose a committed receipt when the power fails.
    db.pragma_update(None, "synchronous", "FULL")?;
    // The log stays near 4 MiB unless a long read keeps it from being reused. Afterwards it is cut back to this.
    db.pragma_update(None, "journal_size_limit", 8 << 20)?;
    // Otherwise a query is compiled again for each value that is bound to it.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // Airlock has no triggers. One that someone added could edit a row unnoticed, since it runs on this connection.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(Migrations::from_slice(MIGRATIONS).to_latest(db)?)
}
