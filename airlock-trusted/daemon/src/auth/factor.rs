//! The second factor: enrolment, and codes that work once.

use std::collections::HashMap;
use std::time::Duration;

use airlock_proto::passkey::Assertion;
use airlock_proto::reviewer::{Enrolment, Rejection, RejectionCode};
use totp_rs::{Builder, Totp};
use zeroize::Zeroizing;

use super::throttle::Throttle;
use super::{Auth, Reviewer};
use crate::actions::local::desktop::ScreenReservation;
use crate::model::Factor;

/// For this long after a good code, the same connection is not asked for another.
const FRESH_FOR: Duration = Duration::from_secs(120);
/// A code counts one step either side of its own, so older steps than this need not be remembered.
const STEPS_KEPT: u64 = 2;

#[derive(Default)]
pub(super) struct Factors {
    connections: HashMap<u64, Connection>,
    /// Each reviewer has one. Only someone who knows the passphrase gets this far, so the wait grows to an hour.
    throttles: HashMap<String, Throttle<8>>,
}

/// What one login has shown, or is being shown.
struct Connection {
    reviewer: String,
    /// The new secret that is on its screen.
    enrolling: Option<(Factor, ScreenReservation)>,
    /// The uptime of its last good code.
    last_code_at: Option<Duration>,
}

/// Proof that a reviewer has just given a good code, or touched a passkey.
pub struct FreshFactor(());

impl Factors {
    pub fn forget_connection(&mut self, connection: u64) {
        self.connections.remove(&connection);
    }

    pub fn forget_reviewer(&mut self, name: &str) {
        self.connections
            .retain(|_, connection| connection.reviewer != name);
    }

    fn of(&mut self, by: &Reviewer) -> &mut Connection {
        self.connections
            .entry(by.connection())
            .or_insert_with(|| Connection {
                reviewer: by.name().to_owned(),
                enrolling: None,
                last_code_at: None,
            })
    }
}

impl Auth<'_> {
    pub fn has_factor(&self, by: &Reviewer) -> bool {
        self.account_of(by)
            .is_ok_and(|account| account.factor.is_some())
    }

    /// Replacing a factor takes a code of the current one, which stays in force until the new one is confirmed.
    pub fn begin_enrolment(
        &mut self,
        by: &Reviewer,
        current_code: Option<&str>,
        screen: ScreenReservation,
    ) -> Result<Enrolment, Rejection> {
        self.check_no_passkey_is_evaded(by)?;
        if self.account_of(by)?.factor.is_some() {
            let Some(code) = current_code else {
                return Err(RejectionCode::NeedsCode.because(
                    "You already have a second factor. To replace it, give its current code.",
                ));
            };
            self.take_code(by, code)?;
        }
        let mut factor = Factor {
            secret: Zeroizing::default(),
            spent: Vec::new(),
        };
        getrandom::fill(&mut *factor.secret).map_err(unavailable)?;
        let totp = generator(&factor, by.name())?;
        let enrolment = Enrolment {
            uri: totp.to_url().map_err(unavailable)?.into(),
            key: totp.secret().to_base32().into(),
        };
        self.state.factors.of(by).enrolling = Some((factor, screen));
        Ok(enrolment)
    }

    pub fn finish_enrolment(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        let Some((factor, _)) = &self.state.factors.of(by).enrolling else {
            return Err(RejectionCode::Invalid.because("This enrolment has ended. Start it again."));
        };
        let factor = factor.clone();
        self.check_no_passkey_is_evaded(by)?;
        let factor = self.spend(factor, by, code)?;
        self.set_factor(by, Some(factor), "factor_enrolled")?;
        self.state.factors.of(by).last_code_at = Some(self.clock.uptime());
        Ok(())
    }

    /// A passphrase alone must not add an app to an account whose second factor is a passkey.
    fn check_no_passkey_is_evaded(&self, by: &Reviewer) -> Result<(), Rejection> {
        if by.can_invite() || self.has_factor(by) || !self.has_passkey(by) {
            return Ok(());
        }
        Err(RejectionCode::NotPermitted.because(format!(
            "Your second factor is a passkey, so a passphrase alone can't add an app. First remove your \
             passkeys under Passkeys on the page, or run `airlock-trusted reviewer totp --reviewer {}` as the \
             daemon's own Unix user. If the passkey is lost, ask that user to remove it with \
             `airlock-trusted reviewer remove-key`.",
            by.name()
        )))
    }

    pub fn abandon_enrolment(&mut self, by: &Reviewer) {
        self.state.factors.of(by).enrolling = None;
    }

    pub fn remove_factor(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        self.take_code(by, code)?;
        self.set_factor(by, None, "factor_removed")
    }

    /// Takes this passkey's answer or this code. With neither, it relies on a code that the connection gave a
    /// moment ago.
    pub fn require_fresh_factor(
        &mut self,
        by: &Reviewer,
        code: Option<&str>,
        assertion: Option<&Assertion>,
    ) -> Result<FreshFactor, Rejection> {
        if let Some(assertion) = assertion {
            self.take_touch(by, assertion)?;
            return Ok(FreshFactor(()));
        }
        if let Some(code) = code {
            self.take_code(by, code)?;
            return Ok(FreshFactor(()));
        }
        let uptime = self.clock.uptime();
        let last_code_at = self.state.factors.of(by).last_code_at;
        if last_code_at.is_some_and(|at| uptime.saturating_sub(at) <= FRESH_FOR) {
            Ok(FreshFactor(()))
        } else if self.has_factor(by) && !by.must_sign() {
            Err(RejectionCode::NeedsCode
                .because("This needs a fresh code. Give the one that your app shows now."))
        } else if !self.has_passkey(by) {
            Err(no_factor())
        } else if by.is_on_page() {
            Err(RejectionCode::NeedsPasskey.because("This needs your passkey. Confirm with it."))
        } else {
            Err(RejectionCode::NeedsFactor.because(
                "Your second factor is a passkey, which works only on the page. Do this there, or enrol an app too, by running `airlock-trusted reviewer totp` as the daemon's own Unix user.",
            ))
        }
    }

    /// The code is stored as spent before it counts, so that it can't be used again after a restart.
    pub(super) fn take_code(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        let uptime = self.clock.uptime();
        let mut account = self.account_of(by)?;
        let spent = self.spend(account.factor.take().ok_or_else(no_factor)?, by, code);
        let throttle = self
            .state
            .factors
            .throttles
            .entry(by.name().to_owned())
            .or_default();
        throttle.check(uptime)?;
        account.factor = Some(spent.inspect_err(|_| throttle.fail(uptime))?);
        *throttle = Throttle::default();
        self.store
            .put_account(&account, self.entry(by, "factor_used"))?;
        self.state.factors.of(by).last_code_at = Some(uptime);
        Ok(())
    }

    /// Gives the factor back with this code's time step used up.
    fn spend(&self, mut factor: Factor, by: &Reviewer, code: &str) -> Result<Factor, Rejection> {
        let digits: String = code
            .chars()
            .filter(|c| !c.is_whitespace() && *c != '-')
            .collect();
        let second = self.clock.now().as_second().unsigned_abs();
        let Some(step) = generator(&factor, by.name())?.check(&digits, second) else {
            return Err(RejectionCode::NeedsCode.because(
                "Wrong code. Give the six digits that your app shows now, and check both clocks.",
            ));
        };
        if factor
            .spent
            .iter()
            .any(|&spent| spent == step || spent > step + STEPS_KEPT)
        {
            return Err(RejectionCode::NeedsCode
                .because("This code was already used. Wait for the next one."));
        }
        factor.spent.retain(|spent| spent + STEPS_KEPT >= step);
        factor.spent.push(step);
        Ok(factor)
    }

    /// Whatever this reviewer's logins began with a code of the old factor ends here.
    fn set_factor(
        &mut self,
        by: &Reviewer,
        factor: Option<Factor>,
        kind: &str,
    ) -> Result<(), Rejection> {
        let mut account = self.account_of(by)?;
        account.factor = factor;
        self.store.put_account(&account, self.entry(by, kind))?;
        self.state.factors.forget_reviewer(by.name());
        Ok(())
    }
}

/// Every authenticator app supports these settings: SHA-1, six digits and 30 seconds.
fn generator(factor: &Factor, name: &str) -> Result<Totp, Rejection> {
    Builder::new()
        .with_secret(*factor.secret)
        .with_skew(1)
        .with_issuer(Some("Airlock"))
        .with_account_name(name)
        .build()
        .map_err(unavailable)
}

fn no_factor() -> Rejection {
    RejectionCode::NeedsFactor
        .because("You have no second factor. Enrol one with `airlock-trusted reviewer totp`.")
}

fn unavailable(error: impl std::fmt::Display) -> Rejection {
    RejectionCode::Unavailable.because(format!(
        "The second factor could not be set up ({error}). Try again."
    ))
}
