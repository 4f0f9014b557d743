//! Tests that `confine` keeps a server's secret and its code from the agent.

use std::fs;

use airlock_tests::{Gate, Output, run};

use super::{assert_harmless, put, with_notes};

#[track_caller]
fn confine(gate: &Gate, flags: &[&str], script: &str) -> Output {
    run(gate.confine().args(flags).args(["--", "sh", "-c", script]))
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_agent_can_neither_read_a_servers_secret_nor_change_its_code() {
    let gate = with_notes();
    gate.airlock(&["doctor"])
        .exits(1)
        .says("/token can be read");
    confine(&gate, &[], "airlock doctor").success();
    assert_harmless(
        &confine(&gate, &[], "cat ~/token")
            .exits(1)
            .says("No such file"),
    );
    confine(&gate, &["--read", "../token"], "true")
        .exits(1)
        .says("secret");

    let program = gate.folder().join("notes/bin/server");
    let before = fs::read(&program).unwrap();
    confine(&gate, &["--read", "../notes"], "echo >>~/notes/bin/server").says("Read-only");
    assert_eq!(fs::read(&program).unwrap(), before);

    put(&gate, "notes/lib/package/code", "");
    for (path, refusal) in [
        ("../notes", "could replace"),
        ("../notes/bin/server", "a program that Airlock runs"),
        ("../notes/lib/package", "which server notes runs"),
    ] {
        confine(&gate, &["--write", path], "true")
            .exits(1)
            .says(refusal);
    }
    confine(&gate, &["--write", "../notes/tools.json"], "true")
        .success()
        .says("which server notes is started with");
}
