//! The second factor: enrolment, and codes that work once.

use std::collections::HashMap;
use std::time::Duration;

use totp_rs::{Builder, Totp};
use zeroize::Zeroizing;

use super::throttle::Throttle;
use super::{Gate, Reviewer};
use crate::store::{Account, Factor};
use airlock_proto::reviewer::{Enrolment, Rejection, RejectionCode};

/// How long a code vouches for the connection that gave it.
const FRESH: Duration = Duration::from_secs(120);
/// Codes of one step either side count, so a step further back than this from a spent one never does.
const STEPS_KEPT: u64 = 2;

#[derive(Default)]
pub(super) struct Factors {
    /// For each connection, the secret that it has on screen.
    enrolling: HashMap<u64, Factor>,
    /// For each connection, the uptime of its last good code.
    shown_at: HashMap<u64, Duration>,
    /// For each reviewer. Only someone who knows the passphrase gets this far, so the wait grows to an hour.
    throttles: HashMap<String, Throttle<8>>,
}

impl Factors {
    pub fn forget(&mut self, connection: u64) {
        self.enrolling.remove(&connection);
        self.shown_at.remove(&connection);
    }

    pub fn is_enrolling(&self) -> bool {
        !self.enrolling.is_empty()
    }
}

impl Gate {
    pub fn has_factor(&self, by: &Reviewer) -> bool {
        self.account(by.name())
            .is_ok_and(|account| account.factor.is_some())
    }

    /// Replacing a factor takes a code of the current one, which stays in force until the new one is confirmed.
    pub fn begin_enrolment(
        &mut self,
        by: &Reviewer,
        current: Option<&str>,
    ) -> Result<Enrolment, Rejection> {
        by.check_is_local()?;
        if self.account(by.name())?.factor.is_some() {
            let message = "You already have a second factor. To replace it, give its current code.";
            self.take_code(
                by,
                current.ok_or_else(|| RejectionCode::NeedsCode.because(message))?,
            )?;
        }
        if self.screen_is_in_use() {
            return Err(RejectionCode::Unavailable
                .because("An agent is using the screen. Try again in a moment."));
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
        self.factors.enrolling.insert(by.connection(), factor);
        Ok(enrolment)
    }

    pub fn finish_enrolment(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        let Some(factor) = self.factors.enrolling.get(&by.connection()) else {
            return Err(RejectionCode::Invalid.because("This enrolment has ended. Start it again."));
        };
        let factor = self.spend(factor.clone(), by, code)?;
        self.set_factor(by, Some(factor), "factor_enrolled")?;
        self.factors
            .shown_at
            .insert(by.connection(), self.clock.uptime());
        Ok(())
    }

    pub fn abandon_enrolment(&mut self, by: &Reviewer) {
        self.factors.enrolling.remove(&by.connection());
    }

    pub fn remove_factor(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        by.check_is_local()?;
        self.take_code(by, code)?;
        self.set_factor(by, None, "factor_removed")
    }

    /// Passes with this code or, if there is none, with one that the connection gave a moment ago.
    pub(super) fn require_fresh_factor(
        &mut self,
        by: &Reviewer,
        code: Option<&str>,
    ) -> Result<(), Rejection> {
        let is_fresh = |at: &Duration| self.clock.uptime().saturating_sub(*at) <= FRESH;
        match code {
            Some(code) => self.take_code(by, code),
            None if self
                .factors
                .shown_at
                .get(&by.connection())
                .is_some_and(is_fresh) =>
            {
                Ok(())
            }
            None if !self.has_factor(by) => Err(no_factor()),
            None => Err(RejectionCode::NeedsCode
                .because("This needs a fresh code. Give the one that your app shows now.")),
        }
    }

    /// The code is stored as spent before it counts, so that it can't be used again after a restart.
    pub(super) fn take_code(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        let (mut account, uptime) = (self.account(by.name())?, self.clock.uptime());
        let spent = self.spend(account.factor.take().ok_or_else(no_factor)?, by, code);
        let throttle = self
            .factors
            .throttles
            .entry(by.name().to_owned())
            .or_default();
        throttle.check(uptime)?;
        account.factor = Some(spent.inspect_err(|_| throttle.fail(uptime))?);
        *throttle = Throttle::default();
        self.store
            .put_account(&account, self.account_entry(by, "factor_used", by.name()))?;
        self.factors.shown_at.insert(by.connection(), uptime);
        Ok(())
    }

    /// The factor with this code's step used up.
    fn spend(&self, mut factor: Factor, by: &Reviewer, code: &str) -> Result<Factor, Rejection> {
        let digits: String = code
            .chars()
            .filter(|c| !c.is_whitespace() && *c != '-')
            .collect();
        let wrong = |message| RejectionCode::NeedsCode.because(message);
        let Some(step) =
            generator(&factor, by.name())?.check(&digits, self.now().as_second().unsigned_abs())
        else {
            return Err(wrong(
                "Wrong code. Give the six digits that your app shows now, and check both clocks.",
            ));
        };
        if factor
            .spent
            .iter()
            .any(|&spent| spent == step || spent > step + STEPS_KEPT)
        {
            return Err(wrong("This code was already used. Wait for the next one."));
        }
        factor.spent.retain(|spent| spent + STEPS_KEPT >= step);
        factor.spent.push(step);
        Ok(factor)
    }

    /// What the old factor vouched for ends with it.
    fn set_factor(
        &mut self,
        by: &Reviewer,
        factor: Option<Factor>,
        kind: &str,
    ) -> Result<(), Rejection> {
        let account = Account {
            factor,
            ..self.account(by.name())?
        };
        self.store
            .put_account(&account, self.account_entry(by, kind, by.name()))?;
        self.factors.enrolling.clear();
        self.factors.shown_at.clear();
        self.account_changed(by, by.name());
        Ok(())
    }
}

/// SHA-1, six digits, 30 seconds and one step either side: what every app speaks.
fn generator(factor: &Factor, name: &str) -> Result<Totp, Rejection> {
    let builder = Builder::new().with_secret(*factor.secret).with_skew(1);
    builder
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
