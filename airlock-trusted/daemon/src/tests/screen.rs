//! An agent that is using the screen and a reviewer who enrols a second factor keep each other out.

use airlock_proto::reviewer::{RejectionCode, View};
use serde_json::json;

use super::fixture::{ADD, InProcess, Scratch, collaborator};
use crate::auth::Entrance;

#[test]
fn no_new_secret_is_shown_while_an_agent_uses_the_screen_or_reads_the_clipboard() {
    for action in ["screen.capture", "clipboard.read"] {
        let scratch = Scratch::new();
        let mut daemon = InProcess::open(&scratch);
        let [first, second] =
            [(); 2].map(|()| daemon.log_in(&Entrance::Socket(View::Console)).unwrap());
        daemon.core.begin_enrolment(&first, None).unwrap();
        assert!(daemon.try_create(action, json!({})).is_err());
        daemon.core.log_out(&first);

        let _running = daemon.create(action, json!({})).1.unwrap();

        let rejection = daemon.core.begin_enrolment(&second, None).unwrap_err();
        assert_eq!(rejection.code, RejectionCode::Unavailable);
    }
}

#[test]
fn a_request_that_awaits_a_reviewer_does_not_hold_the_clipboard_back() {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    daemon.create(ADD, collaborator("bob"));

    assert!(daemon.try_create("screen.capture", json!({})).is_err());
    assert!(daemon.create("clipboard.read", json!({})).1.is_some());
}
