//! Reviewers' accounts. Each change is one transaction with its ledger entry.

use airlock_proto::ledger::Entry;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Store, StoreError, ledger};
use crate::config::Name;

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub name: Name,
    /// Argon2id, in PHC form.
    pub passphrase_hash: String,
    #[serde(default)]
    pub factor: Option<Factor>,
}

/// A second factor: the secret that an authenticator app shares.
#[derive(Clone, Serialize, Deserialize)]
pub struct Factor {
    pub secret: Zeroizing<[u8; 20]>,
    /// The time steps whose codes were used last.
    pub spent: Vec<u64>,
}

impl Store {
    /// A row that was written without the key is no account.
    pub fn accounts(&self) -> Result<Vec<Account>, StoreError> {
        let mut statement = self
            .db
            .prepare_cached("SELECT record, seal FROM reviewers ORDER BY name")?;
        let rows = statement.query_map([], |row| {
            Ok(self
                .key
                .unseal(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?))
        })?;
        Ok(rows
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?)
    }

    pub fn put_account(&mut self, account: &Account, entry: Entry) -> Result<(), StoreError> {
        self.write(|db, key| {
            let (json, seal) = key.seal(account)?;
            db.execute(
                "REPLACE INTO reviewers (name, seal, record) VALUES (?, ?, ?)",
                [&*account.name, &seal, &json],
            )?;
            ledger::append(db, key, entry).map(drop)
        })
    }

    pub fn remove_account(&mut self, name: &str, entry: Entry) -> Result<(), StoreError> {
        self.write(|db, key| {
            db.execute("DELETE FROM reviewers WHERE name = ?", [name])?;
            ledger::append(db, key, entry).map(drop)
        })
    }
}
