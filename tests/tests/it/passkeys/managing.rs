//! Tests adding and removing passkeys, and a passkey as the second factor.

use airlock_proto::passkey::Assertion;
use airlock_proto::request::State;
use airlock_tests::{ADD, REVIEWER, Response, Site, SoftPasskey};
use serde_json::json;

use super::{Phone, keys, secret_in, try_log_in};

fn invite_device(phone: &Phone, assertion: &Assertion) -> Response {
    phone
        .page
        .post("invite-device", json!({"assertion": assertion}))
}

fn remove(phone: &Phone, fingerprint: &str, assertion: Option<Assertion>) -> Response {
    let removal = json!({"fingerprint": fingerprint, "assertion": assertion});
    phone
        .page
        .post("command", json!({"remove_passkey": removal}))
}

fn grant(phone: &Phone, nonce: u64, assertion: Option<&Assertion>) -> Response {
    let form = json!({
        "chosen": format!("default {ADD}"), "seconds": 600, "uses": 5,
        "code": "", "nonce": nonce, "assertion": assertion,
    });
    phone.page.post("grant", form)
}

#[test]
fn a_fresh_touch_of_ones_own_key_adds_another_and_removing_one_ends_its_logins() {
    let site = Site::start();
    let first = Phone::invited(&site, "dana");
    let erin = Phone::invited(&site, "erin");
    let last = remove(&first, &first.fingerprint(), Some(first.touch()));
    last.is(400).says("only way to log in");
    invite_device(&first, &erin.touch())
        .is(403)
        .says("another passkey");
    let touch = first.touch();
    let secret = secret_in(&invite_device(&first, &touch).is(200).body);
    invite_device(&first, &touch).is(403).says("already used");
    let second = Phone::enrol(
        &site.stranger(),
        &secret,
        SoftPasskey::ed25519(&site.origin()),
    );
    invite_device(&second, &first.touch())
        .is(403)
        .says("not issued for this");
    let left_open = secret_in(&invite_device(&first, &first.touch()).is(200).body);

    remove(&second, &first.fingerprint(), None)
        .is(403)
        .says("needs your passkey");
    remove(&erin, &first.fingerprint(), Some(erin.touch())).is(400);
    assert!(first.is_logged_in());
    remove(&second, &first.fingerprint(), Some(second.touch())).is(200);

    assert!(!first.is_logged_in());
    assert!(second.is_logged_in());
    try_log_in(&site.stranger(), &first.key)
        .is(401)
        .says("was removed");
    site.stranger()
        .post("invitation", json!({"secret": left_open}))
        .is(403);
    assert_eq!(
        keys(&site.gate),
        [second.key.public("dana"), erin.key.public("erin")]
    );
}

#[test]
fn a_touch_grants_one_bypass_which_ends_when_the_owner_removes_the_key() {
    let site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let mut agent = site.gate.requester();
    grant(&dana, 1, None).is(403).says("needs your passkey");
    let touch = dana.touch();

    grant(&dana, 2, Some(&touch)).is(200);

    grant(&dana, 3, Some(&touch)).is(403).says("already used");
    let id = agent.ask_to_add("bob");
    assert_eq!(agent.wait_until_final(id).state, State::Executed);

    let removing = |typed: &str| site.gate.review(&["reviewer", "remove-key", typed]);
    removing(&dana.fingerprint()[..8])
        .exits(1)
        .says("Copy a whole one");
    removing(&dana.fingerprint().to_uppercase()).success();
    assert!(!dana.is_logged_in());
    let id = agent.ask_to_add("carol");
    assert_eq!(agent.get(id).state, State::Pending);
}

#[test]
fn a_reset_keeps_passkeys_unless_it_removes_the_second_factor() {
    let mut site = Site::start();
    let phone = Phone::invited(&site, REVIEWER);
    let file = site.gate.passphrase_file();
    let file = file.to_str().unwrap();
    let reset = ["reviewer", "reset", REVIEWER, "--new-passphrase-file", file];
    site.gate.stop();

    site.gate.trusted(&reset).success().says("keeps 1 passkey");
    assert_eq!(keys(&site.gate).len(), 1);
    site.gate
        .trusted(&[&reset[..], &["--remove-factor"]].concat())
        .success();

    let removed = site.gate.entries_of_kind("passkey_removed");
    assert_eq!(removed[0].details["fingerprint"], phone.fingerprint());
    site.gate.serve();
    try_log_in(&site.stranger(), &phone.key).is(401);
    site.gate.review(&["list"]).success();
}

#[test]
fn keys_are_printed_through_a_socket_too() {
    let site = Site::start();
    let dana = Phone::invited(&site, "dana");
    let socket = site.gate.reviewer_socket();

    let arguments = [
        "reviewer",
        "keys",
        "--reviewer-socket",
        socket.to_str().unwrap(),
    ];
    let printed = site.gate.review(&arguments).success().json();

    assert_eq!(printed, json!({"passkeys": [dana.key.public("dana")]}));
}
