//! Tests `backup`, `restore` and `reviewer reset`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_tests::{Authenticator, Gate, Process, REVIEWER};

use crate::checks::{chmod, plan_digest};

#[test]
fn a_restore_ends_what_was_open_so_that_nothing_runs_twice() {
    let mut gate = Gate::start();
    let mut agent = gate.requester();
    let [done, failed, running, pending] =
        ["ann", "bob", "cy", "di"].map(|user| agent.ask_to_add(user));
    gate.approve(done).success();
    gate.gh.fail(502);
    gate.approve(failed).exits(1);
    let hold = gate.gh.hold();
    let plan = plan_digest(&gate, running);
    let approving = Process::spawn(&mut gate.review_command(&[
        "approve",
        &running.to_string(),
        "--plan",
        &plan,
    ]));
    hold.wait_until_started();
    let before = gate.file("before.jsonl", gate.export());
    gate.trusted(&["backup", "saved"]).success();
    for name in ["", "signing.key", "airlock.db", "config.toml"] {
        assert_eq!(
            gate.folder()
                .join("saved")
                .join(name)
                .metadata()
                .unwrap()
                .mode()
                & 0o077,
            0,
            "{name}"
        );
    }

    hold.release();
    approving.finish().success();
    gate.approve(pending).success();
    let after = gate.file("after.jsonl", gate.export());
    gate.trusted(&["restore", "saved", "--replace"])
        .exits(1)
        .says("Stop it first");
    // The kill leaves a write-ahead log, which must not be applied to the restored database.
    gate.kill();
    gate.trusted(&["restore", "saved"])
        .exits(1)
        .says("--replace");
    gate.trusted(&["restore", "saved", "--replace"])
        .success()
        .says("Cancelled 1")
        .says("closed 2")
        .says("replaced-");

    gate.serve();
    let mut agent = gate.requester();
    assert_eq!(agent.get(done).state, State::Executed);
    for (id, state) in [
        (pending, State::Cancelled),
        (failed, State::Closed),
        (running, State::Closed),
    ] {
        let request = agent.get(id);
        assert_eq!(request.state, state);
        assert!(
            request.note.unwrap().contains("restored") && !request.next.contains("Not run"),
            "{}",
            request.next
        );
        let receipt = gate
            .entries(id)
            .into_iter()
            .find(|entry| entry.state() == Some(state))
            .unwrap();
        assert_eq!(receipt.source, Some(Source::Recovery));
    }
    assert!(gate.ledger().iter().any(|entry| entry.kind == "restored"));
    assert_eq!(gate.gh.writes().len(), 4);
    gate.approve(agent.ask_to_add("eve")).success();

    let now = gate.file("now.jsonl", gate.export());
    let key = gate.key_file();
    let extends = |old: &str| {
        gate.airlock(&[
            "audit",
            &now,
            "--key",
            key.to_str().unwrap(),
            "--extends",
            old,
        ])
    };
    extends(&before).success();
    extends(&after).exits(1);
}

#[test]
fn a_backup_restores_to_a_new_home_even_with_its_modes_lost() {
    let gate = Gate::start();
    let action = include_str!("../../../docs/examples/systemctl.toml");
    gate.file(".airlock/actions/restart.toml", action);
    gate.trusted(&["backup", "saved/"]).success();
    for name in [
        "signing.key",
        "airlock.db",
        "config.toml",
        "actions/restart.toml",
    ] {
        chmod(gate.folder().join("saved").join(name), 0o777);
    }
    gate.trusted(&["serve", "--home", "saved"])
        .exits(1)
        .says("not set up");
    gate.trusted(&["restore", "saved", "--home", "new"])
        .success()
        .says(REVIEWER);
    assert_eq!(
        fs::read_to_string(gate.folder().join("new/actions/restart.toml")).unwrap(),
        action
    );
    gate.trusted(&["doctor", "--home", "new"]).success();
}

#[test]
fn a_wrong_place_or_a_damaged_backup_changes_nothing() {
    let mut gate = Gate::with_workspace("actions = ['github.*']", |_| {});
    gate.requester().ask_to_add("bob");
    gate.trusted(&["backup", "workspace/saved"])
        .exits(1)
        .says("agent default can reach");
    assert_eq!(fs::read_dir(gate.workspace()).unwrap().count(), 0);
    gate.trusted(&["backup", "no/such"])
        .exits(1)
        .says("Check the path");
    gate.trusted(&["backup", "saved"]).success();
    gate.trusted(&["backup", "saved"])
        .exits(1)
        .says("already there");
    gate.stop();

    let ledger = gate.ledger();
    let database = gate.folder().join("saved/airlock.db");
    gate.trusted(&["restore", "workspace", "--replace"])
        .exits(1)
        .says("airlock-trusted backup");
    rusqlite::Connection::open(&database)
        .unwrap()
        .execute("DELETE FROM ledger WHERE seq = 2", [])
        .unwrap();
    gate.trusted(&["restore", "saved", "--replace"])
        .exits(1)
        .says("damaged")
        .says("entry 2");
    for length in [5000, 0] {
        fs::File::options()
            .write(true)
            .open(&database)
            .unwrap()
            .set_len(length)
            .unwrap();
        gate.trusted(&["restore", "saved", "--replace"])
            .exits(1)
            .says("damaged");
    }
    assert_eq!(gate.ledger(), ledger);
}

#[test]
fn a_forgotten_passphrase_is_reset_with_the_daemon_stopped_and_the_ledger_says_so() {
    let mut gate = Gate::start();
    Authenticator::enrol(&mut gate.reviewer());
    let new = gate.file("new", "a new passphrase\r\n");
    let reset = |gate: &Gate, name| {
        gate.trusted(&["reviewer", "reset", name, "--new-passphrase-file", &new])
    };
    reset(&gate, REVIEWER).exits(1).says("Stop it first");
    gate.stop();
    reset(&gate, "nobody").exits(1).says("There are: owner");
    reset(&gate, "Owner").success();
    let entry = gate.ledger().pop().unwrap();
    assert_eq!(
        (entry.kind.as_str(), entry.details["name"].as_str()),
        ("reviewer_reset", Some(REVIEWER))
    );
    assert_eq!(entry.details["factor_removed"], false);

    gate.serve();
    gate.review(&["list"]).exits(1).says("Wrong");
    let enrol = |gate: &Gate| gate.trusted(&["reviewer", "totp", "--passphrase-file", &new]);
    enrol(&gate).exits(1).says("--code");

    gate.stop();
    gate.trusted(&[
        "reviewer",
        "reset",
        REVIEWER,
        "--new-passphrase-file",
        &new,
        "--remove-factor",
    ])
    .success();
    assert_eq!(gate.ledger().pop().unwrap().details["factor_removed"], true);
    enrol(&gate).says("otpauth://");
}

#[test]
fn a_reset_without_a_terminal_names_the_flag_for_the_new_passphrase() {
    let gate = Gate::empty();
    gate.review(&["init", "--reviewer", "owner"]).success();
    let mut reset = gate.program("setsid");
    reset
        .arg("--wait")
        .arg(airlock_tests::binary("airlock-trusted"));

    airlock_tests::run(reset.args(["reviewer", "reset", "owner"]))
        .exits(1)
        .says("Pass --new-passphrase-file.");
}
