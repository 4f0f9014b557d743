//! The commands that only read a home, when nothing can be written there.

use airlock_tests::{Gate, Output, binary, run};

const FILL: &str = r#"! cat /dev/zero >"$private/filler" 2>/dev/null"#;
const MAKE_READ_ONLY: &str =
    r#"mount --bind "$private" "$private" && mount -o remount,bind,ro "$private""#;

/// Runs `airlock-trusted` on a copy of the home's private folder, on a small disk that `spoil` has changed.
fn on_small_disk(gate: &Gate, spoil: &str, arguments: &[&str]) -> Output {
    let script = format!(
        r#"private=$HOME/.airlock/private saved=$(mktemp -d -p "$HOME") && cp -a "$private/." "$saved" &&
        mount -t tmpfs -o size=4m,mode=700 small "$private" && cp -a "$saved/." "$private" &&
        {spoil} && exec "$0" "$@""#
    );
    let mut command = gate.program("unshare");
    command.args(["-Urm", "sh", "-c", &script]);
    run(command.arg(binary("airlock-trusted")).args(arguments))
}

#[test]
#[ignore = "needs user namespaces, to mount a small tmpfs"]
fn export_and_backup_work_and_the_doctor_says_what_is_wrong() {
    // A daemon that is killed leaves its last commits in the write-ahead log.
    for end in [Gate::stop, Gate::kill] {
        for (spoil, cause) in [(FILL, "is full"), (MAKE_READ_ONLY, "Read-only")] {
            let mut gate = Gate::start();
            let id = gate.requester().ask_to_add("bob");
            end(&mut gate);

            let export = on_small_disk(&gate, spoil, &["export"]).success().stdout;
            on_small_disk(&gate, spoil, &["backup", "copy"]).success();
            on_small_disk(&gate, spoil, &["doctor"])
                .exits(1)
                .says(cause)
                .says("1 check(s) failed");

            assert_eq!(
                gate.open_export(&export).last().unwrap().request_id,
                Some(id)
            );
            gate.trusted(&["restore", "copy", "--replace"])
                .success()
                .says("Cancelled 1 pending");
        }
    }
}

#[test]
#[ignore = "needs user namespaces, to mount a small tmpfs"]
fn a_daemon_that_has_no_room_to_start_says_so() {
    let gate = Gate::empty();
    gate.init();

    on_small_disk(&gate, FILL, &["serve"])
        .exits(1)
        .says("is full");
}
