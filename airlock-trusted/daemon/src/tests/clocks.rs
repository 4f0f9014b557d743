//! Spans of minutes and hours, on clocks that the test moves.

use std::time::Duration;

use airlock_proto::reviewer::{RejectionCode, View};

use super::fixture::{ADD, Authenticator, InProcess, Scratch, bypass_for_adding, collaborator};
use crate::auth::{Entrance, Permission, Reviewer};
use crate::gate::Session;
use crate::home;
use crate::model::{Answer, Outcome, Secrets};
use crate::os::{Clock, SystemClock};

fn enrolled() -> (Scratch, InProcess, Reviewer, Authenticator) {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    let reviewer = daemon.log_in(&Entrance::Socket(View::Console)).unwrap();
    let app = daemon.enrol(&reviewer);
    (scratch, daemon, reviewer, app)
}

fn runs_unasked(daemon: &mut InProcess, user: &str) -> bool {
    daemon.create(ADD, collaborator(user)).1.is_some()
}

#[test]
fn a_second_factor_is_stale_after_120_seconds_wherever_the_wall_clock_is() {
    let (_scratch, mut daemon, reviewer, _) = enrolled();
    daemon.pass(120);
    daemon
        .core
        .grant_bypass(&reviewer, bypass_for_adding(), None, None)
        .unwrap();

    daemon.pass(1);
    daemon.move_wall_clock(-100);

    assert_eq!(
        daemon
            .core
            .grant_bypass(&reviewer, bypass_for_adding(), None, None)
            .unwrap_err()
            .code,
        RejectionCode::NeedsCode
    );
}

#[test]
fn a_bypass_lasts_its_seconds_and_no_clock_lengthens_it() {
    let ends: [fn(&mut InProcess); 3] = [
        |daemon| daemon.pass(1),
        |daemon| daemon.move_wall_clock(1),
        |daemon| {
            daemon.move_wall_clock(-3600);
            daemon.pass(1);
        },
    ];
    for end in ends {
        let (_scratch, mut daemon, reviewer, _) = enrolled();
        daemon
            .core
            .grant_bypass(&reviewer, bypass_for_adding(), None, None)
            .unwrap();
        daemon.pass(599);
        assert!(runs_unasked(&mut daemon, "ann"));
        assert_eq!(daemon.core.gate.next_due(), Some(Duration::from_secs(1)));

        end(&mut daemon);

        assert!(!runs_unasked(&mut daemon, "bob") && daemon.core.gate.bypasses().is_empty());
    }
}

#[test]
fn a_code_counts_one_step_either_side_and_not_again_after_the_clock_is_set_back() {
    let (_scratch, mut daemon, reviewer, app) = enrolled();
    let first = app.code_at(daemon.second());
    daemon.pass(300);
    let now = daemon.second();
    let mut counts = |second| {
        daemon
            .core
            .grant_bypass(
                &reviewer,
                bypass_for_adding(),
                Some(&app.code_at(second)),
                None,
            )
            .is_ok()
    };
    assert_eq!(
        [now - 60, now + 60, now + 30, now - 30, now].map(&mut counts),
        [false, false, true, true, true]
    );
    assert_eq!([now + 30, now - 30, now].map(&mut counts), [false; 3]);

    daemon.move_wall_clock(-300);

    assert!(
        daemon
            .core
            .grant_bypass(&reviewer, bypass_for_adding(), Some(&first), None)
            .is_err()
    );
}

#[test]
fn a_login_on_the_page_ends_with_its_time_or_its_factor_and_changes_no_account() {
    let (_scratch, mut daemon, local, app) = enrolled();
    let log_in = |daemon: &mut InProcess| {
        daemon.pass(30);
        daemon
            .log_in(&Entrance::Web {
                code: app.code_at(daemon.second()),
                lasts: Duration::from_secs(3600),
            })
            .unwrap()
    };
    let first = log_in(&mut daemon);
    assert_eq!(
        first.require(Permission::ManageAccounts).unwrap_err().code,
        RejectionCode::Invalid
    );
    daemon.pass(3569);
    let second = log_in(&mut daemon);
    assert!(daemon.core.auth().check_login(&first).is_ok());

    daemon.pass(1);
    assert!(
        daemon.core.auth().check_login(&first).is_err()
            && daemon.core.auth().check_login(&second).is_ok()
    );

    let code = app.code_at(daemon.second() + 30);
    daemon.core.remove_factor(&local, &code).unwrap();
    assert!(
        daemon.core.auth().check_login(&second).is_err()
            && daemon.core.auth().check_login(&local).is_ok()
    );
}

#[test]
fn logins_on_the_page_are_throttled_while_its_codes_are() {
    let (_scratch, mut daemon, reviewer, _) = enrolled();
    let page = Entrance::Web {
        code: "none".to_owned(),
        lasts: Duration::from_secs(60),
    };
    for _ in 0..5 {
        daemon
            .core
            .grant_bypass(&reviewer, bypass_for_adding(), Some("none"), None)
            .unwrap_err();
    }
    for _ in 0..5 {
        assert_eq!(
            daemon.log_in(&page).err().unwrap().code,
            RejectionCode::Throttled
        );
    }

    assert!(
        daemon.core.auth().begin_login(None, &page).is_err(),
        "no more passphrases are hashed"
    );
}

#[test]
fn a_request_waits_a_day_and_the_gate_is_woken_for_nothing_sooner() {
    let (_scratch, mut daemon, ..) = enrolled();
    assert_eq!(daemon.core.gate.next_due(), None);

    daemon.create(ADD, collaborator("bob"));

    assert_eq!(
        daemon.core.gate.next_due(),
        Some(Duration::from_secs(24 * 3600))
    );
}

/// The tests above move their own clock. A real one that stood still would let a bypass last for ever.
#[test]
fn the_real_clock_is_the_kernels_time_since_boot() {
    let kernel = || {
        std::fs::read_to_string("/proc/uptime")
            .unwrap()
            .split('.')
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };

    let before = kernel();
    let ours = SystemClock.uptime().as_secs();
    let after = kernel();

    assert!(
        (before..=after).contains(&ours),
        "{before}, {ours}, {after}"
    );
}

#[test]
fn an_output_is_kept_for_an_hour_wherever_the_wall_clock_is() {
    let scratch = Scratch::new();
    let actions = scratch.home.root().join("actions");
    home::create_dir(&actions, 0o700).unwrap();
    let action = "name = 'own.read'\ndescription = 'Read.'\noutput = true\nread_only = true\n\
        run = { executable = '/bin/true', argv = [] }";
    home::write_file(&actions.join("read.toml"), action.as_bytes(), 0o600).unwrap();
    let config = b"agents.default.actions = ['own.read']";
    home::write_file(&scratch.home.config(), config, 0o600).unwrap();
    let mut daemon = InProcess::open(&scratch);
    let id = daemon.create("own.read", serde_json::json!({})).0.id;
    let answer = Answer::of_command(0, b"the rows", b"", &Secrets::default());
    daemon.core.gate.finish(id, Outcome::answered(answer));
    let session = Session {
        agent: "default".into(),
        uid: 0,
        id: "another".to_owned(),
    };
    let reply = |daemon: &mut InProcess| {
        serde_json::to_string(&daemon.core.gate.get(&session, id, false).unwrap()).unwrap()
    };

    daemon.pass(3599);
    daemon.move_wall_clock(-1000);
    assert!(reply(&mut daemon).contains("the rows"));
    assert_eq!(daemon.core.gate.next_due(), Some(Duration::from_secs(1)));

    daemon.pass(1);
    let gone = reply(&mut daemon);
    assert!(!gone.contains("the rows") && gone.contains("Its output is gone"));
    assert_eq!(daemon.core.gate.next_due(), None);
}
