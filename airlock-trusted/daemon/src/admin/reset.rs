//! Gives a reviewer a new passphrase while no daemon runs.

use airlock_proto::reviewer::Rejection;

use super::{PassphraseHash, SetupError};
use crate::auth;
use crate::config::Name;
use crate::home::{Home, HomeLock};
use crate::os::{Clock, SystemClock};
use crate::server::StartError;
use crate::store::Store;

/// A reset whose account has been found. It holds the home's lock while the new passphrase is typed.
pub struct Reset {
    store: Store,
    name: Name,
}

impl Reset {
    pub fn begin(home: &Home, lock: HomeLock, name: &str) -> Result<Self, SetupError> {
        let store = Store::open(home, lock).map_err(StartError::from)?;
        let name = auth::parse_name(&auth::find_name(&store, name)?)?;
        Ok(Self { store, name })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives the number of passkeys that the account still has.
    pub fn finish(
        mut self,
        passphrase: PassphraseHash,
        remove_factor: bool,
    ) -> Result<usize, Rejection> {
        auth::reset_reviewer(
            &mut self.store,
            self.name,
            passphrase,
            remove_factor,
            SystemClock.now(),
        )
    }
}
