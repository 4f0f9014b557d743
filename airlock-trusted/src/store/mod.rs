//! SQLite and the signed ledger. Only a commit made here gives a [`Permit`].

mod export;
mod key;
mod ledger;
mod permit;
mod record;
mod requests;
mod reviewers;
mod rows;
mod snapshot;

use std::time::Duration;

use airlock_proto::ledger::PublicKey;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

pub use export::export;
pub use key::DeviceKey;
pub use permit::Permit;
pub use record::{Actor, Facts, LocalEnd, Record};
pub use requests::{Filter, Page};
pub use reviewers::{Account, Factor};
pub use rows::changed_rows;
pub use snapshot::snapshot;

use crate::home::{self, Home, HomeError, HomeLock, Others};

/// One for each format version. Append only: a released step never changes.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("migrations/001_initial.sql"))];

pub struct Store {
    db: Connection,
    key: DeviceKey,
    _lock: HomeLock,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error("the disk that holds Airlock's database is full. Free some space, then try again.")]
    Full,
    #[error("Airlock's database can't be read or written ({0}). Check its disk, then try again.")]
    Database(rusqlite::Error),
    #[error(
        "the database has format {0}, from a newer Airlock. It was left untouched; install that version."
    )]
    TooNew(u32),
    #[error(
        "the database could not be upgraded ({0}). It was left as it was; check its disk, then try again."
    )]
    Migration(#[from] rusqlite_migration::Error),
    #[error(
        "the signing key is not an Ed25519 key in PEM form. Restore private/signing.key from a backup."
    )]
    BadKey,
    #[error(
        "{0} does not match its signature: the database or the key was changed outside Airlock. Restore both from a backup."
    )]
    Tampered(String),
    #[error("the export could not be written ({0}). Check where it goes, then try again.")]
    Output(#[source] std::io::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(ErrorCode::DiskFull) {
            Self::Full
        } else {
            Self::Database(error)
        }
    }
}

impl Store {
    /// Creates the key and the database where they are missing.
    pub fn create(home: &Home, lock: HomeLock) -> Result<Self, StoreError> {
        // A new key beside an old database would make every entry look forged.
        if !home.database().exists() {
            DeviceKey::create(&home.signing_key())?;
            home::write_file(&home.database(), b"", 0o600)?;
        }
        Self::open(home, lock)
    }

    pub fn open(home: &Home, lock: HomeLock) -> Result<Self, StoreError> {
        let key = DeviceKey::read(&home.signing_key())?;
        let mut db = connect(home, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        // Anything less can lose a committed receipt when the power fails.
        db.pragma_update(None, "synchronous", "FULL")?;
        // In KiB. The kernel caches the file as well.
        db.pragma_update(None, "cache_size", -512)?;
        // Otherwise a query is compiled again for each value that is bound to it.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        db.set_prepared_statement_cache_capacity(32);
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
        let store = Self {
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

    pub fn key(&self) -> &DeviceKey {
        &self.key
    }

    pub fn public_key(&self) -> &PublicKey {
        self.key.public()
    }

    /// Runs `change` in one transaction, which is durable when this returns.
    fn write<T>(
        &mut self,
        change: impl FnOnce(&Transaction<'_>, &DeviceKey) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let transaction = self
            .db
            .transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = change(&transaction, &self.key)?;
        transaction.commit()?;
        Ok(value)
    }
}

/// Read-only and without the home's lock, so a daemon may be running.
fn open_to_check(home: &Home) -> Result<(Connection, DeviceKey), StoreError> {
    home.require_set_up()?;
    let key = DeviceKey::read(&home.signing_key())?;
    Ok((connect(home, OpenFlags::SQLITE_OPEN_READ_ONLY)?, key))
}

fn connect(home: &Home, flags: OpenFlags) -> Result<Connection, StoreError> {
    // Closed again before SQLite opens it: closing any descriptor drops a process's locks on the file.
    drop(home::open_trusted(&home.database(), Others::KeepOut)?);
    let db = Connection::open_with_flags(home.database(), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(1))?;
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format as usize > MIGRATIONS.len() {
        Err(StoreError::TooNew(format))
    } else {
        Ok(db)
    }
}
