//! Creates a home: folders, key, database, configuration and the first reviewer.

use airlock_proto::reviewer::Rejection;

use super::first_config;
use crate::auth::{self, PassphraseHash};
use crate::config::Name;
use crate::home::{self, Home};
use crate::os::{Clock, SystemClock};
use crate::policy::Settings;
use crate::server::{AgentFolder, StartError};
use crate::store::Store;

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
    let (mut store, settings) = create_files(home, group)?;
    auth::add_first_reviewer(&mut store, reviewer, passphrase, SystemClock.now())?;
    Ok(write_agent_folders(&settings, &store)?)
}

/// Whether a home has had a reviewer. Only call this while no daemon runs.
pub fn is_set_up(home: &Home) -> Result<bool, StartError> {
    Ok(!Store::is_absent(home)? && Store::open(home, home.lock()?)?.has_had_reviewer())
}

fn create_files(home: &Home, group: Option<&str>) -> Result<(Store, Settings), StartError> {
    // Other users may pass through, to reach the folder of an agent that runs as one of them.
    home::create_dir(home.root(), 0o711)?;
    home::create_dir(&home.private(), 0o700)?;
    home::create_dir(&home.actions(), 0o700)?;
    let lock = home.lock()?;
    if !home.config().exists() {
        home::write_file(&home.config(), first_config::text(group).as_bytes(), 0o600)?;
    }
    let settings = Settings::load(home)?;
    Ok((Store::create(home, lock)?, settings))
}

fn write_agent_folders(settings: &Settings, store: &Store) -> Result<(), StartError> {
    for agent in settings.registry.agent_names() {
        AgentFolder::draft(settings, agent, &store.public_key_pem()?)?.commit()?;
    }
    Ok(())
}
