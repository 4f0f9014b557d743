//! Plays a browser with a passkey, which answers correctly or with one chosen flaw.

use std::sync::atomic::{AtomicBool, Ordering};

use airlock_proto::passkey::{
    Assertion, Challenge, CredentialId, Passkey, Registration, relying_party,
};
use airlock_proto::request::RequestId;
use ed25519_dalek::pkcs8::EncodePublicKey;
use p256::ecdsa::signature::Signer;
use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Origin(String),
    RelyingParty(String),
    /// A registration is labelled as an assertion, or the other way round.
    WrongType,
    CrossOrigin,
    NotPresent,
    NotVerified,
    WrongChallenge,
    /// The signature is over other bytes. A registration has none, so its key is damaged instead.
    BadSignature,
    ShortData,
    NotJson,
}

impl Flaw {
    pub fn all() -> [Self; 10] {
        [
            Self::Origin("http://localhost:1".to_owned()),
            Self::RelyingParty("other.example".to_owned()),
            Self::WrongType,
            Self::CrossOrigin,
            Self::NotPresent,
            Self::NotVerified,
            Self::WrongChallenge,
            Self::BadSignature,
            Self::ShortData,
            Self::NotJson,
        ]
    }
}

#[derive(Clone)]
enum SecretKey {
    Es256(p256::ecdsa::SigningKey),
    Ed25519(Box<ed25519_dalek::SigningKey>),
}

pub struct SoftPasskey {
    key: SecretKey,
    origin: String,
    flaw: Option<Flaw>,
    /// Real authenticators give a high S half of the time, so this one gives it every other time.
    high_s_is_next: AtomicBool,
}

fn random_seed() -> [u8; 32] {
    Sha256::digest(RequestId::random().to_string()).into()
}

impl SoftPasskey {
    /// Makes an ES256 passkey, as nearly every phone does.
    pub fn new(origin: &str) -> Self {
        let key = p256::ecdsa::SigningKey::from_slice(&random_seed()).unwrap();
        Self::of(SecretKey::Es256(key), origin, None)
    }

    pub fn ed25519(origin: &str) -> Self {
        let key = ed25519_dalek::SigningKey::from_bytes(&random_seed());
        Self::of(SecretKey::Ed25519(Box::new(key)), origin, None)
    }

    /// Returns the same passkey, with this flaw in each of its answers.
    pub fn with(&self, flaw: Flaw) -> Self {
        Self::of(self.key.clone(), &self.origin, Some(flaw))
    }

    fn of(key: SecretKey, origin: &str, flaw: Option<Flaw>) -> Self {
        Self {
            key,
            origin: origin.to_owned(),
            flaw,
            high_s_is_next: AtomicBool::new(true),
        }
    }

    pub fn credential_id(&self) -> CredentialId {
        Sha256::digest(self.spki()).to_vec().try_into().unwrap()
    }

    /// Returns the passkey as it is listed once this reviewer has enrolled it.
    pub fn public(&self, reviewer: &str) -> Passkey {
        let challenge = Challenge::from([0; 32]);
        let registration = self.register(&challenge);
        registration
            .verify(reviewer, &self.origin, &challenge)
            .unwrap()
    }

    pub fn register(&self, challenge: &Challenge) -> Registration {
        let id = self.credential_id();
        let id_length = u16::try_from(id.as_slice().len()).unwrap().to_be_bytes();
        // A real authenticator adds the key as CBOR, which Airlock doesn't read.
        let credential = [&[0; 16], id_length.as_slice(), id.as_slice()].concat();
        let mut public_key = self.spki();
        if self.has(&Flaw::BadSignature) {
            public_key.pop();
        }
        let client_data = self.client_data("webauthn.create", "webauthn.get", challenge);
        Registration {
            credential_id: id,
            authenticator_data: self.authenticator_data(&credential).try_into().unwrap(),
            client_data: client_data.try_into().unwrap(),
            public_key: public_key.try_into().unwrap(),
        }
    }

    pub fn sign(&self, challenge: &Challenge) -> Assertion {
        let authenticator_data = self.authenticator_data(&[]);
        let client_data = self.client_data("webauthn.get", "webauthn.create", challenge);
        let mut message = authenticator_data.clone();
        message.extend(Sha256::digest(&client_data));
        if self.has(&Flaw::BadSignature) {
            message.push(0);
        }
        Assertion {
            credential_id: self.credential_id(),
            authenticator_data: authenticator_data.try_into().unwrap(),
            client_data: client_data.try_into().unwrap(),
            signature: self.signature(&message).try_into().unwrap(),
        }
    }

    fn has(&self, flaw: &Flaw) -> bool {
        self.flaw.as_ref() == Some(flaw)
    }

    fn spki(&self) -> Vec<u8> {
        let encoded = match &self.key {
            SecretKey::Es256(key) => p256::PublicKey::from(key.verifying_key()).to_public_key_der(),
            SecretKey::Ed25519(key) => key.verifying_key().to_public_key_der(),
        };
        encoded.unwrap().into_vec()
    }

    fn signature(&self, message: &[u8]) -> Vec<u8> {
        match &self.key {
            SecretKey::Es256(key) => {
                let signature: p256::ecdsa::Signature = key.sign(message);
                let (r, low_s) = signature.normalize_s().split_scalars();
                let is_high = self.high_s_is_next.fetch_not(Ordering::Relaxed);
                let s = if is_high { -low_s } else { low_s };
                let signature = p256::ecdsa::Signature::from_scalars(r, s).unwrap();
                signature.to_der().as_bytes().to_vec()
            }
            SecretKey::Ed25519(key) => key.sign(message).to_vec(),
        }
    }

    fn client_data(&self, purpose: &str, other_purpose: &str, challenge: &Challenge) -> Vec<u8> {
        let mut data = json!({
            "type": purpose,
            "challenge": challenge,
            "origin": self.origin,
            "crossOrigin": false,
            "other_keys_can_be_added_here": "do not compare clientDataJSON against a template",
        });
        match &self.flaw {
            Some(Flaw::Origin(origin)) => data["origin"] = json!(origin),
            Some(Flaw::WrongType) => data["type"] = json!(other_purpose),
            Some(Flaw::CrossOrigin) => data["crossOrigin"] = json!(true),
            Some(Flaw::WrongChallenge) => data["challenge"] = json!(Challenge::from(random_seed())),
            Some(Flaw::NotJson) => return b"{\"type\":".to_vec(),
            _ => {}
        }
        data.to_string().into_bytes()
    }

    fn authenticator_data(&self, credential: &[u8]) -> Vec<u8> {
        let host = match &self.flaw {
            Some(Flaw::RelyingParty(host)) => host,
            _ => relying_party(&self.origin),
        };
        let present = u8::from(!self.has(&Flaw::NotPresent));
        let verified = u8::from(!self.has(&Flaw::NotVerified)) << 2;
        let has_credential = u8::from(!credential.is_empty()) << 6;
        let mut data = Sha256::digest(host).to_vec();
        data.push(present | verified | has_credential);
        data.extend(0_u32.to_be_bytes());
        data.extend(credential);
        if self.has(&Flaw::ShortData) {
            data.truncate(36);
        }
        data
    }
}
