//! Defines the statement that a passkey signs to approve requests.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Assertion, Challenge, Passkey, PasskeyError};
use crate::digest::{Digest, canonical_json};
use crate::ledger::{ASSERTION, Entry};
use crate::request::RequestId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    #[serde(rename = "type")]
    format: Format,
    decision: Decision,
    /// The id of the daemon's public key.
    pub device: String,
    /// The requests, in the order in which the decision names them.
    pub requests: Vec<Approval>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "airlock.approval.v1")]
    ApprovalV1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Decision {
    #[serde(rename = "approve")]
    Approve,
}

/// One run of one plan that a statement allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub request_id: RequestId,
    pub request_digest: Digest,
    pub plan_digest: Digest,
    /// The number of the run, from 1, so that a retry needs a statement of its own.
    pub attempt: u32,
    /// The random token of the review that was shown, which makes each statement new.
    pub binding: Digest,
}

impl Statement {
    pub fn approve(device: &str, requests: Vec<Approval>) -> Self {
        Self {
            format: Format::ApprovalV1,
            decision: Decision::Approve,
            device: device.to_owned(),
            requests,
        }
    }

    /// Returns the SHA-256 of the statement's canonical JSON (RFC 8785).
    pub fn challenge(&self) -> Challenge {
        let hash: [u8; 32] = Sha256::digest(canonical_json(self)).into();
        hash.into()
    }
}

/// A statement with a signature that has been checked. Only [`Passkey::verify_statement`] makes one.
#[derive(Clone, Debug)]
pub struct SignedStatement {
    statement: Statement,
    assertion: Assertion,
    passkey: Passkey,
}

impl Passkey {
    /// Checks that this passkey signed exactly this statement.
    pub fn verify_statement(
        &self,
        statement: Statement,
        assertion: Assertion,
    ) -> Result<SignedStatement, PasskeyError> {
        self.verify(&assertion, &statement.challenge())?;
        Ok(SignedStatement {
            statement,
            assertion,
            passkey: self.clone(),
        })
    }
}

impl SignedStatement {
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    pub fn passkey(&self) -> &Passkey {
        &self.passkey
    }

    /// Returns the ledger entry from which an auditor can check the signature again.
    pub fn entry(&self, at: Timestamp) -> Entry {
        let mut entry = Entry::new(ASSERTION, at);
        entry.reviewer = Some(self.passkey.reviewer.clone());
        entry
            .with("statement", &self.statement)
            .with("credential_id", &self.assertion.credential_id)
            .with("authenticator_data", &self.assertion.authenticator_data)
            .with("client_data", &self.assertion.client_data)
            .with("signature", &self.assertion.signature)
    }
}
