//! Even with a true signature, an answer passes only if it is for this origin, challenge and purpose, and its user
//! was present and verified. No other signature passes, for any key. A key that is enrolled reads back the same.
//!
//! The input is authenticator data, a public key and a signature, each after a byte with its length, and then the
//! client data. It is read as an assertion and as a registration.

#![no_main]

use std::sync::LazyLock;

use airlock_proto::passkey::{Assertion, Challenge, Passkey, PasskeyError, Registration};
use airlock_proto::text::is_hidden;
use ed25519_dalek::pkcs8::EncodePublicKey;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const ORIGIN: &str = "https://box.example:8443";
const CREDENTIAL_ID: &[u8] = b"id";

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[7; 32]));
static ENROLLED: LazyLock<Passkey> = LazyLock::new(|| {
    let spki = KEY.verifying_key().to_public_key_der().unwrap();
    let answer = Answer::good("webauthn.create");
    answer.enrol(spki.as_bytes()).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((answer, public_key, signature)) = split(input) else {
        return;
    };
    match answer.verify(&ENROLLED, &answer.true_signature()) {
        Ok(()) => answer.assert_is_good("webauthn.get"),
        Err(error) => assert!(!error.to_string().contains(is_hidden), "{error:?}"),
    }
    let good = Answer::good("webauthn.get");
    if good.verify(&ENROLLED, signature).is_ok() {
        assert_eq!(signature, good.true_signature());
    }

    if let Ok(passkey) = answer.enrol(public_key) {
        answer.assert_is_good("webauthn.create");
        let stored: Passkey = serde_json::from_value(json!(passkey)).unwrap();
        assert_eq!(stored, passkey);
        assert!(passkey == *ENROLLED || good.verify(&passkey, signature).is_err());
    }
});

fn challenge() -> Challenge {
    [0; 32].into()
}

fn split(input: &[u8]) -> Option<(Answer, &[u8], &[u8])> {
    let mut rest = input;
    let mut next_part = |most: usize| {
        let (length, after) = rest.split_first()?;
        let (part, after) = after.split_at_checked(most.min((*length).into()))?;
        rest = after;
        Some(part)
    };
    let authenticator_data = next_part(255)?.to_vec();
    let public_key = next_part(255)?;
    let signature = next_part(128)?;
    let answer = Answer {
        authenticator_data,
        client_data: rest.get(..2048).unwrap_or(rest).to_vec(),
    };
    Some((answer, public_key, signature))
}

struct Answer {
    authenticator_data: Vec<u8>,
    client_data: Vec<u8>,
}

impl Answer {
    fn good(purpose: &str) -> Self {
        let host = Sha256::digest("box.example");
        let client_data = json!({"type": purpose, "challenge": challenge(), "origin": ORIGIN});
        Self {
            authenticator_data: [&host[..], &[0x45], &[0; 20], &[0, 2], CREDENTIAL_ID].concat(),
            client_data: client_data.to_string().into_bytes(),
        }
    }

    fn assert_is_good(&self, purpose: &str) {
        let client_data: Value = serde_json::from_slice(&self.client_data).unwrap();
        assert_eq!(client_data["type"], purpose);
        assert_eq!(client_data["origin"], ORIGIN);
        assert_eq!(client_data["challenge"], json!(challenge()));
        assert_ne!(client_data["crossOrigin"], true);
        let data = &self.authenticator_data;
        assert!(data.len() >= 37 && data.starts_with(&Sha256::digest("box.example")));
        assert_eq!(data[32] & 0b101, 0b101);
    }

    fn true_signature(&self) -> Vec<u8> {
        let hash = Sha256::digest(&self.client_data);
        let message = [&self.authenticator_data, &hash[..]].concat();
        KEY.sign(&message).to_vec()
    }

    fn verify(&self, passkey: &Passkey, signature: &[u8]) -> Result<(), PasskeyError> {
        let assertion = Assertion {
            credential_id: CREDENTIAL_ID.to_vec().try_into().unwrap(),
            authenticator_data: self.authenticator_data.clone().try_into().unwrap(),
            client_data: self.client_data.clone().try_into().unwrap(),
            signature: signature.to_vec().try_into().unwrap(),
        };
        passkey.verify(&assertion, &challenge())
    }

    fn enrol(&self, public_key: &[u8]) -> Result<Passkey, PasskeyError> {
        let registration = Registration {
            credential_id: CREDENTIAL_ID.to_vec().try_into().unwrap(),
            authenticator_data: self.authenticator_data.clone().try_into().unwrap(),
            client_data: self.client_data.clone().try_into().unwrap(),
            public_key: public_key.to_vec().try_into().unwrap(),
        };
        registration.verify("dana", ORIGIN, &challenge())
    }
}
