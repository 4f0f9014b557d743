//! Adds, changes and removes reviewers.

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::reviewer::{Rejection, RejectionCode, is_same_name};
use airlock_proto::text::excerpt;
use jiff::Timestamp;

use super::passkeys::removal_entry;
use super::{Auth, PassphraseHash, Reviewer};
use crate::config::Name;
use crate::model::{Account, Actor};
use crate::store::{RowFault, Store};

/// Stores the first reviewer of a home, for whom no other reviewer can vouch.
pub fn add_first_reviewer(
    store: &mut Store,
    name: Name,
    hash: PassphraseHash,
    now: Timestamp,
) -> Result<(), Rejection> {
    if store.has_had_reviewer() {
        return Err(RejectionCode::Invalid.because(
            "This home is already set up. Add a reviewer with `airlock-trusted reviewer add NAME`.",
        ));
    }
    let account = Account::new(name, Some(hash.0));
    Ok(store.put_account(
        &account,
        Actor::from(Source::Cli).entry("reviewer_added", now),
    )?)
}

/// Replaces a forgotten passphrase. Whoever has the store open has the key and the home's lock, and needs no login.
/// A row that can't be used is replaced whole, without its second factor or its passkeys.
///
/// Gives the number of passkeys that the account still has.
pub fn reset_reviewer(
    store: &mut Store,
    name: Name,
    hash: PassphraseHash,
    remove_factor: bool,
    now: Timestamp,
) -> Result<usize, Rejection> {
    let by = Actor::from(Source::Recovery);
    let mut account = Account::new(name, Some(hash.0));
    let mut removals = Vec::new();
    let factor_removed = match valid_account(store, &account.name)? {
        Some(old) if remove_factor => {
            for enrolled in &old.passkeys {
                removals.push(removal_entry(&by, &enrolled.passkey, now));
            }
            old.factor.is_some()
        }
        Some(old) => {
            account.factor = old.factor;
            account.passkeys = old.passkeys;
            false
        }
        None => true,
    };
    let entry = by
        .entry("reviewer_reset", now)
        .with("factor_removed", factor_removed);
    store.put_account_after(&account, removals, entry)?;
    Ok(account.passkeys.len())
}

/// Finds how a typed name is stored. It also finds an account whose row can't be used, so that it can be mended.
pub fn find_name(store: &Store, typed: &str) -> Result<String, Rejection> {
    let accounts = store.accounts()?;
    let valid = accounts.valid.iter().map(|account| &*account.name);
    let names: Vec<&str> = valid
        .chain(accounts.faulty.iter().map(|(name, _)| name.as_str()))
        .collect();
    let exact = names.iter().find(|name| **name == typed);
    match exact.or_else(|| names.iter().find(|name| is_same_name(name, typed))) {
        Some(name) => Ok((*name).to_owned()),
        None => Err(RejectionCode::Invalid.because(format!(
            "There is no reviewer {}. There are: {}.",
            excerpt(typed),
            names.join(", ")
        ))),
    }
}

pub fn parse_name(typed: &str) -> Result<Name, Rejection> {
    Name::try_from(typed.to_owned()).map_err(|problem| RejectionCode::Invalid.because(problem))
}

pub(super) fn valid_account(store: &Store, name: &str) -> Result<Option<Account>, Rejection> {
    let mut accounts = store.accounts()?.valid.into_iter();
    Ok(accounts.find(|account| is_same_name(&account.name, name)))
}

impl Auth<'_> {
    /// It also replaces a row of exactly this name that was tampered with.
    pub fn add_reviewer(
        &mut self,
        by: &Reviewer,
        name: &str,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        let name = parse_name(name)?;
        let may_be_replaced = self
            .faulty_accounts()?
            .contains(&(name.to_string(), RowFault::Tampered));
        if let Ok(stored) = find_name(self.store, &name)
            && !may_be_replaced
        {
            return Err(RejectionCode::Invalid.because(format!(
                "There is already a reviewer {stored}. Choose another name."
            )));
        }
        let account = Account::new(name, Some(hash.0));
        Ok(self
            .store
            .put_account(&account, self.entry(by, "reviewer_added"))?)
    }

    /// Gives the name as it was stored.
    pub fn remove_reviewer(&mut self, by: &Reviewer, typed: &str) -> Result<String, Rejection> {
        let name = find_name(self.store, typed)?;
        let mut others = self.store.accounts()?.valid;
        others.retain(|account| *account.name != name);
        if others.is_empty() {
            return Err(RejectionCode::Invalid.because(format!(
                "{name} is the last reviewer. Add another one first."
            )));
        }
        if others.iter().all(|other| other.passphrase_hash.is_none()) {
            return Err(RejectionCode::Invalid.because(format!(
                "{name} is the last reviewer with a passphrase, which the console and the commands need. Add another one first."
            )));
        }
        self.store
            .remove_account(&name, self.entry(by, "reviewer_removed"))?;
        self.state.factors.forget_reviewer(&name);
        Ok(name)
    }

    pub fn change_passphrase(
        &mut self,
        by: &Reviewer,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        let mut account = self.account_of(by)?;
        account.passphrase_hash = Some(hash.0);
        Ok(self
            .store
            .put_account(&account, self.entry(by, "reviewer_changed"))?)
    }

    /// The account behind a login, as it is now.
    pub(super) fn account_of(&self, reviewer: &Reviewer) -> Result<Account, Rejection> {
        valid_account(self.store, reviewer.name())?
            .filter(|account| account.passphrase_hash == reviewer.account.passphrase_hash)
            .ok_or_else(|| {
                RejectionCode::LoginFailed
                    .because("This reviewer was removed or has a new passphrase. Log in again.")
            })
    }

    pub(super) fn entry(&self, by: &Reviewer, kind: &str) -> Entry {
        by.actor().entry(kind, self.clock.now())
    }
}
