//! Reviewers' accounts. Each change is one transaction with its ledger entry, and a row counts only while it is
//! the one that the last such entry wrote.

use std::collections::BTreeMap;

use airlock_proto::ledger::Entry;
use airlock_proto::passkey::Passkey;
use jiff::Timestamp;
use rusqlite::{Connection, MAIN_DB, Row};
use serde::Deserialize;

use super::row_check::text_in;
use super::{DeviceKey, RowFault, Store, StoreError, ledger, open_read_only};
use crate::home::Home;
use crate::model::{Account, AccountRow, Actor, Voter};

const ADDED: &str = "reviewer_added";
const REMOVED: &str = "reviewer_removed";
const INVITED: &str = "reviewer_invited";
/// After one of these, the name may be another person's, or a secret that was stolen may have been taken away.
const VOIDS_VOTES: [&str; 5] = [
    ADDED,
    "reviewer_changed",
    "reviewer_reset",
    "passkey_removed",
    REMOVED,
];

/// Whether an entry of this kind is committed together with an account's row.
fn changes_account(kind: &str) -> bool {
    let prefixes = ["reviewer_", "factor_", "passkey_"];
    kind != INVITED && prefixes.iter().any(|prefix| kind.starts_with(prefix))
}

/// What the ledger says of each name that has ever had an account.
pub(super) struct AccountHistory(BTreeMap<String, LastChange>);

#[derive(Clone)]
struct LastChange {
    seq: u64,
    is_removal: bool,
    /// The `seq` of the last entry that voids the votes given before it.
    since: u64,
    /// Whether a row without a revision, as the first release wrote them, is known to be out of date.
    needs_revision: bool,
    /// The reviewer who last added an account of this name.
    added_by: Option<String>,
}

/// The fields that matter here, of any entry that belongs to no request.
#[derive(Deserialize)]
struct AccountEntry {
    seq: u64,
    kind: String,
    name: String,
    reviewer: Option<String>,
    #[serde(default)]
    voids_earlier_rows: bool,
}

#[derive(Default)]
pub struct Accounts {
    pub valid: Vec<Account>,
    /// The names whose rows can't be used, or were deleted.
    pub faulty: Vec<(String, RowFault)>,
}

impl AccountHistory {
    /// Reads the payloads and not the `kind` column, since the check of the ledger covers only them.
    pub fn read(db: &Connection) -> Result<Self, StoreError> {
        /// Every start adds a long `config_loaded` entry, and only those have this first field.
        const CONFIG_ENTRY_START: &[u8] = br#"{"action_files":"#;

        let mut history = Self(BTreeMap::new());
        let mut statement =
            db.prepare("SELECT seq FROM ledger WHERE request_id IS NULL ORDER BY seq")?;
        let mut rows = statement.query([])?;
        let mut opened = None;
        while let Some(row) = rows.next()? {
            // A query would read the whole payload, even to give only its start.
            let blob = match &mut opened {
                None => {
                    opened.insert(db.blob_open(MAIN_DB, "ledger", "payload", row.get(0)?, true)?)
                }
                Some(blob) => {
                    blob.reopen(row.get(0)?)?;
                    blob
                }
            };
            let mut start = [0; CONFIG_ENTRY_START.len()];
            blob.read_at(&mut start, 0)?;
            if start == CONFIG_ENTRY_START {
                continue;
            }
            let mut payload = vec![0; blob.len()];
            blob.read_at_exact(&mut payload, 0)?;
            if let Ok(entry) = serde_json::from_slice::<AccountEntry>(&payload)
                && changes_account(&entry.kind)
            {
                history.note(entry);
            }
        }
        Ok(history)
    }

    /// Every name that has ever had an account.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn note(&mut self, entry: AccountEntry) {
        let needed_revision = self
            .0
            .get(&entry.name)
            .is_some_and(|last| last.needs_revision);
        let since = match self.0.get(&entry.name) {
            Some(last) if !VOIDS_VOTES.contains(&entry.kind.as_str()) => last.since,
            _ => entry.seq,
        };
        let added_by = match self.0.get(&entry.name) {
            _ if entry.kind == ADDED => entry.reviewer,
            last => last.and_then(|last| last.added_by.clone()),
        };
        let change = LastChange {
            added_by,
            since,
            seq: entry.seq,
            is_removal: entry.kind == REMOVED,
            needs_revision: needed_revision || entry.voids_earlier_rows,
        };
        self.0.insert(entry.name, change);
    }

    pub fn check_rows(&self, db: &Connection, key: &DeviceKey) -> Result<Accounts, StoreError> {
        let mut accounts = Accounts::default();
        let mut missing = self.0.clone();
        missing.retain(|_, last| !last.is_removal);
        let mut statement =
            db.prepare_cached("SELECT name, record, seal FROM reviewers ORDER BY name")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let name = text_in(row, 0).unwrap_or_default();
            missing.remove(name);
            match self.checked_row(row, key) {
                Ok(stored) => accounts.valid.push(stored.account),
                Err(fault) => accounts.faulty.push((name.to_owned(), fault)),
            }
        }
        accounts
            .faulty
            .extend(missing.into_keys().map(|name| (name, RowFault::Tampered)));
        Ok(accounts)
    }

    fn checked_row(&self, row: &Row<'_>, key: &DeviceKey) -> Result<AccountRow, RowFault> {
        let name = text_in(row, 0)?;
        let stored: AccountRow = key.unseal(text_in(row, 1)?, text_in(row, 2)?)?;
        let is_current = self.0.get(name).is_some_and(|last| match stored.revision {
            Some(revision) => revision == last.seq,
            None => !last.is_removal && !last.needs_revision,
        });
        if is_current && *stored.account.name == *name {
            Ok(stored)
        } else {
            Err(RowFault::Tampered)
        }
    }
}

/// Reads the public passkeys of the accounts that can be used. A daemon may be running.
pub fn read_passkeys(home: &Home) -> Result<Vec<Passkey>, StoreError> {
    let accounts = read_accounts(home)?.into_iter();
    Ok(accounts.flat_map(|account| account.passkeys).collect())
}

/// An account without its secrets.
pub struct AccountSummary {
    pub name: String,
    pub has_passphrase: bool,
    pub passkeys: Vec<Passkey>,
}

/// Reads the accounts that can be used. A daemon may be running.
pub fn read_accounts(home: &Home) -> Result<Vec<AccountSummary>, StoreError> {
    let (mut reader, key) = open_read_only(home)?;
    let snapshot = reader.db.transaction()?;
    let accounts = AccountHistory::read(&snapshot)?.check_rows(&snapshot, &key)?;
    let summaries = accounts.valid.into_iter().map(|account| AccountSummary {
        name: account.name.to_string(),
        has_passphrase: account.passphrase_hash.is_some(),
        passkeys: account
            .passkeys
            .into_iter()
            .map(|one| one.passkey)
            .collect(),
    });
    Ok(summaries.collect())
}

impl Store {
    pub fn accounts(&self) -> Result<Accounts, StoreError> {
        self.account_history.check_rows(&self.db, &self.key)
    }

    /// The accounts that can be used, as votes name them.
    pub fn voters(&self) -> Result<Vec<Voter>, StoreError> {
        let accounts = self.accounts()?.valid.into_iter();
        let voters = accounts.filter_map(|account| {
            Some(Voter {
                since: self.account_history.0.get(&*account.name)?.since,
                name: account.name.to_string(),
            })
        });
        Ok(voters.collect())
    }

    /// The reviewer who added this account. The first account was added by none.
    pub fn who_added(&self, name: &str) -> Option<&str> {
        self.account_history.0.get(name)?.added_by.as_deref()
    }

    /// Whether the ledger knows of any reviewer, whatever became of their row.
    pub fn has_had_reviewer(&self) -> bool {
        !self.account_history.0.is_empty()
    }

    pub fn put_account(&mut self, account: &Account, entry: Entry) -> Result<(), StoreError> {
        self.put_account_after(account, Vec::new(), entry)
    }

    /// Works like [`Self::put_account`], for a change that takes several entries.
    pub fn put_account_after(
        &mut self,
        account: &Account,
        earlier: Vec<Entry>,
        last: Entry,
    ) -> Result<(), StoreError> {
        self.change_account(&account.name, earlier, last, |db, key, seq| {
            let row = AccountRow {
                account: account.clone(),
                revision: Some(seq),
            };
            let (json, seal) = key.seal(&row)?;
            db.execute(
                "REPLACE INTO reviewers (name, seal, record) VALUES (?, ?, ?)",
                [&*account.name, &seal, &json],
            )?;
            Ok(())
        })
    }

    pub fn remove_account(&mut self, name: &str, entry: Entry) -> Result<(), StoreError> {
        self.change_account(name, Vec::new(), entry, |db, _, _| {
            db.execute("DELETE FROM reviewers WHERE name = ?", [name])?;
            Ok(())
        })
    }

    /// Records an invitation. It changes no account, since a new reviewer gets theirs with their passkey.
    pub fn log_invitation(
        &mut self,
        name: &str,
        by: &Actor,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        self.append(by.entry(INVITED, now).with("name", name))
    }

    /// Commits the entries together with `change_row`, which is given the last one's `seq`.
    fn change_account(
        &mut self,
        name: &str,
        earlier: Vec<Entry>,
        last: Entry,
        change_row: impl FnOnce(&Connection, &DeviceKey, u64) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let voids_earlier_rows = self.may_have_had_row_without_revision(name);
        let append = |db: &Connection, key: &DeviceKey, entry: Entry| {
            let kind = entry.kind.clone();
            let reviewer = entry.reviewer.clone();
            let entry = entry
                .with("name", name)
                .with("voids_earlier_rows", voids_earlier_rows.then_some(true));
            ledger::append(db, key, entry).map(|appended| AccountEntry {
                seq: appended.seq,
                kind,
                name: name.to_owned(),
                reviewer,
                voids_earlier_rows,
            })
        };
        let written = self.write(|db, key| {
            let mut written = Vec::new();
            for entry in earlier {
                written.push(append(db, key, entry)?);
            }
            let last = append(db, key, last)?;
            change_row(db, key, last.seq)?;
            written.push(last);
            Ok(written)
        })?;
        for entry in written {
            self.account_history.note(entry);
        }
        Ok(())
    }

    /// Only the ledger can show that such a row is out of date, so the entry that replaces it must say so.
    fn may_have_had_row_without_revision(&self, name: &str) -> bool {
        if self
            .account_history
            .0
            .get(name)
            .is_none_or(|last| last.needs_revision)
        {
            return false;
        }
        let sql = "SELECT name, record, seal FROM reviewers WHERE name = ?";
        let row = self.db.query_row(sql, [name], |row| {
            Ok(self.account_history.checked_row(row, &self.key))
        });
        !matches!(
            row,
            Ok(Ok(AccountRow {
                revision: Some(_),
                ..
            }))
        )
    }
}
