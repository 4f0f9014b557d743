//! Logging in. The slow hash is checked between two calls, so that it never holds the gate up.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use airlock_proto::ledger::Source;
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordVerifier};

use super::Gate;
use super::accounts::same_name;
use super::throttle::Throttle;
use crate::store::{Account, Actor};
use airlock_proto::reviewer::{Rejection, RejectionCode, View};

/// A logged-in connection. Only [`Gate::finish_login`] makes one, and every decision needs one.
pub struct Reviewer {
    account: Account,
    source: Source,
    connection: u64,
    /// The uptime at which it ends.
    until: Option<Duration>,
}

impl Reviewer {
    pub fn name(&self) -> &str {
        &self.account.name
    }

    pub(super) fn connection(&self) -> u64 {
        self.connection
    }

    /// Accounts are changed only by someone at the daemon's machine.
    pub(super) fn check_is_local(&self) -> Result<(), Rejection> {
        if self.source != Source::Web {
            return Ok(());
        }
        Err(RejectionCode::Invalid
            .because("The page can't do this. Use the console or the command line."))
    }

    pub(super) fn actor(&self) -> Actor {
        Actor {
            reviewer: Some(self.name().to_owned()),
            ..self.source.into()
        }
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
            PasswordHash::new(&account.passphrase_hash).is_ok_and(|hash| {
                Argon2::default()
                    .verify_password(passphrase.as_bytes(), &hash)
                    .is_ok()
            })
        }))
    }
}

/// How a reviewer comes in.
pub enum Entrance {
    Socket(View),
    /// With a second factor, and for a limited time.
    Web {
        code: String,
        lasts: Duration,
    },
}

/// The page's is apart from the socket's, so that a stranger can't lock the owner out of the console.
#[derive(Default)]
pub(super) struct Throttles {
    socket: Throttle<2>,
    web: Throttle<2>,
}

impl Throttles {
    fn at(&mut self, entrance: &Entrance) -> &mut Throttle<2> {
        match entrance {
            Entrance::Socket(_) => &mut self.socket,
            Entrance::Web { .. } => &mut self.web,
        }
    }
}

impl Gate {
    pub fn begin_login(
        &mut self,
        name: Option<&str>,
        entrance: &Entrance,
    ) -> Result<Challenge, Rejection> {
        self.throttles.at(entrance).check(self.clock.uptime())?;
        let mut accounts = self.store.accounts()?;
        match (name, entrance) {
            (Some(name), _) => Ok(Challenge(
                accounts
                    .into_iter()
                    .find(|account| same_name(&account.name, name)),
            )),
            (None, _) if accounts.len() <= 1 => Ok(Challenge(accounts.pop())),
            (None, Entrance::Socket(_)) => Err(RejectionCode::Invalid
                .because("There are several reviewers. Say who you are with --reviewer NAME.")),
            (None, Entrance::Web { .. }) => {
                Err(RejectionCode::Invalid
                    .because("There are several reviewers. Give your name too."))
            }
        }
    }

    pub fn finish_login(
        &mut self,
        response: Response,
        entrance: &Entrance,
    ) -> Result<Reviewer, Rejection> {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        let (source, until) = match entrance {
            Entrance::Socket(View::Console) => (Source::Console, None),
            Entrance::Socket(View::Cli) => (Source::Cli, None),
            Entrance::Web { lasts, .. } => (
                Source::Web,
                Some(self.clock.uptime().saturating_add(*lasts)),
            ),
        };
        let connection = CONNECTIONS.fetch_add(1, Ordering::Relaxed);
        let mut reviewer = response.0.map(|account| Reviewer {
            account,
            source,
            connection,
            until,
        });
        if let (Some(claimed), Entrance::Web { code, .. }) = (&reviewer, entrance) {
            match self.take_code(claimed, code) {
                Err(rejection)
                    if [RejectionCode::Throttled, RejectionCode::Unavailable]
                        .contains(&rejection.code) =>
                {
                    // It has cost a hash, and the console's logins wait in the same line for theirs.
                    self.throttles.at(entrance).fail(self.clock.uptime());
                    return Err(rejection);
                }
                Err(_) => reviewer = None,
                Ok(()) => {}
            }
        }
        let Some(reviewer) = reviewer else {
            tracing::warn!(%source, "a login failed");
            self.throttles.at(entrance).fail(self.clock.uptime());
            return Err(RejectionCode::LoginFailed.because(match entrance {
                Entrance::Socket(_) => "Wrong reviewer name or passphrase. Try again.",
                Entrance::Web { .. } => {
                    "Wrong name, passphrase or code. A code works once, so try again with the next. \
                     If you have no second factor yet, run `airlock-trusted reviewer totp`."
                }
            }));
        };
        *self.throttles.at(entrance) = Throttle::default();
        Ok(reviewer)
    }

    /// A login ends when its reviewer is removed or gets another passphrase. One on the page also ends
    /// with its time, and with its second factor.
    pub fn check_login(&self, reviewer: &Reviewer) -> Result<(), Rejection> {
        let ended = |cause: &str| {
            Err(RejectionCode::LoginFailed.because(format!("{cause}. Log in again.")))
        };
        let accounts = self.store.accounts()?;
        let Some(now) = accounts
            .iter()
            .find(|account| account.passphrase_hash == reviewer.account.passphrase_hash)
        else {
            return ended("This reviewer was removed or has a new passphrase");
        };
        let secret =
            |account: &Account| account.factor.as_ref().map(|factor| factor.secret.clone());
        match reviewer.until {
            Some(until) if until <= self.clock.uptime() => ended("This login has run out"),
            Some(_) if secret(now) != secret(&reviewer.account) => {
                ended("The second factor was changed")
            }
            _ => Ok(()),
        }
    }

    pub fn log_out(&mut self, reviewer: &Reviewer) {
        self.bindings.forget(reviewer.connection);
        self.factors.forget(reviewer.connection);
    }
}
