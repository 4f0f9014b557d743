//! Tests the commands that ask for several actions as one batch.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use airlock_proto::request::State::{Approved, Cancelled, Closed, Executed, Pending};
use airlock_tests::Output;
use airlock_tests::github::{Fault, Issue};

use super::Rig;

fn approvals(output: &Output) -> usize {
    output.stderr.matches("awaits approval").count()
}

#[test]
#[ignore = "needs gh"]
fn a_command_takes_one_approval_or_two_if_it_needs_a_new_number() {
    let rig = Rig::start();
    for (script, expected) in [
        ("gh pr edit 2 -t New --add-label x --add-reviewer dave", 1),
        ("gh pr merge 2 -sd", 1),
        ("gh issue close 1 -c Bye", 1),
        ("gh pr create -t T -H feature -l bug -a bob -r carol", 2),
    ] {
        let output = rig.approving(script).success();
        assert_eq!(approvals(&output), expected, "{}", output.text());
    }
}

#[test]
#[ignore = "needs gh"]
fn many_issues_are_labelled_in_full_batches_and_one_failure_stops_no_other() {
    let rig = Rig::start();
    rig.app(|repo| (5..=55).for_each(|_| _ = repo.open(Issue::default())));
    let route = "POST /repos/acme/app/issues/6/labels";
    rig.github.fail_once(route, Fault::Status(403));

    let output = rig
        .approving("gh issue edit {5..55} --add-label bug")
        .exits(1);

    assert_eq!(approvals(&output), 2);
    output
        .says("cause: forbidden")
        .says("Done: github.add_labels (50 times). Not done: github.add_labels.");
    let is_labelled = |issue: &&Issue| issue.labels == ["bug"];
    assert_eq!(
        rig.app(|repo| repo.issues.iter().filter(is_labelled).count()),
        50
    );
}

#[test]
#[ignore = "needs gh"]
fn a_batch_is_taken_up_even_if_its_steps_have_made_some_of_them_needless() {
    let rig = Rig::start();
    let script = "gh issue edit 1 -t New --add-label x --remove-label stale";
    let first = rig.alone(script).exits(1).says("`airlock wait bat_");
    rig.alone(script).exits(1);
    assert_eq!(rig.states(), [Pending; 3]);
    rig.approve_all_late(&first);

    rig.assert_writes(script, &[]).says("not done again");

    assert_eq!(rig.states(), [Executed; 3]);
}

#[test]
#[ignore = "needs gh"]
fn a_run_that_never_saw_the_reply_finds_its_batch_by_the_key() {
    let rig = Rig::start();
    let script = "gh issue edit 1 -t New --add-label x";
    // A relay passes the calls on, and hangs up in place of the reply that has the batch's id.
    let socket = rig.gate.socket("default");
    let moved = socket.with_file_name("moved.sock");
    fs::rename(&socket, &moved).unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    let mut to_daemon = UnixStream::connect(&moved).unwrap();
    let replies = BufReader::new(to_daemon.try_clone().unwrap());
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut calls = client.try_clone().unwrap();
        thread::spawn(move || io::copy(&mut calls, &mut to_daemon));
        let lines = replies.lines().map_while(Result::ok);
        for line in lines.take_while(|line| !line.contains("batch_created")) {
            writeln!(client, "{line}").unwrap();
        }
        client.shutdown(Shutdown::Both).unwrap();
    });
    rig.alone(script).exits(1).says("may have been stored");
    fs::rename(&moved, &socket).unwrap();
    for step in rig.gate.requester().list().iter().rev() {
        rig.approve_late(step.id);
    }

    rig.assert_writes(script, &[]).says("not done again");

    assert_eq!(rig.states(), [Executed; 2]);
}

#[test]
#[ignore = "needs gh"]
fn a_reviewer_may_stop_short_and_the_command_then_waits_for_the_rest() {
    let rig = Rig::start();
    let script = "gh issue close 1 -c Bye";
    let ids = rig.awaited_in(&rig.alone(script).exits(1).stderr);
    rig.approve_late(ids[0]);

    rig.assert_writes(script, &[r#"PATCH issues/1 {"state":"closed"}"#]);

    assert_eq!(rig.states(), [Executed; 2]);
}

#[test]
#[ignore = "needs gh"]
fn a_corrected_command_is_not_held_up_by_the_batch_that_was_refused() {
    let rig = Rig::start();
    let refusal = Fault::message(405, "Merge commits are not allowed on this repository.");
    rig.github
        .fail_once("PUT /repos/acme/app/pulls/2/merge", refusal);
    rig.approving("gh pr merge 2 -md")
        .exits(1)
        .says("cause: method_not_allowed");
    assert_eq!(rig.states(), [Approved, Cancelled]);

    rig.approving("gh pr merge 2 -sd").success();
}

#[test]
#[ignore = "needs gh"]
fn a_step_that_waits_in_another_batch_never_runs_ahead_of_this_commands_steps() {
    let rig = Rig::start();
    rig.alone("gh issue close 1 -c One").exits(1);

    rig.assert_refused("gh issue close 1 -c Two", "still open")
        .says("`airlock cancel ID`");
}

#[test]
#[ignore = "needs gh"]
fn a_branch_that_github_deleted_after_the_merge_fails_nothing() {
    let rig = Rig::start();

    rig.deciding("gh pr merge 2 -sd", |reviewer, ids| {
        reviewer.execute(ids[0]);
        rig.app(|repo| repo.branches.remove("fix"));
        reviewer.approve(ids[1]);
    })
    .success()
    .says("fix is gone already");

    assert_eq!(rig.states(), [Executed, Closed]);
}
