//! Who a reviewer is: accounts, logins, second factors and the throttles on guessing.

mod accounts;
mod factor;
mod login;
mod passphrase;
mod reviewer;
mod throttle;

pub use self::accounts::{add_first_reviewer, find_name, reset_reviewer};
use self::factor::Factors;
pub use self::factor::FreshFactor;
use self::login::LoginThrottles;
pub use self::passphrase::PassphraseHash;
pub use self::reviewer::{Entrance, Permission, Reviewer};
use crate::os::Clock;
use crate::store::{RowFault, Store, StoreError};

/// What is kept in memory between calls.
#[derive(Default)]
pub struct AuthState {
    login_throttles: LoginThrottles,
    factors: Factors,
}

/// The state, together with the store and the clock for the length of one call.
pub struct Auth<'a> {
    state: &'a mut AuthState,
    store: &'a mut Store,
    clock: &'a dyn Clock,
}

impl<'a> Auth<'a> {
    pub fn new(state: &'a mut AuthState, store: &'a mut Store, clock: &'a dyn Clock) -> Self {
        Self {
            state,
            store,
            clock,
        }
    }

    /// The names whose rows can't be used.
    pub fn faulty_accounts(&self) -> Result<Vec<(String, RowFault)>, StoreError> {
        Ok(self.store.accounts()?.faulty)
    }
}
