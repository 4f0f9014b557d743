//! Tests what a command says when it has not run, and what running it again does.

use airlock_proto::request::State;
use airlock_tests::github::Fault;
use airlock_tests::{Process, Signal};

use super::{APP, Rig, id_in};

const CREATE: &str = "gh issue create -t Bug -b Text";

#[test]
#[ignore = "needs gh"]
fn a_pending_command_fails_and_says_how_to_wait() {
    let rig = Rig::start();

    let output = rig.alone(CREATE).exits(1);

    let id = id_in(&output.stderr);
    assert_eq!(output.stdout, "");
    output
        .says(&format!("{id} is pending"))
        .says(&format!("`airlock wait {id}`"))
        .says("call the get_request tool");
    assert!(
        rig.gate
            .show(id)
            .to_string()
            .contains("Asked by `gh issue create`")
    );
    let output = rig.alone("AIRLOCK_WAIT_SECONDS=1 AIRLOCK_REASON='Found a bug' gh issue close 1");
    let output = output.exits(1).says("waiting up to 1 s");
    assert!(
        rig.gate
            .show(id_in(&output.stderr))
            .to_string()
            .contains("Found a bug")
    );
}

#[test]
#[ignore = "needs gh"]
fn after_a_late_approval_the_same_command_reports_what_was_made_and_only_then_makes_another() {
    // The first keeps its key in the checkout, and the second in the home folder.
    for script in [CREATE.to_owned(), format!("cd ..; {CREATE} -R acme/app")] {
        let rig = Rig::start();
        let id = id_in(&rig.alone(&script).exits(1).stderr);
        assert_eq!(id_in(&rig.alone(&script).exits(1).stderr), id);
        rig.approve_late(id);

        let again = rig.assert_writes(&script, &[]).says("not done again");
        assert_eq!(again.stdout, format!("{APP}/issues/5\n"));

        let repeat = rig.approving(&script).success();
        assert_eq!(repeat.stdout, format!("{APP}/issues/6\n"));
    }
}

#[test]
#[ignore = "needs gh"]
fn a_command_that_was_killed_while_it_waited_is_not_done_twice() {
    let rig = Rig::start();
    let waiting =
        Process::spawn(&mut rig.shell(&format!("AIRLOCK_WAIT_SECONDS=600 exec {CREATE}")));
    let id = waiting.wait_for_stderr("a request", |said| {
        said.contains("awaits").then(|| id_in(said))
    });
    waiting.signal(Signal::KILL);
    rig.approve_late(id);

    rig.assert_writes(CREATE, &[]).says("/issues/5");
}

#[test]
#[ignore = "needs gh"]
fn a_long_wait_outlasts_a_restart_of_the_daemon() {
    let mut rig = Rig::start();
    let waiting = Process::spawn(&mut rig.shell(&format!("AIRLOCK_WAIT_SECONDS=600 {CREATE}")));
    let id = waiting.wait_for_stderr("a request", |said| {
        said.contains("awaits").then(|| id_in(said))
    });

    rig.gate.restart();
    rig.gate.reviewer().approve(id);

    waiting.finish().success().says("/issues/5");
}

#[test]
#[ignore = "needs gh"]
fn a_command_of_several_steps_says_where_it_stopped_and_goes_on_from_there() {
    let rig = Rig::start();
    let script = "gh pr create -t T -H feature -l bug -r carol";
    rig.approve_late(id_in(
        &rig.alone(script)
            .exits(1)
            .says("remaining steps are asked for only if this command is run again")
            .stderr,
    ));

    let second = rig
        .alone(script)
        .exits(1)
        .says("Done: github.create_pull_request. Not done: github.add_labels, github.request_reviewers.")
        .says(&format!("The first step made {APP}/pull/5"));
    rig.approve_all_late(&second);

    let last = rig.assert_writes(script, &[]);
    assert_eq!(rig.writes().len(), 3);
    assert_eq!(last.stdout, format!("{APP}/pull/5\n"));
    rig.assert_refused(script, "already exists");
}

#[test]
#[ignore = "needs gh"]
fn what_was_withdrawn_or_has_been_undone_is_asked_for_again() {
    let rig = Rig::start();
    let script = "gh issue edit 1 -t New";
    let withdrawn = id_in(&rig.alone(script).stderr);
    rig.gate.requester().cancel(withdrawn);
    let undone = id_in(&rig.alone(script).says("is pending").stderr);
    rig.approve_late(undone);
    rig.app(|repo| repo.issues[0].title = "Other".into());

    rig.assert_writes(script, &[r#"PATCH issues/1 {"title":"New"}"#]);
}

#[test]
#[ignore = "needs gh"]
fn a_denial_shows_the_note_and_stops_the_later_steps() {
    let rig = Rig::start();

    rig.deciding("gh issue close 1 -c Bye", |reviewer, ids| {
        reviewer.deny(ids[0], "Keep it\u{1b}[2J open")
    })
    .exits(1)
    .says("is denied")
    .says(r"the reviewer's note: Keep it\u{001b}[2J open")
    .says("Not done: github.comment, github.update_issue");

    assert_eq!(rig.states(), [State::Denied, State::Cancelled]);
    rig.alone("gh issue close 1 -c Bye")
        .exits(1)
        .says("is denied");
    assert_eq!(rig.states().len(), 2);
}

#[test]
#[ignore = "needs gh"]
fn a_failed_attempt_ends_the_wait_with_its_cause() {
    let rig = Rig::start();
    rig.app(|repo| repo.pull(2).conflicts = true);
    rig.approving("gh pr merge 2 -sd")
        .exits(1)
        .says("cause: conflict");
    assert!(rig.app(|repo| repo.branches.contains_key("fix")));

    rig.github
        .fail_once("POST /repos/acme/app/issues", Fault::Status(502));
    let id = id_in(
        &rig.approving(CREATE)
            .exits(1)
            .says("cause: provider_error")
            .stderr,
    );
    assert_eq!(id_in(&rig.alone(CREATE).exits(1).stderr), id);
}

#[test]
#[ignore = "needs gh"]
fn a_command_that_needs_two_reviewers_says_how_many_have_approved() {
    let mut rig = Rig::start();
    let config = &mut rig.gate.config;
    config.line("roles.all", "members = ['owner', 'dana']");
    let rule = "action = 'github.create_issue'\neffect = 'review'\napprovals = 2";
    config.rules.push(rule.to_owned());
    rig.gate.reload();
    let first = rig.alone(CREATE).exits(1).says("with 0 of 2 approvals");

    rig.gate.approve(id_in(&first.stderr)).exits(3);

    rig.alone(&format!("AIRLOCK_WAIT_SECONDS=1 {CREATE}"))
        .exits(1)
        .says("awaits approval (it has 1 of 2 approvals)");
}
