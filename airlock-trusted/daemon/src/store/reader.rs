//! Opens the database to read it beside a running daemon, on a full disk, or in a home that is read-only.

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{StoreError, check_format, connect};
use crate::home::{Home, HomeLock};

pub(super) struct Reader {
    pub db: Connection,
    /// This keeps a daemon out while the database is read without SQLite's own locks.
    _lock: Option<HomeLock>,
}

impl Reader {
    pub fn open(home: &Home) -> Result<Self, StoreError> {
        match connect(home, OpenFlags::SQLITE_OPEN_READ_ONLY) {
            Ok(db) => Ok(Self { db, _lock: None }),
            // Even a reader makes the files through which it would share the database with a daemon.
            Err(error @ (StoreError::Full | StoreError::Database(_))) => {
                let lock = home.lock_to_read().map_err(|_| error)?;
                let db = connect_alone(home)?;
                Ok(Self { db, _lock: lock })
            }
            Err(error) => Err(error),
        }
    }
}

/// Creates and changes no file.
fn connect_alone(home: &Home) -> Result<Connection, StoreError> {
    let path = home.database();
    // A daemon that was killed, or that had no room when it stopped, has left commits in the write-ahead log.
    let has_log = path.with_extension("db-wal").exists();
    let options = if has_log {
        "vfs=unix-none"
    } else {
        "immutable=1"
    };
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let db = Connection::open_with_flags(format!("file:{path}?{options}"), flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // The log's index is then kept in memory.
    db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    check_format(&db)?;
    Ok(db)
}
