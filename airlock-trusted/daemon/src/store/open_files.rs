//! Notices that the database's files were removed or replaced. SQLite would go on writing to the old ones.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::StoreError;
use crate::os::inode;

/// The database and its write-ahead log, each with the inode that it had when it was opened.
pub(super) struct OpenFiles([(PathBuf, Option<u64>); 2]);

impl OpenFiles {
    pub fn of(db: &Connection) -> Self {
        let database = db.path().unwrap_or_default();
        let paths = [database.to_owned(), format!("{database}-wal")].map(PathBuf::from);
        Self(paths.map(|path| {
            let inode = inode(&path);
            (path, inode)
        }))
    }

    pub fn database(&self) -> &Path {
        &self.0[0].0
    }

    pub fn check(&self) -> Result<(), StoreError> {
        match self
            .0
            .iter()
            .find(|(path, opened)| opened.is_some() && inode(path) != *opened)
        {
            Some((path, _)) => Err(StoreError::FileRemoved(path.clone())),
            None => Ok(()),
        }
    }
}
