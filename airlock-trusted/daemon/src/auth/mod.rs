//! Who a reviewer is: accounts, logins, passkeys, second factors and the throttles on guessing.

mod accounts;
mod challenges;
mod factor;
mod invitations;
mod login;
mod passkeys;
mod passphrase;
mod reviewer;
mod throttle;

pub use self::accounts::{add_first_reviewer, find_name, parse_name, reset_reviewer};
use self::challenges::Challenges;
use self::factor::Factors;
pub use self::factor::FreshFactor;
pub use self::invitations::InvitationState;
use self::invitations::Invitations;
use self::login::LoginThrottles;
pub use self::passphrase::PassphraseHash;
pub use self::reviewer::{Entrance, Permission, Reviewer};
use crate::config::Config;
use crate::os::Clock;
use crate::store::{RowFault, Store, StoreError};

/// What is kept in memory between calls.
#[derive(Default)]
pub struct AuthState {
    login_throttles: LoginThrottles,
    factors: Factors,
    challenges: Challenges,
    invitations: Invitations,
}

/// The state, together with the store, the configuration and the clock for the length of one call.
pub struct Auth<'a> {
    state: &'a mut AuthState,
    store: &'a mut Store,
    config: &'a Config,
    clock: &'a dyn Clock,
}

impl<'a> Auth<'a> {
    pub fn new(
        state: &'a mut AuthState,
        store: &'a mut Store,
        config: &'a Config,
        clock: &'a dyn Clock,
    ) -> Self {
        Self {
            state,
            store,
            config,
            clock,
        }
    }

    /// The names whose rows can't be used.
    pub fn faulty_accounts(&self) -> Result<Vec<(String, RowFault)>, StoreError> {
        Ok(self.store.accounts()?.faulty)
    }
}
