//! Adds, changes and removes reviewers.

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::text::excerpt;
use argon2::{Algorithm, Argon2, Params, PasswordHasher, Version};

use super::{Change, Gate, Reviewer};
use crate::config::Name;
use crate::store::{Account, Actor, Store};
use airlock_proto::reviewer::{Rejection, RejectionCode};

/// The hash of a passphrase that is long enough.
pub struct PassphraseHash(String);

impl PassphraseHash {
    const CHARACTERS: std::ops::RangeInclusive<usize> = 8..=1024;
    /// OWASP's choice for one pass. It is also large enough that the allocator gives it back afterwards.
    const MEMORY_KIB: u32 = 46 * 1024;

    /// Slow on purpose.
    pub fn new(passphrase: &str) -> Result<Self, Rejection> {
        Self::check_length(passphrase)?;
        let failed = |error: &dyn std::fmt::Display| {
            RejectionCode::Unavailable.because(format!(
                "The passphrase could not be hashed ({error}). Try again."
            ))
        };
        let params = Params::new(Self::MEMORY_KIB, 1, 1, None).map_err(|error| failed(&error))?;
        let hash = Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
            .hash_password(passphrase.as_bytes());
        Ok(Self(hash.map_err(|error| failed(&error))?.to_string()))
    }

    pub fn check_length(passphrase: &str) -> Result<(), Rejection> {
        let (least, most) = Self::CHARACTERS.into_inner();
        if Self::CHARACTERS.contains(&passphrase.chars().count()) {
            return Ok(());
        }
        Err(RejectionCode::Invalid.because(format!(
            "A passphrase has at least {least} characters, and at most {most}. Choose another."
        )))
    }

    /// Stores the first reviewer of a home, whom nobody can vouch for yet.
    pub fn enrol_first(
        self,
        name: Name,
        store: &mut Store,
        now: jiff::Timestamp,
    ) -> Result<(), Rejection> {
        if !store.accounts()?.is_empty() {
            return Err(RejectionCode::Invalid
                .because("This home is already set up. Add a reviewer with `airlock-trusted reviewer add NAME`."));
        }
        let entry = Actor::from(Source::Cli)
            .entry("reviewer_added", now)
            .with("name", &name);
        Ok(store.put_account(
            &Account {
                name,
                passphrase_hash: self.0,
                factor: None,
            },
            entry,
        )?)
    }

    /// Replaces a forgotten passphrase. Having the store open, and so the key and the home's lock, is the authority.
    pub fn reset(
        self,
        account: Account,
        remove_factor: bool,
        store: &mut Store,
        now: jiff::Timestamp,
    ) -> Result<(), Rejection> {
        let entry = Actor::from(Source::Recovery)
            .entry("reviewer_reset", now)
            .with("name", &account.name);
        let entry = entry.with("factor_removed", remove_factor && account.factor.is_some());
        let factor = account.factor.filter(|_| !remove_factor);
        Ok(store.put_account(
            &Account {
                name: account.name,
                passphrase_hash: self.0,
                factor,
            },
            entry,
        )?)
    }
}

pub fn find_account(store: &Store, name: &str) -> Result<Account, Rejection> {
    let accounts = store.accounts()?;
    accounts
        .iter()
        .find(|account| same_name(&account.name, name))
        .cloned()
        .ok_or_else(|| {
            let names: Vec<&str> = accounts.iter().map(|account| &*account.name).collect();
            RejectionCode::Invalid.because(format!(
                "There is no reviewer {}. There are: {}.",
                excerpt(name),
                names.join(", ")
            ))
        })
}

pub(super) fn same_name(stored: &str, typed: &str) -> bool {
    stored.to_lowercase() == typed.trim().to_lowercase()
}

impl Gate {
    pub fn add_reviewer(
        &mut self,
        by: &Reviewer,
        name: String,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        by.check_is_local()?;
        let name =
            Name::try_from(name).map_err(|problem| RejectionCode::Invalid.because(problem))?;
        if self.account(&name).is_ok() {
            return Err(RejectionCode::Invalid.because(format!(
                "There is already a reviewer {name}. Choose another name."
            )));
        }
        let entry = self.account_entry(by, "reviewer_added", &name);
        Ok(self.store.put_account(
            &Account {
                name,
                passphrase_hash: hash.0,
                factor: None,
            },
            entry,
        )?)
    }

    pub fn remove_reviewer(&mut self, by: &Reviewer, name: &str) -> Result<(), Rejection> {
        by.check_is_local()?;
        let Account { name, .. } = self.account(name)?;
        if self.store.accounts()?.len() == 1 {
            return Err(RejectionCode::Invalid.because(format!(
                "{name} is the last reviewer. Add another one first."
            )));
        }
        self.store
            .remove_account(&name, self.account_entry(by, "reviewer_removed", &name))?;
        self.account_changed(by, &name);
        Ok(())
    }

    pub fn change_passphrase(
        &mut self,
        by: &Reviewer,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        by.check_is_local()?;
        let mut account = self.account(by.name())?;
        account.passphrase_hash = hash.0;
        self.store.put_account(
            &account,
            self.account_entry(by, "reviewer_changed", by.name()),
        )?;
        self.account_changed(by, by.name());
        Ok(())
    }

    /// Its bypasses end now, and its logins when the views hear of it.
    pub(super) fn account_changed(&mut self, by: &Reviewer, name: &str) {
        self.revoke_bypasses_of(by, name);
        self.announce(Change::Setup);
    }

    pub(super) fn account(&self, name: &str) -> Result<Account, Rejection> {
        find_account(&self.store, name)
    }

    pub(super) fn account_entry(&self, by: &Reviewer, kind: &str, name: &str) -> Entry {
        by.actor().entry(kind, self.now()).with("name", name)
    }
}
