//! The gate and the accounts, which share one store and so one lock, and the steps that need both.

use airlock_proto::reviewer::{Bypass, BypassTerms, Enrolment, Rejection};

use crate::auth::{Auth, AuthState, PassphraseHash, Reviewer};
use crate::gate::Gate;

pub struct Core {
    pub gate: Gate,
    auth: AuthState,
}

impl Core {
    pub fn new(gate: Gate) -> Self {
        Self {
            gate,
            auth: AuthState::default(),
        }
    }

    pub fn auth(&mut self) -> Auth<'_> {
        self.gate.lend_to(&mut self.auth)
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
    ) -> Result<Bypass, Rejection> {
        let terms = self.gate.check_bypass_terms(by, terms)?;
        let factor = self.auth().require_fresh_factor(by, code)?;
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
        self.auth().add_reviewer(by, name, hash)?;
        self.after_account_change(by, name);
        Ok(())
    }

    pub fn remove_reviewer(&mut self, by: &Reviewer, name: &str) -> Result<(), Rejection> {
        let name = self.auth().remove_reviewer(by, name)?;
        self.after_account_change(by, &name);
        Ok(())
    }

    /// The account's bypasses end, as do its approvals that have not run yet. The gate announces that, which also
    /// makes the views check their logins.
    fn after_account_change(&mut self, by: &Reviewer, name: &str) {
        self.gate.void_approvals_of(name);
        self.gate.revoke_bypasses_of(by, name);
    }
}
