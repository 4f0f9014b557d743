//! A passkey's signature counts only for its own reviewer, and for what it names.

use airlock_proto::cause::Cause;
use airlock_proto::passkey::{Assertion, SignedStatement};
use airlock_proto::reviewer::Bound;
use airlock_proto::reviewer::RejectionCode::{BindingRefused, NeedsPasskey};
use ed25519_dalek::pkcs8::EncodePublicKey;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::team::{EVERYONE, Team, assert_rejected, assert_runs, owner, rule};
use crate::tests::fixture::{ORIGIN, passkey, refusal};

const PRESENT_AND_VERIFIED: u8 = 0b101;

fn team() -> Team {
    let rule = rule("review", "passkey = true");
    Team::with(&format!("{EVERYONE}{rule}[web]\norigin = '{ORIGIN}'"))
}

/// Signs the statement of the owner's review with a passkey of this reviewer's.
fn sign(team: &mut Team, review: Bound, reviewer: &str) -> Option<SignedStatement> {
    let statement = team.gate().statement(owner(), &[review]).unwrap();
    let key = SigningKey::from_bytes(&[1; 32]);
    let public_key = key.verifying_key().to_public_key_der().unwrap().into_vec();
    let passkey = passkey(reviewer, &public_key);

    let client_data =
        json!({"type": "webauthn.get", "challenge": statement.challenge(), "origin": ORIGIN});
    let client_data = client_data.to_string().into_bytes();
    let host = Sha256::digest("box.example");
    let authenticator_data = [&host[..], &[PRESENT_AND_VERIFIED], &[0; 4]].concat();
    let signature = key.sign(&[&authenticator_data, &Sha256::digest(&client_data)[..]].concat());
    let assertion = Assertion {
        credential_id: passkey.credential_id.clone(),
        authenticator_data: authenticator_data.try_into().unwrap(),
        client_data: client_data.try_into().unwrap(),
        signature: signature.to_vec().try_into().unwrap(),
    };
    Some(passkey.verify_statement(statement, assertion).unwrap())
}

#[test]
fn a_rule_that_asks_for_a_passkey_takes_only_a_signed_approval() {
    let mut team = team();
    let id = team.ask("bob");
    assert_rejected(team.approve(owner(), &[id]), NeedsPasskey, "passkey");

    let read = team.read(owner(), id);
    let signed = sign(&mut team, read, "owner");
    assert_runs(team.gate().approve(owner(), &[read], signed));

    let assertion = team.entries("assertion")[0].seq.unwrap();
    assert_eq!(team.logged("vote", "assertion"), [assertion]);
}

#[test]
fn a_signature_of_another_reviewer_or_for_another_review_does_not_count() {
    let mut team = team();
    let id = team.ask("bob");
    let [first, second, third] = [(); 3].map(|()| team.read(owner(), id));
    let by_another = sign(&mut team, first, "dana");
    let for_another = sign(&mut team, third, "owner");

    for (review, signed) in [(first, by_another), (second, for_another)] {
        let decided = team.gate().approve(owner(), &[review], signed);
        assert_rejected(decided, BindingRefused, "does not count");
    }
}

#[test]
fn a_statement_names_the_attempt_that_it_would_start() {
    let mut team = Team::with(&format!("[web]\norigin = '{ORIGIN}'"));
    let fresh = team.ask("bob");
    let failed = team.attempted("carol", refusal(Cause::ChecksPending));

    for (id, attempt) in [(fresh, 1), (failed, 2)] {
        let read = team.read(owner(), id);
        let statement = team.gate().statement(owner(), &[read]).unwrap();
        assert_eq!(statement.requests[0].attempt, attempt);
    }
}

#[test]
fn there_is_no_statement_for_a_binding_of_another_request() {
    let mut team = team();
    let first = team.ask("bob");
    let second = team.ask("carol");
    team.read(owner(), second);
    let misnamed = Bound {
        id: second,
        ..team.read(owner(), first)
    };

    let statement = team.gate().statement(owner(), &[misnamed]);

    assert_rejected(statement, BindingRefused, "no open review");
}
