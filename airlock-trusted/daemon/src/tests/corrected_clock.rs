//! Repeats and denials while the wall clock is corrected.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Bound, View};

use super::fixture::{ADD, InProcess, Scratch, collaborator};
use crate::auth::Entrance;
use crate::model::Outcome;

const HOUR: i64 = 3600;
const CORRECTIONS: [i64; 4] = [HOUR, -HOUR, 48 * HOUR, -48 * HOUR];

/// Gives a home in which a rule has just let `bob` be added.
fn after_a_run() -> (Scratch, InProcess) {
    let scratch = Scratch::new();
    scratch.configure(&format!(
        "[[rules]]\nagent = 'default'\naction = '{ADD}'\neffect = 'allow'"
    ));
    let mut daemon = InProcess::open(&scratch);
    let permit = daemon.create(ADD, collaborator("bob")).1.unwrap();
    daemon
        .core
        .gate
        .finish(permit.request(), Outcome::default());
    (scratch, daemon)
}

fn after_a_denial() -> (Scratch, InProcess, RequestId) {
    let scratch = Scratch::new();
    let mut daemon = InProcess::open(&scratch);
    let reviewer = daemon.log_in(&Entrance::Socket(View::Console)).unwrap();
    let id = ask_again(&mut daemon);
    let gate = &mut daemon.core.gate;
    let binding = gate.open_review(&reviewer, id).unwrap().binding.unwrap();
    gate.deny(&reviewer, &[Bound { id, binding }], None)
        .unwrap();
    (scratch, daemon, id)
}

fn ask_again(daemon: &mut InProcess) -> RequestId {
    daemon.create(ADD, collaborator("bob")).0.id
}

#[test]
fn a_repeat_goes_to_a_person_for_ten_minutes_however_the_clock_is_corrected() {
    for correction in CORRECTIONS {
        for (seconds, runs_unasked) in [(599, false), (600, true)] {
            let (scratch, mut daemon) = after_a_run();

            daemon.move_wall_clock(correction);
            let mut daemon = daemon.restart(&scratch);
            daemon.pass(seconds);

            let permit = daemon.create(ADD, collaborator("bob")).1;
            assert_eq!(permit.is_some(), runs_unasked, "{correction} {seconds}");
        }
    }
}

#[test]
fn a_denial_holds_for_five_minutes_however_the_clock_is_corrected() {
    for correction in CORRECTIONS {
        let (scratch, mut daemon, denied) = after_a_denial();

        daemon.move_wall_clock(correction);
        let mut daemon = daemon.restart(&scratch);
        daemon.pass(299);
        assert_eq!(ask_again(&mut daemon), denied, "{correction}");

        daemon.pass(1);
        assert_ne!(ask_again(&mut daemon), denied, "{correction}");
    }
}

#[test]
fn after_a_reboot_the_wall_clock_counts_but_holds_no_denial_for_days() {
    let (scratch, daemon) = after_a_run();
    let mut daemon = daemon.reboot(&scratch);
    assert!(daemon.create(ADD, collaborator("bob")).1.is_none());

    let (scratch, daemon, denied) = after_a_denial();
    let mut daemon = daemon.reboot(&scratch);
    assert_eq!(ask_again(&mut daemon), denied);
    daemon.move_wall_clock(-48 * HOUR);
    assert_ne!(ask_again(&mut daemon), denied);
}
