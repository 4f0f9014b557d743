//! At the group's socket, a passphrase alone neither adds an app beside a passkey nor removes the passkey.

use airlock_proto::ledger::Source;
use airlock_proto::reviewer::{RejectionCode, View};
use jiff::Timestamp;

use super::fixture::{InProcess, ORIGIN, Scratch, passkey};
use crate::auth::{Entrance, Reviewer};
use crate::model::{Actor, EnrolledPasskey};

/// Gives the one reviewer a passkey, and returns its fingerprint.
fn store_passkey(scratch: &Scratch) -> String {
    scratch.configure(&format!("[web]\norigin = '{ORIGIN}'"));
    let header = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
    // This is the base point of Ed25519.
    let public_key = [header.as_slice(), &[0x58], &[0x66; 31]].concat();
    let passkey = passkey("owner", &public_key);
    let fingerprint = passkey.fingerprint().to_string();
    let enrolled_at = Timestamp::now();
    let mut store = scratch.store();
    let mut account = store.accounts().unwrap().valid.remove(0);
    account.passkeys.push(EnrolledPasskey {
        passkey,
        enrolled_at,
    });
    let entry = Actor::from(Source::Web).entry("passkey_enrolled", enrolled_at);
    store.put_account(&account, entry).unwrap();
    fingerprint
}

/// Logs the reviewer in as the daemon's own Unix user, and as another.
fn log_in_twice(daemon: &mut InProcess) -> [Reviewer; 2] {
    [Entrance::Socket(View::Cli), Entrance::OtherUser(View::Cli)]
        .map(|entrance| daemon.log_in(&entrance).unwrap())
}

#[test]
fn a_passphrase_alone_changes_no_factor_until_the_daemons_user_removes_the_passkey() {
    let scratch = Scratch::new();
    let key = store_passkey(&scratch);
    let mut daemon = InProcess::open(&scratch);
    let [own_user, other_user] = log_in_twice(&mut daemon);

    let adding = daemon.core.begin_enrolment(&other_user, None).unwrap_err();
    let removing = daemon
        .core
        .remove_passkey(&other_user, &key, None, None)
        .unwrap_err();

    assert_eq!(adding.code, RejectionCode::NotPermitted);
    assert_eq!(removing.code, RejectionCode::NeedsFactor);
    daemon
        .core
        .remove_passkey(&own_user, &key, None, None)
        .unwrap();
    daemon.enrol(&other_user);
}

#[test]
fn a_code_of_an_app_removes_a_lost_passkey() {
    let scratch = Scratch::new();
    let key = store_passkey(&scratch);
    let mut daemon = InProcess::open(&scratch);
    let [own_user, other_user] = log_in_twice(&mut daemon);
    let app = daemon.enrol(&own_user);
    daemon.pass(30);
    let code = app.code_at(daemon.second());
    let mut remove = |code| daemon.core.remove_passkey(&other_user, &key, code, None);

    assert_eq!(remove(None).unwrap_err().code, RejectionCode::NeedsCode);
    remove(Some(&code)).unwrap();
}
