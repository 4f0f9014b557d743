//! Checks that a reviewer's old row gives no access when somebody puts it back in the database.

use airlock_proto::reviewer::Overview;
use airlock_tests::{Gate, REVIEWER};

use crate::checks::database;
use crate::doctors::assert_has_line;
use crate::reviewers::{OTHER_PASSPHRASE, add_reviewer, log_in};

const NEW_PASSPHRASE: &str = "a third long phrase";

/// Adds the reviewer carol, saves her row, makes a change and puts the saved row back.
fn with_old_row_put_back(change: fn(&mut Gate)) -> Gate {
    let mut gate = Gate::start();
    add_reviewer(&gate, "carol");
    let database = database(&gate);
    let save = "CREATE TEMP TABLE saved AS SELECT * FROM reviewers WHERE name = 'carol'";
    database.execute(save, []).unwrap();

    change(&mut gate);
    gate.trusted(&["doctor"]).success();

    database
        .execute("REPLACE INTO reviewers SELECT * FROM saved", [])
        .unwrap();
    gate
}

fn remove_carol(gate: &mut Gate) {
    gate.review(&["reviewer", "remove", "carol", "--reviewer", REVIEWER])
        .success();
}

fn reset_carol(gate: &mut Gate) {
    let file = gate.file("new", NEW_PASSPHRASE);
    gate.stop();
    gate.trusted(&["reviewer", "reset", "carol", "--new-passphrase-file", &file])
        .success();
    gate.serve();
}

fn add_carol_again(gate: &mut Gate) {
    let file = gate.file("new", NEW_PASSPHRASE);
    gate.review(&[
        "reviewer",
        "add",
        "carol",
        "--new-passphrase-file",
        &file,
        "--reviewer",
        REVIEWER,
    ])
    .success();
}

fn has_notice_about_carol(overview: &Overview) -> bool {
    overview
        .notices
        .iter()
        .any(|notice| notice.to_string().contains("carol"))
}

#[track_caller]
fn assert_refused_and_reported(gate: &Gate) {
    log_in(gate, "carol", OTHER_PASSPHRASE).expect_err("the old row let carol in");

    let report = gate.trusted(&["doctor"]).exits(1);
    assert_has_line(&report, "failed", &["carol", "changed outside Airlock"]);
    gate.reviewer()
        .wait_for("a notice about carol", |overview| {
            has_notice_about_carol(&overview).then_some(())
        });
}

#[track_caller]
fn assert_mended(gate: &Gate) {
    log_in(gate, "carol", OTHER_PASSPHRASE).expect_err("the old passphrase let carol in");

    gate.trusted(&["doctor"]).success();
    gate.reviewer()
        .wait_for("the notice about carol to go", |overview| {
            (!has_notice_about_carol(&overview)).then_some(())
        });
}

#[test]
fn a_row_put_back_after_a_removal_is_refused_and_reported() {
    let mut gate = with_old_row_put_back(remove_carol);

    assert_refused_and_reported(&gate);
    gate.restart();
    assert_refused_and_reported(&gate);
}

#[test]
fn a_row_put_back_after_a_reset_is_refused_and_reported() {
    let mut gate = with_old_row_put_back(reset_carol);

    assert_refused_and_reported(&gate);
    gate.restart();
    assert_refused_and_reported(&gate);
}

#[test]
fn adding_or_resetting_the_reviewer_mends_a_row_that_was_put_back() {
    for change in [remove_carol, reset_carol] {
        for mend in [add_carol_again, reset_carol] {
            let mut gate = with_old_row_put_back(change);
            assert_refused_and_reported(&gate);

            mend(&mut gate);

            assert_mended(&gate);
            assert_eq!(log_in(&gate, "carol", NEW_PASSPHRASE), Ok(()));
        }
    }
}

#[test]
fn removing_the_reviewer_mends_a_row_that_was_put_back() {
    for change in [remove_carol, reset_carol] {
        let mut gate = with_old_row_put_back(change);
        assert_refused_and_reported(&gate);

        remove_carol(&mut gate);

        assert_mended(&gate);
    }
}

#[test]
fn a_removal_is_not_hidden_by_editing_the_ledgers_unsigned_column() {
    let mut gate = with_old_row_put_back(remove_carol);
    let database = database(&gate);
    let relabel = "UPDATE ledger SET kind = 'config_loaded' WHERE kind = 'reviewer_removed'";
    assert_eq!(database.execute(relabel, []).unwrap(), 1);

    gate.restart();

    assert_refused_and_reported(&gate);
}
