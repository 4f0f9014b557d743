//! Logs a reviewer in. The slow hash is checked between two calls, so that it never holds up the gate.

use std::collections::HashMap;
use std::mem::Discriminant;
use std::time::Duration;

use airlock_proto::passkey::Assertion;
use airlock_proto::reviewer::{PasskeyPrompt, Rejection, RejectionCode, is_same_name};

use super::challenges::Purpose;
use super::throttle::Throttle;
use super::{Auth, Entrance, Reviewer, passphrase};
use crate::config::Web;
use crate::model::{Account, EnrolledPasskey};

/// Each account has a throttle at each kind of entrance, so that a stranger on the page can't lock anyone out of
/// the console. Names that have no account share one.
#[derive(Default)]
pub(super) struct LoginThrottles {
    passphrases: HashMap<(Discriminant<Entrance>, Option<String>), Throttle<2>>,
    /// This holds up no login. It only keeps failed ones with a passkey from filling the log.
    passkey_warnings: Throttle<2>,
}

impl LoginThrottles {
    fn of(&mut self, account: Option<&Account>, entrance: &Entrance) -> &mut Throttle<2> {
        let name = account.map(|account| account.name.to_string());
        self.passphrases
            .entry((std::mem::discriminant(entrance), name))
            .or_default()
    }
}

/// The account that a login claims, if there is one.
pub struct Claim(Option<Account>);

/// A claim whose passphrase has been checked.
pub struct CheckedClaim {
    account: Option<Account>,
    is_right: bool,
}

impl Claim {
    /// This is slow on purpose.
    pub fn check(self, passphrase: &str) -> CheckedClaim {
        let hash = self
            .0
            .as_ref()
            .and_then(|account| account.passphrase_hash.as_ref());
        let is_right = hash.is_some_and(|hash| passphrase::matches(passphrase, hash));
        CheckedClaim {
            account: self.0,
            is_right,
        }
    }
}

impl Auth<'_> {
    pub fn begin_login(
        &mut self,
        name: Option<&str>,
        entrance: &Entrance,
    ) -> Result<Claim, Rejection> {
        let mut accounts = self.store.accounts()?.valid;
        accounts.retain(|account| account.passphrase_hash.is_some());
        let account = match name {
            Some(name) => accounts
                .into_iter()
                .find(|account| is_same_name(&account.name, name)),
            None if accounts.len() <= 1 => accounts.pop(),
            None => {
                return Err(RejectionCode::Invalid.because(match entrance {
                    Entrance::Socket(_) | Entrance::OtherUser(_) => {
                        "There are several reviewers. Say who you are with --reviewer NAME."
                    }
                    Entrance::Web { .. } => "There are several reviewers. Give your name too.",
                }));
            }
        };
        self.state
            .login_throttles
            .of(account.as_ref(), entrance)
            .check(self.clock.uptime())?;
        Ok(Claim(account))
    }

    pub fn finish_login(
        &mut self,
        claim: CheckedClaim,
        entrance: &Entrance,
    ) -> Result<Reviewer, Rejection> {
        let result = self.accept(&claim, entrance);
        let throttle = self
            .state
            .login_throttles
            .of(claim.account.as_ref(), entrance);
        if result.is_ok() {
            *throttle = Throttle::default();
        } else {
            tracing::warn!(source = %entrance.source(), "a login failed");
            throttle.fail(self.clock.uptime());
        }
        result
    }

    fn accept(&mut self, claim: &CheckedClaim, entrance: &Entrance) -> Result<Reviewer, Rejection> {
        let Some(account) = claim.account.clone().filter(|_| claim.is_right) else {
            return Err(wrong_credentials(entrance));
        };
        let reviewer = Reviewer::new(account, entrance, self.clock.uptime());
        if let Some(code) = entrance.code() {
            self.take_code(&reviewer, code)
                .map_err(|rejection| match rejection.code {
                    RejectionCode::Throttled | RejectionCode::Unavailable => rejection,
                    _ => wrong_credentials(entrance),
                })?;
        }
        Ok(reviewer)
    }

    /// This names nobody, so a stranger learns nothing from it.
    pub fn login_prompt(&mut self) -> Result<PasskeyPrompt, Rejection> {
        let site = self.config.passkey_site()?;
        Ok(PasskeyPrompt {
            challenge: self
                .state
                .challenges
                .issue(Purpose::Login, self.clock.uptime())?,
            relying_party: site.relying_party,
            credentials: Vec::new(),
        })
    }

    /// A signature can't be guessed, so failures lock nobody out. Each costs at most one check of a signature,
    /// and stores nothing.
    pub fn log_in_with_passkey(&mut self, assertion: &Assertion) -> Result<Reviewer, Rejection> {
        let holder = self.holder_of(&assertion.credential_id);
        let result = holder.and_then(|(account, enrolled)| {
            self.take_answer(&enrolled.passkey, assertion, Purpose::Login)?;
            Ok(self.passkey_login(account, enrolled))
        });
        let uptime = self.clock.uptime();
        let warnings = &mut self.state.login_throttles.passkey_warnings;
        if result.is_err() && warnings.check(uptime).is_ok() {
            tracing::warn!("a login with a passkey failed");
            warnings.fail(uptime);
        }
        result.map_err(|rejection| match rejection.code {
            RejectionCode::PasskeyRefused => RejectionCode::LoginFailed.because(rejection.message),
            _ => rejection,
        })
    }

    pub(super) fn passkey_login(&self, account: Account, passkey: EnrolledPasskey) -> Reviewer {
        let web = self.config.web.as_ref();
        let lasts = web.map_or(Duration::ZERO, Web::login_lasts);
        Reviewer::with_passkey(account, passkey, lasts, self.clock.uptime())
    }

    /// A login ends when its reviewer is removed or gets another passphrase.
    /// One on the page also ends with its time, and with its second factor or its passkey.
    pub fn check_login(&self, reviewer: &Reviewer) -> Result<(), Rejection> {
        let account = self.account_of(reviewer)?;
        let secret =
            |account: &Account| account.factor.as_ref().map(|factor| factor.secret.clone());
        if reviewer
            .ends_at
            .is_some_and(|end| end <= self.clock.uptime())
        {
            return Err(RejectionCode::LoginFailed.because("This login has run out. Log in again."));
        }
        if let Some(passkey) = &reviewer.passkey
            && !account.passkeys.contains(passkey)
        {
            return Err(RejectionCode::LoginFailed
                .because("The passkey of this login was removed. Log in again."));
        }
        if reviewer.took_factor && secret(&account) != secret(&reviewer.account) {
            return Err(
                RejectionCode::LoginFailed.because("The second factor was changed. Log in again.")
            );
        }
        Ok(())
    }

    pub fn log_out(&mut self, reviewer: &Reviewer) {
        self.state.factors.forget_connection(reviewer.connection());
    }
}

fn wrong_credentials(entrance: &Entrance) -> Rejection {
    RejectionCode::LoginFailed.because(match entrance {
        Entrance::Socket(_) | Entrance::OtherUser(_) => {
            "Wrong reviewer name or passphrase. Try again."
        }
        Entrance::Web { .. } => {
            "Wrong name, passphrase or code. A code works once, so try again with the next. \
             If you have no second factor yet, run `airlock-trusted reviewer totp`."
        }
    })
}
