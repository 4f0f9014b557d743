//! Tests when reviewers hear that an agent shares the daemon's user.

use airlock_tests::{Gate, binary, run};

use super::shell;

const NOTICE: &str = "An agent shares the daemon's user";
const ASK: &str = "request github.add_collaborator repo=acme/app user=bob --reason Testing";

#[track_caller]
fn wait_until_shown_is(gate: &Gate, wanted: bool) {
    gate.reviewer().wait_for("the notices", |overview| {
        let is_shown = overview
            .notices
            .iter()
            .any(|notice| notice.headline == NOTICE);
        (is_shown == wanted).then_some(())
    });
}

fn doctor_warns(gate: &Gate) -> bool {
    gate.trusted(&["doctor"]).success().stdout.contains(NOTICE)
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_a_peer_that_is_not_confined_brings_the_notice() {
    let mut gate = Gate::start();
    run(&mut shell(
        &gate,
        &format!("airlock doctor && airlock {ASK} --json"),
    ))
    .says("req_");
    wait_until_shown_is(&gate, false);
    assert!(!doctor_warns(&gate));

    let idle = gate.requester();
    wait_until_shown_is(&gate, true);
    drop(idle);
    wait_until_shown_is(&gate, false);

    gate.requester().ask_to_add("eve");
    wait_until_shown_is(&gate, true);
    assert!(doctor_warns(&gate));
    gate.restart();
    wait_until_shown_is(&gate, false);
    assert!(!doctor_warns(&gate));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_that_leaves_a_way_to_the_key_does_not_count() {
    for flags in [
        "--unshare-pid --proc /proc",
        "--tmpfs $HOME/.airlock/private",
    ] {
        let gate = Gate::start();
        let script = format!("bwrap --dev-bind / / {flags} \"$0\" {ASK} --json");
        run(gate
            .program("sh")
            .args(["-c", &script])
            .arg(binary("airlock")))
        .says("req_");
        assert!(doctor_warns(&gate), "{flags}");
    }
}
