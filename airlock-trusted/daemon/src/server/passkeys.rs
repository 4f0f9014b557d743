//! The steps with passkeys that need both the gate and the accounts, and the notice about keys that don't work.

use std::collections::BTreeSet;

use airlock_proto::passkey::{Assertion, Passkey, Registration, SignedStatement};
use airlock_proto::reviewer::{Bound, Invitation, Notice, PasskeyPrompt, Rejection, RejectionCode};

use super::Core;
use crate::auth::Reviewer;
use crate::config::{Config, NoPasskeys};
use crate::gate::Change;

impl Core {
    pub fn decision_prompt(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
    ) -> Result<PasskeyPrompt, Rejection> {
        let statement = self.gate.statement(by, requests)?;
        self.auth().prompt(by, statement.challenge())
    }

    /// Checks the signature of an approval or a retry, if it has one. A refusal uses no binding up.
    pub fn check_signature(
        &mut self,
        by: &Reviewer,
        requests: &[Bound],
        assertion: Option<Assertion>,
    ) -> Result<Option<SignedStatement>, Rejection> {
        let Some(assertion) = assertion else {
            if by.must_sign() {
                return Err(RejectionCode::NeedsPasskey.because(
                    "Nothing was decided. This login was made with a passkey, so confirm each approval with it.",
                ));
            }
            return Ok(None);
        };
        let statement = self.gate.statement(by, requests)?;
        let signed = self.auth().check_statement(by, statement, assertion);
        signed.map(Some).map_err(|Rejection { code, message }| {
            code.because(format!("Nothing was decided. {message}"))
        })
    }

    pub fn invite(&mut self, by: &Reviewer, name: &str) -> Result<Invitation, Rejection> {
        let screen = self.gate.reserve_screen()?;
        let invitation = self.auth().invite(by, name, screen)?;
        self.gate.announce(Change::Setup);
        Ok(invitation)
    }

    pub fn invite_device(
        &mut self,
        by: &Reviewer,
        assertion: &Assertion,
    ) -> Result<Invitation, Rejection> {
        self.auth().take_touch(by, assertion)?;
        self.invite(by, by.name())
    }

    pub fn enrol(
        &mut self,
        secret: &str,
        registration: &Registration,
    ) -> Result<(Reviewer, Passkey), Rejection> {
        let enrolled = self.auth().enrol(secret, registration)?;
        self.gate.recount_votes();

        self.gate.announce(Change::Setup);
        Ok(enrolled)
    }

    pub fn remove_passkey(
        &mut self,
        by: &Reviewer,
        fingerprint: &str,
        code: Option<&str>,
        assertion: Option<&Assertion>,
    ) -> Result<(), Rejection> {
        let passkey = self.auth().find_passkey(by, fingerprint)?;
        if passkey.reviewer != by.name() {
            self.check_may_change_others(by)?;
        }
        // A login on the page can stay open for hours, and a passphrase must not undo a second factor.
        if !by.can_invite() {
            let factor = self.auth().require_fresh_factor(by, code, assertion);
            factor.map_err(|rejection| match rejection.code {
                RejectionCode::NeedsFactor => rejection.code.because(
                    "Removing a passkey here needs a code, and you have no authenticator app. Remove one of \
                     your own under Passkeys on the page, or ask the daemon's own Unix user to run this \
                     command, which works for a lost passkey too.",
                ),
                _ => rejection,
            })?;
        }
        self.auth().remove_passkey(by, &passkey)?;
        self.after_account_change(by, &passkey.reviewer);
        Ok(())
    }
}

/// Names the reviewers who have passkeys, none of which works at the page's address.
pub fn passkey_notice(config: &Config, passkeys: &[Passkey]) -> Option<Notice> {
    let mut names: BTreeSet<&str> = passkeys.iter().map(|key| key.reviewer.as_str()).collect();
    let advice = match config.passkey_site() {
        Err(NoPasskeys::PageIsOff) => return None,
        Err(cause) => cause.to_string(),
        Ok(site) => {
            for working in passkeys.iter().filter(|key| key.origin == site.origin) {
                names.remove(working.reviewer.as_str());
            }
            let stale = passkeys
                .iter()
                .filter(|key| names.contains(key.reviewer.as_str()));
            let origins: BTreeSet<&str> = stale.map(|key| key.origin.as_str()).collect();
            format!(
                "They were enrolled at {}, and the page is now at {}. Set `origin` under [web] back, or run \
                 `airlock-trusted reviewer invite NAME` for each.",
                Vec::from_iter(origins).join(" and "),
                site.origin
            )
        }
    };
    (!names.is_empty()).then(|| Notice {
        headline: "The page's address has changed, so passkeys no longer work".to_owned(),
        advice: format!(
            "That affects the passkeys of {}. {advice}",
            Vec::from_iter(names).join(", ")
        ),
        blocking: false,
    })
}
