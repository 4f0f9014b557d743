//! The gate and the accounts, which share one store and so one lock, and the steps that need both.

use std::time::{Duration, Instant};

use airlock_proto::passkey::Assertion;
use airlock_proto::reviewer::{Bypass, BypassTerms, Enrolment, Rejection};

use crate::auth::{Auth, AuthState, PassphraseHash, Permission, Reviewer};
use crate::gate::{Event, Gate};

pub struct Core {
    pub gate: Gate,
    auth: AuthState,
    /// When the task that follows the gate will look again by itself.
    next_look: Option<Instant>,
}

impl Core {
    pub fn new(gate: Gate) -> Self {
        Self {
            gate,
            auth: AuthState::default(),
            next_look: None,
        }
    }

    pub fn auth(&mut self) -> Auth<'_> {
        self.gate.lend_to(&mut self.auth)
    }

    /// Ends whatever has run out of time.
    pub fn catch_up(&mut self) {
        self.auth().end_expired_invitations();
        self.gate.catch_up();
    }

    /// Gives the gate's events, and how long it is until the caller must look again.
    pub(super) fn take_work(&mut self) -> (Option<Duration>, Vec<Event>) {
        // Reading the time first errs on the early side, so that a deadline never seems sooner than itself.
        let now = Instant::now();
        let due = self.gate.next_due();
        self.next_look = due.map(|wait| now + wait);
        (due, self.gate.take_events())
    }

    /// Whether the gate has changed, since this was last asked, in a way that can't wait for the next look.
    pub(super) fn take_need_to_look(&mut self) -> bool {
        if !self.gate.take_has_changed() {
            return false;
        }
        let is_sooner = |wait| {
            self.next_look
                .is_none_or(|look| Instant::now() + wait < look)
        };
        self.gate.has_work() || self.gate.next_due().is_some_and(is_sooner)
    }

    pub fn log_out(&mut self, reviewer: &Reviewer) {
        self.gate.forget_bindings(reviewer);
        self.auth().log_out(reviewer);
    }

    pub fn grant_bypass(
        &mut self,
        by: &Reviewer,
        terms: BypassTerms,
        code: Option<&str>,
        assertion: Option<&Assertion>,
    ) -> Result<Bypass, Rejection> {
        let terms = self.gate.check_bypass_terms(by, terms)?;
        let factor = self.auth().require_fresh_factor(by, code, assertion)?;
        self.gate.grant_bypass(by, terms, factor)
    }

    pub fn begin_enrolment(
        &mut self,
        by: &Reviewer,
        current_code: Option<&str>,
    ) -> Result<Enrolment, Rejection> {
        let screen = self.gate.reserve_screen()?;
        self.auth().begin_enrolment(by, current_code, screen)
    }

    pub fn finish_enrolment(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        self.auth().finish_enrolment(by, code)?;
        self.after_account_change(by, by.name());
        Ok(())
    }

    pub fn remove_factor(&mut self, by: &Reviewer, code: &str) -> Result<(), Rejection> {
        self.auth().remove_factor(by, code)?;
        self.after_account_change(by, by.name());
        Ok(())
    }

    pub fn change_passphrase(
        &mut self,
        by: &Reviewer,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        self.auth().change_passphrase(by, hash)?;
        self.after_account_change(by, by.name());
        Ok(())
    }

    pub fn add_reviewer(
        &mut self,
        by: &Reviewer,
        name: &str,
        hash: PassphraseHash,
    ) -> Result<(), Rejection> {
        self.check_may_change_others(by)?;
        self.auth().add_reviewer(by, name, hash)?;
        self.after_account_change(by, name);
        Ok(())
    }

    pub fn remove_reviewer(&mut self, by: &Reviewer, name: &str) -> Result<(), Rejection> {
        self.check_may_change_others(by)?;
        let name = self.auth().remove_reviewer(by, name)?;
        self.after_account_change(by, &name);
        Ok(())
    }

    /// With roles, one reviewer must not be able to make a second account or to take over a colleague's.
    pub(super) fn check_may_change_others(&self, by: &Reviewer) -> Result<(), Rejection> {
        by.require(if self.gate.has_roles() {
            Permission::ChooseReviewers
        } else {
            Permission::ManageAccounts
        })
    }

    /// The account's bypasses and invitations end, as do its approvals that have not run yet. The gate announces
    /// that, which also makes the views check their logins.
    pub(super) fn after_account_change(&mut self, by: &Reviewer, name: &str) {
        self.auth().end_invitations_of(name);
        self.gate.void_approvals_of(name);
        self.gate.revoke_bypasses_of(by, name);
    }
}
