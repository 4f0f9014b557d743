//! Tests what `doctor` advises where bubblewrap can't start.

use airlock_tests::{Gate, binary, run};

use super::put;

/// Runs `doctor` with Ubuntu's restriction showing this value. The kernel's own settings are left alone.
fn doctor(gate: &Gate, restriction: &str) -> String {
    gate.write_config();
    put(
        gate,
        "kernel/apparmor_restrict_unprivileged_userns",
        restriction,
    );
    let mut command = gate.program("bwrap");
    command.args([
        "--dev-bind",
        "/",
        "/",
        "--ro-bind",
        "kernel",
        "/proc/sys/kernel",
    ]);
    run(command.arg(binary("airlock-trusted")).arg("doctor")).stdout
}

#[test]
#[ignore = "needs bubblewrap"]
fn doctor_prints_the_steps_for_apparmor_and_names_a_bubblewrap_that_is_too_old() {
    let mut gate = Gate::start();
    gate.config.line("sandbox", "bwrap = '~/scripted/bwrap'");
    let refused = "#!/bin/sh\ntest $1 = --help && echo --bind-fd && exit\n\
                   echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    put(&gate, "scripted/bwrap", refused);
    let report = doctor(&gate, "1\n");
    for step in [
        "/airlock-trusted flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/",
        "sudo apparmor_parser --replace /etc/apparmor.d/",
    ] {
        assert!(report.contains(step), "{report}");
    }
    assert!(!report.contains("has no --bind-fd"), "{report}");

    put(&gate, "scripted/bwrap", "#!/bin/sh\ntest $1 = --help");
    let report = doctor(&gate, "0\n");
    assert!(
        report.contains("has no --bind-fd") && !report.contains("AppArmor"),
        "{report}"
    );
}
