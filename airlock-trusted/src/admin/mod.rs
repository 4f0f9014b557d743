//! Creates a home: folders, key, database, configuration and the first reviewer.

pub mod backup;
mod first_config;

use crate::actions::Registry;
use crate::config::Name;
use crate::gate::{Clock, PassphraseHash, SystemClock};
use crate::home::{self, Home};
use crate::server;
use crate::server::StartError;
use crate::store::Store;
use airlock_proto::reviewer::Rejection;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

/// Keeps whatever is already there, so that it can finish a set-up that was cut off.
pub fn init(
    home: &Home,
    reviewer: Name,
    passphrase: PassphraseHash,
    group: Option<&str>,
) -> Result<(), SetupError> {
    let mut store = create_files(home, group)?;
    Ok(passphrase.enrol_first(reviewer, &mut store, SystemClock.now())?)
}

/// Whether a home has a reviewer. Only call this while no daemon runs.
pub fn is_done(home: &Home) -> Result<bool, StartError> {
    Ok(home.database().exists() && !Store::open(home, home.lock()?)?.accounts()?.is_empty())
}

fn create_files(home: &Home, group: Option<&str>) -> Result<Store, StartError> {
    // Other users may pass through, to the folder of an agent that runs as one of them.
    home::create_dir(home.root(), 0o711)?;
    home::create_dir(&home.private(), 0o700)?;
    home::create_dir(&home.actions(), 0o700)?;
    let lock = home.lock()?;
    if !home.config().exists() {
        home::write_file(&home.config(), first_config::text(group).as_bytes(), 0o600)?;
    }
    let registry = Registry::load(home)?;
    let store = Store::create(home, lock)?;
    for agent in registry.config.agents.keys() {
        server::publish(&registry, agent, &store.key().public_pem()?)?;
    }
    Ok(store)
}
