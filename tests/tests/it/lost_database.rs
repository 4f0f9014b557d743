//! Checks that Airlock starts no second ledger under the same key when its database is lost.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_tests::{Gate, Process, REVIEWER};

use crate::checks::database;

/// The digest of each file in the home's private folder.
fn private_files(gate: &Gate) -> BTreeMap<PathBuf, Digest> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(gate.home().join("private")).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let digest = Digest::of_bytes(&fs::read(&path).unwrap());
            files.insert(path, digest);
        }
    }
    files
}

fn only_a_restore_brings_the_home_back(lose_database: fn(&Path)) {
    // A killed daemon leaves a write-ahead log, which SQLite would delete beside an empty database.
    for end_daemon in [Gate::stop, Gate::kill] {
        let mut gate = Gate::start();
        let id = gate.requester().ask_to_add("bob");
        gate.approve(id).success();
        gate.trusted(&["backup", "saved"]).success();
        end_daemon(&mut gate);

        lose_database(&gate.home().join("private/airlock.db"));
        let files = private_files(&gate);

        let serve = Process::spawn(gate.command("airlock-trusted").arg("serve"));
        assert_eq!(
            serve.first_said(&["ready: serving"]),
            None,
            "the daemon started"
        );
        serve.finish().exits(1).says("airlock-trusted restore");
        gate.review(&["init", "--reviewer", REVIEWER])
            .exits(1)
            .says("airlock-trusted restore");
        assert_eq!(private_files(&gate), files);

        gate.trusted(&["restore", "saved", "--replace"]).success();
        gate.serve();
        assert_eq!(gate.requester().get(id).state, State::Executed);
    }
}

#[test]
fn an_emptied_database_is_refused_until_it_is_restored() {
    only_a_restore_brings_the_home_back(|database| fs::write(database, "").unwrap());
}

#[test]
fn a_deleted_database_is_refused_until_it_is_restored() {
    only_a_restore_brings_the_home_back(|database| fs::remove_file(database).unwrap());
}

#[test]
fn a_database_whose_tables_were_emptied_is_refused_too() {
    let mut gate = Gate::start();
    gate.requester().ask_to_add("bob");
    gate.stop();
    let database = database(&gate);
    database
        .execute_batch("DELETE FROM ledger; DELETE FROM requests; DELETE FROM reviewers")
        .unwrap();

    for command in [
        &["serve"][..],
        &["doctor"],
        &["init", "--reviewer", REVIEWER],
    ] {
        gate.review(command)
            .exits(1)
            .says("airlock-trusted restore");
    }
}

#[test]
fn nothing_runs_once_a_file_of_the_database_was_removed_under_the_daemon() {
    for file in ["private/airlock.db", "private/airlock.db-wal"] {
        let gate = Gate::start();
        let id = gate.requester().ask_to_add("bob");

        fs::remove_file(gate.home().join(file)).unwrap();

        gate.approve(id).exits(1).says("airlock-trusted restore");
        assert_eq!(gate.requester().get(id).state, State::Pending);
    }
}

#[test]
fn a_lost_key_is_not_replaced() {
    let gate = Gate::empty();
    gate.init();
    fs::remove_file(gate.home().join("private/signing.key")).unwrap();

    for command in [&["serve"][..], &["init", "--reviewer", REVIEWER]] {
        gate.review(command)
            .exits(1)
            .says("airlock-trusted restore");
    }
}
