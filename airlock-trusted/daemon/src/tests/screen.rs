//! An agent that is using the screen and a reviewer who enrols a second factor keep each other out.

use airlock_proto::reviewer::{RejectionCode, View};
use serde_json::json;

use super::fixture::{InProcess, Scratch};
use crate::auth::Entrance;

#[test]
fn no_new_secret_is_shown_while_an_agent_uses_the_screen() {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    let [first, second] =
        [(); 2].map(|()| daemon.log_in(&Entrance::Socket(View::Console)).unwrap());
    let _reading = daemon.create("clipboard.read", json!({})).1.unwrap();
    daemon.core.begin_enrolment(&first, None).unwrap();
    daemon.core.log_out(&first);

    let _capturing = daemon.create("screen.capture", json!({})).1.unwrap();

    let rejection = daemon.core.begin_enrolment(&second, None).unwrap_err();
    assert_eq!(rejection.code, RejectionCode::Unavailable);
}
