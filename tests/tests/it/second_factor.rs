//! Enrolling a second factor, and its codes.

use airlock_proto::message::ErrorCode;
use airlock_proto::reviewer::{Command, RejectionCode, Reply, View};
use airlock_tests::{Authenticator, Gate, InProcess};
use airlock_trusted::gate::Entrance;
use serde_json::json;

use crate::bypasses::{for_adding, grant};
use crate::checks::{refused, rejected};

#[test]
fn a_code_works_once_on_any_connection_and_across_a_restart() {
    let mut gate = Gate::start();
    let mut app = Authenticator::enrol(&mut gate.reviewer());
    let code = app.code();
    let spaced = format!(" {} {}\r\n", &code[..3], &code[3..]);
    grant(&mut gate.reviewer(), for_adding(&[]), Some(spaced)).unwrap();

    rejected(
        grant(&mut gate.reviewer(), for_adding(&[]), Some(code.clone())),
        RejectionCode::NeedsCode,
    );
    gate.restart();
    let again = grant(&mut gate.reviewer(), for_adding(&[]), Some(code)).unwrap_err();

    assert!(again.message.contains("already used"), "{again}");
    grant(&mut gate.reviewer(), for_adding(&[]), Some(app.code())).unwrap();
}

#[test]
fn changing_or_removing_a_factor_needs_the_current_one() {
    let gate = Gate::start();
    let mut reviewer = gate.reviewer();
    let mut old = Authenticator::enrol(&mut reviewer);
    for current_code in [None, Some(old.stale_code())] {
        rejected(
            reviewer.call(Command::BeginEnrolment { current_code }),
            RejectionCode::NeedsCode,
        );
    }
    rejected(
        reviewer.call(Command::RemoveFactor {
            code: old.stale_code(),
        }),
        RejectionCode::NeedsCode,
    );

    let Ok(Reply::Enrolment(enrolment)) = reviewer.call(Command::BeginEnrolment {
        current_code: Some(old.code()),
    }) else {
        panic!("no enrolment");
    };
    let mut new = Authenticator::scan(&enrolment.uri);
    rejected(
        gate.reviewer().call(Command::FinishEnrolment {
            code: "000000".into(),
        }),
        RejectionCode::Invalid,
    );
    reviewer
        .call(Command::FinishEnrolment { code: new.code() })
        .unwrap();

    rejected(
        reviewer.call(Command::RemoveFactor { code: old.code() }),
        RejectionCode::NeedsCode,
    );
    reviewer
        .call(Command::RemoveFactor { code: new.code() })
        .unwrap();
    rejected(
        grant(&mut reviewer, for_adding(&[]), None),
        RejectionCode::NeedsFactor,
    );
    let told = serde_json::to_string(&gate.ledger()).unwrap() + &gate.log();
    assert!(told.contains("factor_removed") && !told.contains(&**enrolment.key));
}

#[test]
fn guessing_codes_is_throttled_and_leaves_the_console_open() {
    let gate = Gate::start();
    let mut app = Authenticator::enrol(&mut gate.reviewer());
    for _ in 0..5 {
        rejected(
            grant(
                &mut gate.reviewer(),
                for_adding(&[]),
                Some(app.stale_code()),
            ),
            RejectionCode::NeedsCode,
        );
    }

    rejected(
        grant(&mut gate.reviewer(), for_adding(&[]), Some(app.code())),
        RejectionCode::Throttled,
    );
    gate.review(&["list"]).success();
}

#[test]
fn the_screen_is_off_limits_while_a_new_secret_is_on_it() {
    let gate = Gate::start_with(|config| _ = config.agent("default", "actions = ['screen.*']"));
    let (mut agent, mut reviewer) = (gate.requester(), gate.reviewer());

    reviewer
        .call(Command::BeginEnrolment { current_code: None })
        .unwrap();
    refused(
        agent.create("screen.capture", json!({})),
        ErrorCode::NotPermitted,
        "second factor",
    );

    reviewer.call(Command::AbandonEnrolment).unwrap();
    assert_eq!(agent.run("screen.capture", json!({}))["code"], "no_display");
}

#[test]
fn no_new_secret_is_shown_while_an_agent_uses_the_screen() {
    let mut scratch = Gate::empty();
    scratch
        .config
        .agent("default", "actions = ['screen.*', 'clipboard.read']");
    scratch.init();
    let mut daemon = InProcess::open(&scratch);
    let [first, second] =
        [(); 2].map(|()| daemon.log_in(&Entrance::Socket(View::Console)).unwrap());
    let _reading = daemon.create("clipboard.read", json!({})).1.unwrap();
    daemon.gate.begin_enrolment(&first, None).unwrap();
    daemon.gate.log_out(&first);

    let _capturing = daemon.create("screen.capture", json!({})).1.unwrap();

    rejected(
        daemon.gate.begin_enrolment(&second, None),
        RejectionCode::Unavailable,
    );
}
