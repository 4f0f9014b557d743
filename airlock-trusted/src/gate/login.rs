//! Logging in. The slow hash is checked between two calls, so that it never holds the gate up.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use airlock_proto::ledger::Source;
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordVerifier};

use super::Gate;
use super::accounts::same_name;
use crate::review::api::{Rejection, RejectionCode};
use crate::store::{Account, Actor};

/// A logged-in connection. Only [`Gate::finish_login`] makes one, and every decision needs one.
pub struct Reviewer {
    account: Account,
    source: Source,
    connection: u64,
}

impl Reviewer {
    pub fn name(&self) -> &str {
        &self.account.name
    }

    pub(super) fn connection(&self) -> u64 {
        self.connection
    }

    pub(super) fn actor(&self) -> Actor {
        Actor { reviewer: Some(self.name().to_owned()), ..self.source.into() }
    }
}

/// The account that a login claims, if there is one.
pub struct Challenge(Option<Account>);

/// The account whose passphrase was given, if it was.
pub struct Response(Option<Account>);

impl Challenge {
    /// Slow on purpose.
    pub fn answer(self, passphrase: &str) -> Response {
        Response(self.0.filter(|account| {
            PasswordHash::new(&account.passphrase_hash)
                .is_ok_and(|hash| Argon2::default().verify_password(passphrase.as_bytes(), &hash).is_ok())
        }))
    }
}

/// After five wrong guesses in a row, each further one doubles the wait, up to a minute.
#[derive(Default)]
pub(super) struct Throttle {
    failures: u32,
    closed_until: Duration,
}

impl Throttle {
    const FREE_GUESSES: u32 = 5;

    fn check(&self, uptime: Duration) -> Result<(), Rejection> {
        match self.closed_until.checked_sub(uptime).filter(|wait| !wait.is_zero()) {
            Some(wait) => Err(RejectionCode::Throttled
                .because(format!("Too many failed logins. Wait {} s, then try again.", wait.as_secs() + 1))),
            None => Ok(()),
        }
    }

    fn fail(&mut self, uptime: Duration) {
        self.failures = self.failures.saturating_add(1);
        if let Some(doublings) = self.failures.checked_sub(Self::FREE_GUESSES) {
            self.closed_until = uptime + Duration::from_secs(15 << doublings.min(2));
        }
    }
}

impl Gate {
    pub fn begin_login(&mut self, name: Option<&str>) -> Result<Challenge, Rejection> {
        self.throttle.check(self.clock.uptime())?;
        let mut accounts = self.store.accounts()?;
        match name {
            Some(name) => Ok(Challenge(accounts.into_iter().find(|account| same_name(&account.name, name)))),
            None if accounts.len() <= 1 => Ok(Challenge(accounts.pop())),
            None => {
                Err(RejectionCode::Invalid
                    .because("There are several reviewers. Say who you are with --reviewer NAME."))
            }
        }
    }

    pub fn finish_login(&mut self, response: Response, source: Source) -> Result<Reviewer, Rejection> {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        let Some(account) = response.0 else {
            tracing::warn!(%source, "a login failed");
            self.throttle.fail(self.clock.uptime());
            return Err(RejectionCode::LoginFailed.because("Wrong reviewer name or passphrase. Try again."));
        };
        self.throttle = Throttle::default();
        Ok(Reviewer { account, source, connection: CONNECTIONS.fetch_add(1, Ordering::Relaxed) })
    }

    /// A login ends when its reviewer is removed or gets another passphrase.
    pub fn check_login(&self, reviewer: &Reviewer) -> Result<(), Rejection> {
        if self.store.accounts()?.iter().any(|account| account.passphrase_hash == reviewer.account.passphrase_hash) {
            return Ok(());
        }
        Err(RejectionCode::LoginFailed.because("This reviewer was removed or has a new passphrase. Log in again."))
    }

    pub fn log_out(&mut self, reviewer: &Reviewer) {
        self.bindings.forget(reviewer.connection);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_begins_with_the_fifth_failure_and_stops_growing_at_a_minute() {
        let mut throttle = Throttle::default();
        let waits = [0, 0, 0, 0, 15, 30, 60, 60].map(Duration::from_secs);
        for wait in waits {
            throttle.fail(Duration::ZERO);
            assert!(throttle.check(wait).is_ok());
            assert_eq!(throttle.check(wait / 2).is_ok(), wait.is_zero());
        }
    }
}
