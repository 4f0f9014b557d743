//! Tests the check of a passkey's answers, which the daemon and the auditor share.

use airlock_proto::digest::Digest;
use airlock_proto::passkey::{
    Approval, Assertion, Challenge, PasskeyError, Statement, relying_party,
};
use airlock_tests::{Flaw, SoftPasskey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::forger::ORIGIN;

fn both_kinds() -> [SoftPasskey; 2] {
    [SoftPasskey::new(ORIGIN), SoftPasskey::ed25519(ORIGIN)]
}

fn challenge() -> Challenge {
    [7; 32].into()
}

#[test]
fn a_good_answer_passes_with_either_s_and_only_for_its_own_key() {
    let [es256, ed25519] = both_kinds();
    let stranger = SoftPasskey::new(ORIGIN).public("eve");
    let answers = [&es256, &es256, &ed25519].map(|key| (key, key.sign(&challenge())));
    assert_ne!(answers[0].1.signature, answers[1].1.signature);
    for (key, assertion) in answers {
        assert_eq!(key.public("dana").verify(&assertion, &challenge()), Ok(()));
        assert_eq!(assertion.claimed_challenge(), Ok(challenge()));
        let refused = stranger.verify(&assertion, &challenge());
        assert_eq!(refused, Err(PasskeyError::OtherPasskey));
    }
}

#[test]
fn each_flaw_is_refused_for_what_it_is() {
    let other_port = Flaw::Origin("https://box.example".to_owned());
    for flaw in Flaw::all().into_iter().chain([other_port]) {
        let expected = match &flaw {
            Flaw::Origin(found) => PasskeyError::WrongOrigin {
                expected: ORIGIN.to_owned(),
                found: found.clone(),
            },
            Flaw::RelyingParty(_) => PasskeyError::WrongRelyingParty {
                expected: "box.example".to_owned(),
            },
            Flaw::WrongType => PasskeyError::WrongType,
            Flaw::CrossOrigin => PasskeyError::CrossOrigin,
            Flaw::NotPresent => PasskeyError::NotPresent,
            Flaw::NotVerified => PasskeyError::NotVerified,
            Flaw::WrongChallenge => PasskeyError::WrongChallenge,
            Flaw::BadSignature => PasskeyError::BadSignature,
            Flaw::ShortData | Flaw::NotJson => PasskeyError::Malformed,
        };
        let at_enrolment = match &expected {
            PasskeyError::BadSignature => PasskeyError::UnsupportedKey,
            same => same.clone(),
        };
        for key in both_kinds() {
            let flawed = key.with(flaw.clone());
            let assertion = flawed.sign(&challenge());
            let signed = key.public("dana").verify(&assertion, &challenge());
            assert_eq!(signed, Err(expected.clone()));
            let registration = flawed.register(&challenge());
            let enrolled = registration.verify("dana", ORIGIN, &challenge());
            assert_eq!(enrolled, Err(at_enrolment.clone()));
        }
    }
}

#[test]
fn a_registration_must_be_for_the_credential_that_it_names() {
    let [key, other] = both_kinds();
    let mut registration = key.register(&challenge());
    registration.credential_id = other.credential_id();
    let enrolled = registration.verify("dana", ORIGIN, &challenge());
    assert_eq!(enrolled, Err(PasskeyError::Malformed));
}

#[test]
fn a_key_has_one_fingerprint_however_its_point_is_encoded() {
    let key = SoftPasskey::new(ORIGIN);
    let mut registration = key.register(&challenge());
    let spki = registration.public_key.as_slice();
    let (algorithm, x, y) = (&spki[2..23], &spki[27..59], &spki[59..]);
    let point_head = [0x03, 34, 0, 2 + y[31] % 2];
    let compressed = [&[0x30, 57], algorithm, &point_head, x].concat();
    registration.public_key = compressed.try_into().unwrap();
    let enrolled = registration.verify("eve", ORIGIN, &challenge()).unwrap();
    assert_eq!(enrolled.fingerprint(), key.public("dana").fingerprint());
}

#[test]
fn a_value_that_is_too_long_or_not_base64url_is_refused_when_it_is_parsed() {
    for (value, cause) in [
        ("A".repeat(172), "limit of 128"),
        ("A".repeat(1 << 20), "limit of 128"),
        ("a+b/".to_owned(), "base64url"),
    ] {
        let mut sent = json!(SoftPasskey::ed25519(ORIGIN).sign(&challenge()));
        sent["signature"] = value.into();
        let error = serde_json::from_value::<Assertion>(sent).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn the_challenge_is_the_sha256_of_the_statement_as_it_is_documented() {
    let [request, plan, binding] = [b"r", b"p", b"b"].map(|bytes| Digest::of_bytes(bytes));
    let approval = Approval {
        request_id: "req_0123456789abcdef".parse().unwrap(),
        request_digest: request,
        plan_digest: plan,
        attempt: 1,
        binding,
    };
    let written = format!(
        r#"{{"decision":"approve","device":"d","requests":[{{"attempt":1,"binding":"{binding}","plan_digest":"{plan}","request_digest":"{request}","request_id":"req_0123456789abcdef"}}],"type":"airlock.approval.v1"}}"#
    );
    let challenge = Statement::approve("d", vec![approval]).challenge();
    let expected = URL_SAFE_NO_PAD.encode(Sha256::digest(written));
    assert_eq!(challenge.to_string(), expected);
}

#[test]
fn the_relying_party_is_the_origins_host() {
    assert_eq!(relying_party("http://localhost:8787"), "localhost");
    assert_eq!(relying_party("https://box.example"), "box.example");
    assert_eq!(relying_party("https://[::1]"), "[::1]");
}
