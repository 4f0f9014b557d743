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
use crate::store::Store;

/// What is kept in memory between calls.
#[derive(Default)]
pub struct AuthState {
    login_throttles: LoginThrottles,
    factors: Factors,
}

/// The state, together with the store and the clock for the length of one call.
pub struct Auth<'a> {
    pub state: &'a mut AuthState,
    pub store: &'a mut Store,
    pub clock: &'a dyn Clock,
}
