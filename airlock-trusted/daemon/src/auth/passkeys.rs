//! Lists and removes enrolled passkeys, and checks what a logged-in reviewer signs with one.

use std::fmt::Display;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use airlock_proto::passkey::{
    Assertion, Challenge, CredentialId, Passkey, PasskeyError, SignedStatement, Statement,
};
use airlock_proto::reviewer::{ListedPasskey, PasskeyPrompt, Rejection, RejectionCode};
use airlock_proto::text::excerpt;
use jiff::Timestamp;

use super::challenges::Purpose;
use super::{Auth, Reviewer};
use crate::config::PasskeySite;
use crate::model::{Account, Actor, EnrolledPasskey};

impl Auth<'_> {
    /// Lists every reviewer's passkeys, as `by` sees them.
    pub fn all_passkeys(&self, by: &Reviewer) -> Result<Vec<ListedPasskey>, Rejection> {
        let origin = self.config.passkey_site().ok().map(|site| site.origin);
        let accounts = self.store.accounts()?.valid.into_iter();
        let listed = accounts
            .flat_map(|account| account.passkeys)
            .map(|enrolled| ListedPasskey {
                works: origin.as_ref() == Some(&enrolled.passkey.origin),
                is_this_login: by.passkey.as_ref() == Some(&enrolled),
                enrolled_at: enrolled.enrolled_at,
                passkey: enrolled.passkey,
            });
        Ok(listed.collect())
    }

    pub fn own_passkeys(&self, by: &Reviewer) -> Result<Vec<ListedPasskey>, Rejection> {
        let mut listed = self.all_passkeys(by)?;
        listed.retain(|one| one.passkey.reviewer == by.name());
        Ok(listed)
    }

    /// Whether this reviewer has one that works at the page's address.
    pub fn has_passkey(&self, by: &Reviewer) -> bool {
        let own = self.own_passkeys(by);
        own.is_ok_and(|own| own.iter().any(|one| one.works))
    }

    /// Asks for any of this reviewer's passkeys to sign a challenge.
    pub fn prompt(&self, by: &Reviewer, challenge: Challenge) -> Result<PasskeyPrompt, Rejection> {
        let site = self.config.passkey_site()?;
        let credentials = credentials_at(&self.account_of(by)?, &site);
        if credentials.is_empty() {
            return Err(RejectionCode::Invalid.because(format!(
                "You have no passkey for {}. Get an invitation from `airlock-trusted reviewer invite {}`.",
                site.origin,
                by.name()
            )));
        }
        Ok(PasskeyPrompt {
            challenge,
            relying_party: site.relying_party,
            credentials,
        })
    }

    pub fn factor_prompt(&mut self, by: &Reviewer) -> Result<PasskeyPrompt, Rejection> {
        let purpose = Purpose::Factor(by.connection());
        let challenge = self.state.challenges.issue(purpose, self.clock.uptime())?;
        self.prompt(by, challenge)
    }

    /// Uses up an answer to [`Self::factor_prompt`].
    pub fn take_touch(&mut self, by: &Reviewer, assertion: &Assertion) -> Result<(), Rejection> {
        let account = self.account_of(by)?;
        let passkey = own_passkey(&account, assertion)?;
        self.take_answer(passkey, assertion, Purpose::Factor(by.connection()))?;
        let entry = self.entry(by, "factor_used");
        let entry = entry.with("fingerprint", passkey.fingerprint());
        Ok(self.store.put_account(&account, entry)?)
    }

    /// Checks that one of this reviewer's own passkeys signed the statement. Its bindings make it work once.
    pub fn check_statement(
        &self,
        by: &Reviewer,
        statement: Statement,
        assertion: Assertion,
    ) -> Result<SignedStatement, Rejection> {
        let account = self.account_of(by)?;
        let passkey = own_passkey(&account, &assertion)?;
        self.check_works_here(passkey)?;
        passkey
            .verify_statement(statement, assertion)
            .map_err(refused)
    }

    /// Checks an answer to a random challenge, and uses that challenge up.
    pub(super) fn take_answer(
        &mut self,
        passkey: &Passkey,
        assertion: &Assertion,
        purpose: Purpose,
    ) -> Result<(), Rejection> {
        self.check_works_here(passkey)?;
        let uptime = self.clock.uptime();
        let claimed = assertion.claimed_challenge().map_err(refused)?;
        let open = self.state.challenges.check(claimed, purpose, uptime)?;
        passkey
            .verify(assertion, &open.challenge)
            .map_err(refused)?;
        self.state.challenges.spend(open, &passkey.reviewer, uptime)
    }

    fn check_works_here(&self, passkey: &Passkey) -> Result<(), Rejection> {
        let origin = self.config.passkey_site()?.origin;
        if passkey.origin == origin {
            return Ok(());
        }
        Err(refused(format!(
            "This passkey was enrolled at {}, and the page's address has changed to {origin}, so it no longer \
             works. Enrol a new one with an invitation from `airlock-trusted reviewer invite {}`.",
            passkey.origin, passkey.reviewer
        )))
    }

    /// Finds a passkey of any reviewer by its fingerprint, as it was typed.
    pub fn find_passkey(&self, by: &Reviewer, typed: &str) -> Result<Passkey, Rejection> {
        let fingerprint = typed.parse::<Digest>().ok();
        let mut passkeys = self.all_passkeys(by)?.into_iter().map(|one| one.passkey);
        let found = passkeys.find(|passkey| Some(passkey.fingerprint()) == fingerprint);
        found.ok_or_else(|| {
            RejectionCode::Invalid.because(format!(
                "No passkey has the fingerprint {}. Copy a whole one from `airlock-trusted reviewer keys`.",
                excerpt(typed)
            ))
        })
    }

    /// The caller has checked that `by` may remove this one.
    pub fn remove_passkey(&mut self, by: &Reviewer, passkey: &Passkey) -> Result<(), Rejection> {
        let (mut account, _) = self.holder_of(&passkey.credential_id)?;
        account.passkeys.retain(|one| one.passkey != *passkey);
        let can_log_in = account.passphrase_hash.is_some()
            || account
                .passkeys
                .iter()
                .any(|one| self.check_works_here(&one.passkey).is_ok());
        if !can_log_in && passkey.reviewer == by.name() {
            return Err(RejectionCode::Invalid.because(
                "This passkey is your only way to log in. Add another one first, or have the daemon's owner remove it.",
            ));
        }
        let entry = removal_entry(&by.actor(), passkey, self.clock.now());
        Ok(self.store.put_account(&account, entry)?)
    }

    pub(super) fn holder_of(
        &self,
        id: &CredentialId,
    ) -> Result<(Account, EnrolledPasskey), Rejection> {
        for account in self.store.accounts()?.valid {
            if let Some(enrolled) = with_id(&account, id).cloned() {
                return Ok((account, enrolled));
            }
        }
        Err(refused(
            "This passkey is not enrolled here, or was removed. Choose another, or ask for an invitation.",
        ))
    }
}

fn with_id<'a>(account: &'a Account, id: &CredentialId) -> Option<&'a EnrolledPasskey> {
    let mut passkeys = account.passkeys.iter();
    passkeys.find(|one| one.passkey.credential_id == *id)
}

fn own_passkey<'a>(account: &'a Account, assertion: &Assertion) -> Result<&'a Passkey, Rejection> {
    match with_id(account, &assertion.credential_id) {
        Some(enrolled) => Ok(&enrolled.passkey),
        None => Err(refused(PasskeyError::OtherPasskey)),
    }
}

pub(super) fn credentials_at(account: &Account, site: &PasskeySite) -> Vec<CredentialId> {
    let passkeys = account.passkeys.iter().map(|one| &one.passkey);
    passkeys
        .filter(|passkey| passkey.origin == site.origin)
        .map(|passkey| passkey.credential_id.clone())
        .collect()
}

pub(super) fn removal_entry(by: &Actor, passkey: &Passkey, now: Timestamp) -> Entry {
    by.entry("passkey_removed", now)
        .with("credential_id", &passkey.credential_id)
        .with("fingerprint", passkey.fingerprint())
}

pub(super) fn refused(cause: impl Display) -> Rejection {
    RejectionCode::PasskeyRefused.because(cause.to_string())
}
