//! Defines what the daemon tells a view about passkeys and invitations.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::passkey::{Bytes, Challenge, CredentialId, Passkey};

pub const INVITATION_LASTS: Duration = Duration::from_secs(15 * 60);

/// What a browser needs to have a passkey sign.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PasskeyPrompt {
    pub challenge: Challenge,
    pub relying_party: String,
    /// The passkeys that may answer. It is empty for a login, where the device offers its own.
    pub credentials: Vec<CredentialId>,
}

/// What a browser needs to make a passkey.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewPasskeyPrompt {
    pub reviewer: String,
    /// A device keeps one passkey for each of these, so it differs by daemon, origin and reviewer.
    pub user_id: Bytes<64>,
    pub challenge: Challenge,
    pub relying_party: String,
    /// The passkeys that the reviewer already has at this address.
    pub exclude: Vec<CredentialId>,
}

/// Permission to enrol one passkey for one reviewer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub reviewer: String,
    /// The secret is in this URL's fragment, which a browser sends to no proxy.
    pub address: Zeroizing<String>,
    pub secret: Zeroizing<String>,
    pub expires_at: Timestamp,
    /// This is set if the passkey would join another reviewer's account that has a passphrase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub joins: Option<AccountWithPassphrase>,
}

/// Whoever chose its passphrase can act in its name.
#[derive(Debug, Serialize, Deserialize)]
pub struct AccountWithPassphrase {
    /// The reviewer who added it, if the ledger names one.
    pub added_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedPasskey {
    pub passkey: Passkey,
    pub enrolled_at: Timestamp,
    /// Whether it was enrolled at the address that the page has now.
    pub works: bool,
    /// Whether the login that asked was made with it.
    pub is_this_login: bool,
}
