//! What the owner does to a home without a daemon or a login: set it up, back it up, export it, reset an account.

pub mod backup;
mod first_config;
mod init;
mod reset;

use std::io::Write;

pub use self::init::{SetupError, init, is_set_up};
pub use self::reset::Reset;
pub use crate::auth::PassphraseHash;
use crate::home::Home;
use crate::os::{Clock, SystemClock};
use crate::store;
pub use crate::store::{
    AccountSummary, FaultyRows, RowFault, StoreError, find_faulty_rows, read_accounts,
    read_passkeys,
};

/// Writes the ledger out, and checks it on the way. A daemon may be running.
pub fn export(home: &Home, out: impl Write) -> Result<(), StoreError> {
    store::export(home, SystemClock.now(), out)
}
