//! An invitation lasts 15 minutes, and keeps agents off the screen for as long.

use airlock_proto::reviewer::{RejectionCode, View};
use serde_json::json;

use super::fixture::{InProcess, Scratch};
use crate::auth::{Entrance, PassphraseHash, Permission, Reviewer};

fn with_page() -> (Scratch, InProcess, Reviewer) {
    let scratch = Scratch::new();
    scratch.configure("[web]");
    let mut daemon = InProcess::open(&scratch);
    let owner = daemon.log_in(&Entrance::Socket(View::Cli)).unwrap();
    (scratch, daemon, owner)
}

#[test]
fn an_invitation_expires_after_15_minutes_wherever_the_wall_clock_is() {
    let (_scratch, mut daemon, owner) = with_page();
    let secret = daemon.core.invite(&owner, "dana").unwrap().secret;
    daemon.pass(899);
    daemon.move_wall_clock(-3600);
    daemon.core.auth().enrolment_prompt(&secret).unwrap();
    assert!(daemon.try_create("screen.capture", json!({})).is_err());

    daemon.pass(1);

    let rejection = daemon.core.auth().enrolment_prompt(&secret).unwrap_err();
    assert_eq!(rejection.code, RejectionCode::PasskeyRefused);
    assert!(rejection.message.contains("has expired"));
    assert!(daemon.create("screen.capture", json!({})).1.is_some());
}

#[test]
fn no_invitation_is_made_while_an_agent_uses_the_screen() {
    let (_scratch, mut daemon, owner) = with_page();
    let _capturing = daemon.create("screen.capture", json!({})).1.unwrap();

    let rejection = daemon.core.invite(&owner, "dana").unwrap_err();

    assert_eq!(rejection.code, RejectionCode::Unavailable);
}

#[test]
fn only_so_many_people_are_invited_at_once() {
    let (_scratch, mut daemon, owner) = with_page();
    for number in 0..64 {
        daemon.core.invite(&owner, &format!("p{number}")).unwrap();
    }

    let rejection = daemon.core.invite(&owner, "dana").unwrap_err();

    assert_eq!(rejection.code, RejectionCode::Throttled);
    daemon.core.invite(&owner, "P0").unwrap();
}

#[test]
fn another_unix_user_invites_nobody_and_with_roles_adds_and_removes_nobody() {
    let (scratch, mut daemon, owner) = with_page();
    let colleague = daemon.log_in(&Entrance::OtherUser(View::Cli)).unwrap();
    let hash = || PassphraseHash::new("another passphrase").unwrap();
    assert!(colleague.require(Permission::ChooseReviewers).is_err());
    daemon
        .core
        .add_reviewer(&colleague, "dana", hash())
        .unwrap();

    scratch.configure("[roles.all]\nmembers = ['owner', 'dana']");
    daemon.core.gate.reload(scratch.settings());

    let adding = daemon.core.add_reviewer(&colleague, "erin", hash());
    let removing = daemon.core.remove_reviewer(&colleague, "dana");
    assert_eq!(adding.unwrap_err().code, RejectionCode::NotPermitted);
    assert_eq!(removing.unwrap_err().code, RejectionCode::NotPermitted);
    daemon.core.remove_reviewer(&owner, "dana").unwrap();
}
