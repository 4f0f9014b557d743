//! A reviewer's account, as it is stored.

use airlock_proto::passkey::Passkey;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::config::Name;

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub name: Name,
    /// An Argon2id hash in PHC form. A reviewer who joined by invitation has none.
    pub passphrase_hash: Option<String>,
    #[serde(default)]
    pub factor: Option<Factor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passkeys: Vec<EnrolledPasskey>,
}

impl Account {
    pub fn new(name: Name, passphrase_hash: Option<String>) -> Self {
        Self {
            name,
            passphrase_hash,
            factor: None,
            passkeys: Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct EnrolledPasskey {
    pub passkey: Passkey,
    pub enrolled_at: Timestamp,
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
