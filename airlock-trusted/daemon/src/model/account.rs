//! A reviewer's account, as it is stored.

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::config::Name;

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub name: Name,
    /// An Argon2id hash in PHC form.
    pub passphrase_hash: String,
    #[serde(default)]
    pub factor: Option<Factor>,
}

/// The sealed JSON of an account.
#[derive(Serialize, Deserialize)]
pub struct AccountRow {
    #[serde(flatten)]
    pub account: Account,
    /// The `seq` of the account's last entry. It exposes a row that was put back to an earlier version.
    /// The first release stored none.
    #[serde(default)]
    pub revision: Option<u64>,
}

/// A second factor, which is the secret that an authenticator app shares.
#[derive(Clone, Serialize, Deserialize)]
pub struct Factor {
    pub secret: Zeroizing<[u8; 20]>,
    /// The time steps whose codes were used last.
    pub spent: Vec<u64>,
}
