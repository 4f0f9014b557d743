//! Why the store did nothing.

use std::path::PathBuf;

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Rejection, RejectionCode};
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

use crate::home::HomeError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error("the disk that holds Airlock's database is full. Free some space, then try again.")]
    Full,
    #[error("Airlock's database can't be read or written ({0}). Check its disk, then try again.")]
    Database(rusqlite::Error),
    #[error(
        "the home's private/airlock.db is damaged ({0}). Bring a backup back with `airlock-trusted restore DIR --replace`. If there is none, move the home away and set up a new one."
    )]
    Corrupt(rusqlite::Error),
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
    #[error("the signing key {} is missing. Bring a backup back with `airlock-trusted restore DIR --replace`. If there is none, move the home away and set up a new one.", .0.display())]
    KeyLost(PathBuf),
    #[error("{} was removed or replaced while Airlock had it open, so nothing more can be stored. Stop the daemon, and bring a backup back with `airlock-trusted restore DIR --replace`.", .0.display())]
    FileRemoved(PathBuf),
    #[error(
        "{0} does not match its signature: the database or the key was changed outside Airlock. Restore both from a backup."
    )]
    Tampered(String),
    #[error(
        "{0} was stored by Airlock, but this version can't read it. Install the version that stored it, or a later one."
    )]
    Unreadable(String),
    #[error(
        "{id} can't go from {from} to {to}, so it was left as it is. This is a fault in Airlock; please report it."
    )]
    IllegalTransition {
        id: RequestId,
        from: &'static str,
        to: &'static str,
    },
    #[error("the export could not be written ({0}). Check where it goes, then try again.")]
    Output(#[source] std::io::Error),
}

/// Why a row can't be used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowFault {
    /// It was edited, or put back to an earlier version, without the key.
    Tampered,
    /// Its seal holds, but its content can't be parsed.
    Unreadable,
}

impl RowFault {
    pub(super) fn into_error(self, what: impl ToString) -> StoreError {
        match self {
            Self::Tampered => StoreError::Tampered(what.to_string()),
            Self::Unreadable => StoreError::Unreadable(what.to_string()),
        }
    }
}

impl StoreError {
    /// The fault, if this error is about one row and the rest of the store may be sound.
    pub fn row_fault(&self) -> Option<RowFault> {
        match self {
            Self::Tampered(_) => Some(RowFault::Tampered),
            Self::Unreadable(_) => Some(RowFault::Unreadable),
            _ => None,
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase};
        match error.sqlite_error_code() {
            Some(DiskFull) => Self::Full,
            // This is how a start on a full disk fails: the index of the write-ahead log can't grow.
            _ if error
                .sqlite_error()
                .is_some_and(|error| error.extended_code == SQLITE_IOERR_SHMSIZE) =>
            {
                Self::Full
            }
            Some(DatabaseCorrupt | NotADatabase) => Self::Corrupt(error),
            _ => Self::Database(error),
        }
    }
}

/// An agent learns only the kind of failure. The details go to the log.
impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        let cause = match error {
            StoreError::Full => "Airlock's disk is full",
            StoreError::Tampered(_) => "Airlock's stored record of this request is damaged",
            StoreError::Unreadable(_) => "This version of Airlock can't read the stored request",
            _ => "Airlock can't use its database",
        };
        ErrorCode::Unavailable.because(format!(
            "{cause}, so this call changed nothing. Tell the user."
        ))
    }
}

impl From<StoreError> for Rejection {
    fn from(error: StoreError) -> Self {
        tracing::error!("{error}");
        RejectionCode::Unavailable.because(format!(
            "This call stored nothing and started nothing: {error}"
        ))
    }
}
