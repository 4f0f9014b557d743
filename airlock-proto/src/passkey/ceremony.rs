//! Checks the data that a browser and an authenticator return when a passkey is made or used.
//!
//! The steps are those of WebAuthn Level 3, sections 7.1 and 7.2.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::key::Key;
use super::{Bytes, Challenge, CredentialId, Passkey, PasskeyError};

const USER_PRESENT: u8 = 1 << 0;
const USER_VERIFIED: u8 = 1 << 2;
const HAS_CREDENTIAL: u8 = 1 << 6;
/// The length of the identifier of the authenticator's model, which comes before a new credential.
const MODEL_BYTES: usize = 16;

/// What a browser returns when a passkey signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assertion {
    pub credential_id: CredentialId,
    pub authenticator_data: Bytes<1024>,
    pub client_data: Bytes<2048>,
    pub signature: Bytes<128>,
}

/// What a browser returns when it has made a passkey.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    pub credential_id: CredentialId,
    pub authenticator_data: Bytes<4096>,
    pub client_data: Bytes<2048>,
    /// The key as SPKI. There is room for an RSA key, so that one is refused with the true reason.
    pub public_key: Bytes<1024>,
}

/// Browsers add other keys at will, so those are ignored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    #[serde(rename = "type")]
    purpose: String,
    challenge: String,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
    top_origin: Option<String>,
}

impl ClientData {
    fn parse(bytes: &[u8]) -> Result<Self, PasskeyError> {
        // Read directly, a list would pass for the fields, and the other keys need not be valid.
        serde_json::from_slice::<Map<String, Value>>(bytes)
            .and_then(Self::deserialize)
            .map_err(|_| PasskeyError::Malformed)
    }

    fn challenge(&self) -> Result<Challenge, PasskeyError> {
        let challenge = self.challenge.parse();
        challenge.map_err(|_| PasskeyError::WrongChallenge)
    }

    fn check(self, purpose: &str, origin: &str, challenge: &Challenge) -> Result<(), PasskeyError> {
        if self.purpose != purpose {
            return Err(PasskeyError::WrongType);
        }
        // A passkey signs for every port of its host, so only the exact origin tells them apart.
        if self.origin != origin {
            return Err(PasskeyError::WrongOrigin {
                expected: origin.to_owned(),
                found: self.origin,
            });
        }
        if self.cross_origin || self.top_origin.is_some() {
            return Err(PasskeyError::CrossOrigin);
        }
        if self.challenge()? != *challenge {
            return Err(PasskeyError::WrongChallenge);
        }
        Ok(())
    }
}

struct AuthenticatorData<'a> {
    relying_party_hash: &'a [u8; 32],
    flags: u8,
    /// What follows the signature counter: a new credential, extensions, or nothing.
    rest: &'a [u8],
}

impl<'a> AuthenticatorData<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, PasskeyError> {
        match bytes.split_first_chunk() {
            Some((relying_party_hash, [flags, _, _, _, _, rest @ ..])) => Ok(Self {
                relying_party_hash,
                flags: *flags,
                rest,
            }),
            _ => Err(PasskeyError::Malformed),
        }
    }

    fn check(&self, origin: &str) -> Result<(), PasskeyError> {
        let host = relying_party(origin);
        if Sha256::digest(host).as_slice() != self.relying_party_hash {
            return Err(PasskeyError::WrongRelyingParty {
                expected: host.to_owned(),
            });
        }
        if self.flags & USER_PRESENT == 0 {
            return Err(PasskeyError::NotPresent);
        }
        if self.flags & USER_VERIFIED == 0 {
            return Err(PasskeyError::NotVerified);
        }
        Ok(())
    }

    fn new_credential_id(&self) -> Option<&'a [u8]> {
        if self.flags & HAS_CREDENTIAL == 0 {
            return None;
        }
        let (length, rest) = self.rest.get(MODEL_BYTES..)?.split_first_chunk()?;
        rest.get(..usize::from(u16::from_be_bytes(*length)))
    }
}

/// Returns the host of an origin, which is the relying party of the passkeys enrolled there.
pub fn relying_party(origin: &str) -> &str {
    let address = origin.split_once("://").map_or(origin, |(_, rest)| rest);
    match address.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => address,
    }
}

impl Assertion {
    /// Returns the challenge that this says it answers. Nothing has been checked yet.
    pub fn claimed_challenge(&self) -> Result<Challenge, PasskeyError> {
        ClientData::parse(self.client_data.as_slice())?.challenge()
    }
}

impl Registration {
    /// Returns the challenge that this says it answers. Nothing has been checked yet.
    pub fn claimed_challenge(&self) -> Result<Challenge, PasskeyError> {
        ClientData::parse(self.client_data.as_slice())?.challenge()
    }

    /// Checks that a verified user made this passkey at `origin`, in answer to `challenge`.
    ///
    /// A registration is not signed, so the caller must know by other means who sent it.
    pub fn verify(
        &self,
        reviewer: &str,
        origin: &str,
        challenge: &Challenge,
    ) -> Result<Passkey, PasskeyError> {
        let client_data = ClientData::parse(self.client_data.as_slice())?;
        client_data.check("webauthn.create", origin, challenge)?;
        let authenticator_data = AuthenticatorData::parse(self.authenticator_data.as_slice())?;
        authenticator_data.check(origin)?;
        let id = self.credential_id.as_slice();
        if id.is_empty() || authenticator_data.new_credential_id() != Some(id) {
            return Err(PasskeyError::Malformed);
        }
        Ok(Passkey {
            reviewer: reviewer.to_owned(),
            credential_id: self.credential_id.clone(),
            origin: origin.to_owned(),
            key: Key::from_spki(self.public_key.as_slice())?,
        })
    }
}

impl Passkey {
    /// Checks that this passkey signed `challenge` at its own origin, for a verified user.
    pub fn verify(&self, assertion: &Assertion, challenge: &Challenge) -> Result<(), PasskeyError> {
        if assertion.credential_id != self.credential_id {
            return Err(PasskeyError::OtherPasskey);
        }
        let client_data = assertion.client_data.as_slice();
        ClientData::parse(client_data)?.check("webauthn.get", &self.origin, challenge)?;
        let authenticator_data = assertion.authenticator_data.as_slice();
        AuthenticatorData::parse(authenticator_data)?.check(&self.origin)?;
        let signed = [authenticator_data, Sha256::digest(client_data).as_slice()].concat();
        self.key.verify(&signed, assertion.signature.as_slice())
    }
}
