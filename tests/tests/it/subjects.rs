//! Tests what a reviewer is shown of the issue, pull request or release that a request points at.

use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, Reply, Subject, SubjectFailure};
use airlock_tests::github::{Checks, FIRST_COMMIT, Fault, GitHub, REPLY_MARK};
use airlock_tests::{Gate, Reviewer, Terminal};
use serde_json::{Value, json};

use crate::checks::{files_holding, first_attempt_entry};
use crate::github::ask;
use crate::github_actions::{
    DRAFT_RELEASE, SHA, add_sample_data, one_call_of_each_action, with_sample_data,
};
use crate::show_rows::rows_of;
use crate::shown::steers_a_terminal;

const GET_ISSUE: &str = "GET /repos/acme/app/issues/1";

fn ask_to_merge(gate: &Gate) -> RequestId {
    ask(gate, "merge_pull_request", json!({"number": 2, "sha": SHA}))
}

fn ask_to_comment(gate: &Gate, number: u64) -> RequestId {
    ask(gate, "comment", json!({"number": number, "body": "Done"}))
}

fn set_checks(github: &GitHub, checks: Checks) {
    github.repo("acme/app", |repo| repo.checks.insert(SHA.into(), checks));
}

#[track_caller]
fn subjects(reviewer: &mut Reviewer, ids: &[RequestId]) -> Vec<(RequestId, Subject)> {
    match reviewer.call(Command::Subjects { ids: ids.to_vec() }) {
        Ok(Reply::Subjects(subjects)) => subjects,
        other => panic!("not subjects: {other:?}"),
    }
}

#[test]
#[ignore = "needs gh"]
fn a_merge_shows_what_is_merged_before_its_command_and_fits_one_screen() {
    let (github, gate) = with_sample_data();
    github.repo("acme/app", |repo| {
        repo.issues[1].title = "Fix the crash on an empty list".into();
        let pull = repo.pull(2);
        pull.commits = 1;
        pull.changed_files = 3;
        pull.additions = 40;
        pull.deletions = 2;
    });
    let checks = Checks {
        runs: vec![
            ("test".into(), Some("success")),
            ("docs".into(), Some("skipped")),
        ],
        statuses: vec![("coverage".into(), "success")],
    };
    set_checks(&github, checks);
    let id = ask_to_merge(&gate);

    let rows = rows_of(&gate, id);

    rows.has_in_order(&[
        "Merge pull request acme/app#2",
        "Warning Publishes its changes",
        r#"Pull "Fix the crash on an empty list""#,
        r#"State open · by "carol" · 1 commit, 3 files, +40 -2"#,
        r#"Branches "fix" into "main""#,
        "Checks 2 passed, 1 skipped",
        SHA,
        "Agent says",
        "repos/acme/app/pulls/2/merge",
    ]);
    rows.lacks("do not pass").lacks("has moved");
    let mut terminal = Terminal::spawn(gate.review_command(&["show", &id.to_string()]), 80, 24);
    assert_eq!(terminal.finish(), Some(0));
    let screen = terminal.text();
    assert!(screen.starts_with("Merge pull request"), "{screen}");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_warns_of_checks_that_fail_are_unfinished_or_are_unknown() {
    let (github, gate) = with_sample_data();
    let id = ask_to_merge(&gate);
    rows_of(&gate, id).has("Checks none were reported");

    // The failures are on the second page.
    let mut runs = vec![("unit".to_owned(), Some("success")); 100];
    runs.extend([("lint".into(), Some("timed_out")), ("slow".into(), None)]);
    let statuses = vec![("deploy".into(), "error")];
    set_checks(&github, Checks { runs, statuses });
    rows_of(&gate, id)
        .has("Warning Its checks do not pass: 2 failed, 1 not finished.")
        .has(r#"2 failed ("lint", "deploy"), 1 not finished ("slow"), 100 passed"#);

    let runs = vec![("unit".into(), Some("success"))];
    set_checks(
        &github,
        Checks {
            runs,
            ..Checks::default()
        },
    );
    let statuses = format!("GET /repos/acme/app/commits/{SHA}/status");
    github.fail_once(&statuses, Fault::Status(403));
    rows_of(&gate, id)
        .has("Warning Whether its checks pass is not known")
        .has("1 passed, and others could not be read");
}

#[test]
#[ignore = "needs gh"]
fn a_merge_warns_of_a_head_that_moved_and_of_what_else_stands_in_its_way() {
    let (github, gate) = with_sample_data();
    let id = ask_to_merge(&gate);
    github.repo("acme/app", |repo| {
        repo.branches.insert("fix".into(), FIRST_COMMIT.into());
        repo.pull(2).conflicts = true;
    });
    rows_of(&gate, id)
        .has("Warning The head has moved")
        .has("Warning It conflicts with its base branch.");

    let draft = ask(
        &gate,
        "merge_pull_request",
        json!({"number": 3, "sha": SHA}),
    );
    rows_of(&gate, draft).has("Warning It is still a draft.");
}

#[test]
#[ignore = "needs gh"]
fn an_edit_shows_the_labels_that_go_and_the_lines_that_differ() {
    let (github, gate) = with_sample_data();
    github.repo("acme/app", |repo| {
        let issue = &mut repo.issues[0];
        issue.labels = vec!["security".into(), "Bug".into()];
        issue.body = Some("One\r\nTwo\r\nThree\r\nFour\r\nFive".into());
    });
    let edit = json!({
        "number": 1, "title": "New", "labels": ["bug", "docs"], "body": "One\nTwo\nThree\nFour\nSix",
    });

    rows_of(&gate, ask(&gate, "update_issue", edit))
        .has(r#"Replaces the title "Old""#)
        .has("body diff ┆ Four\n┆ - Five\n┆ + Six")
        .has(r#"Removes labels "security""#)
        .has(r#"Adds labels "docs""#)
        .has(r#"Keeps labels "Bug""#);

    let absent = ask(&gate, "remove_label", json!({"number": 1, "label": "docs"}));
    rows_of(&gate, absent).has("Warning It does not have that label now.");
}

#[test]
#[ignore = "needs gh"]
fn a_draft_shows_its_tag_and_notes_even_where_the_verifier_can_only_read() {
    let github = GitHub::start();
    let gate = Gate::start_with(|config| {
        github.configure(config);
        github.configure_verifier(config);
    });
    add_sample_data(&github);
    github.repo("acme/app", |repo| {
        repo.releases[0].name = Some("The first".into());
        repo.releases[0].body = Some("## Fixes\r\n\r\nNo more crashes.\r\n".into());
    });

    let id = ask(&gate, "publish_release", json!({"release": DRAFT_RELEASE}));

    rows_of(&gate, id)
        .has(r#"Draft tag "v0" · named "The first" · from "main""#)
        .has("Notes ┆ ## Fixes\n┆\n┆ No more crashes.");
}

#[test]
#[ignore = "needs gh"]
fn every_action_that_names_something_by_a_number_fetches_it_and_only_reads() {
    let (github, gate) = with_sample_data();
    let mut reviewer = gate.reviewer();
    for (action, arguments) in one_call_of_each_action() {
        let has_number = ["number", "release", "run"].map(|name| arguments.get(name));
        let has_number = has_number.iter().any(Option::is_some);
        let id = ask(&gate, action, arguments);

        assert_eq!(reviewer.open(id).subject.is_some(), has_number, "{action}");
        if has_number {
            let (_, subject) = subjects(&mut reviewer, &[id]).remove(0);
            assert!(
                matches!(subject, Subject::Fetched(_)),
                "{action}: {subject:?}"
            );
        }
        gate.requester().cancel(id);
    }
    assert!(github.writes().is_empty());
}

#[test]
#[ignore = "needs gh"]
fn fetched_text_is_bounded_stays_text_and_reaches_neither_the_agent_nor_the_disk() {
    let (github, gate) = with_sample_data();
    let hostile = "onlyInTheTitle\"\n  Warning  None\u{202e}\x1b[2K";
    github.repo("acme/app", |repo| {
        repo.issues[0].title = hostile.to_owned() + &"x".repeat(5_000);
        repo.issues[0].labels = vec![hostile.into()];
        repo.releases[0].body = Some(hostile.into());
    });
    let mut agent = gate.requester();
    let comment = ask_to_comment(&gate, 1);
    let publish = ask(&gate, "publish_release", json!({"release": DRAFT_RELEASE}));

    rows_of(&gate, comment)
        .has(r#"Issue "onlyInTheTitle\"\n Warning None\u{202e}"#)
        .has("x…\"")
        .lacks(&"x".repeat(256));
    rows_of(&gate, publish).has("┆ onlyInTheTitle\"\n┆ Warning None\\u{202e}");
    for id in [comment, publish] {
        let text = gate.review(&["show", &id.to_string()]).success().stdout;
        assert!(
            !text.replace('\n', "").contains(steers_a_terminal),
            "{text:?}"
        );
        let json = gate
            .review(&["show", &id.to_string(), "--json"])
            .success()
            .stdout;
        assert!(!json.trim_end().contains(steers_a_terminal), "{json:?}");
        assert!(!json.contains(REPLY_MARK), "{json}");
        gate.approve(id).success();
        agent.get(id);
    }
    assert!(!agent.transcript.contains("onlyInTheTitle"));
    assert!(!gate.log().contains("onlyInTheTitle"));
    assert!(files_holding(&gate.home(), "onlyInTheTitle").is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_subject_that_cannot_be_fetched_says_why_and_the_request_can_still_be_decided() {
    let (github, gate) = with_sample_data();
    let id = ask_to_comment(&gate, 1);
    for (fault, why) in [
        (Fault::Status(404), "did not find"),
        (Fault::Status(401), "did not accept gh's login"),
        (Fault::RateLimited, "rate-limited"),
        (Fault::Status(502), "could not be read"),
        (Fault::CutOffAfterWrite, "could not be read"),
        (Fault::reply(200, json!({"title": 7})), "could not be read"),
    ] {
        github.fail_once(GET_ISSUE, fault);
        rows_of(&gate, id)
            .has(why)
            .has("You can still decide.")
            .has("To approve and execute");
    }

    github.fail_once(GET_ISSUE, Fault::Status(502));
    gate.approve(id).success();

    assert_eq!(
        first_attempt_entry(&gate, id)["subject_digest"],
        Value::Null
    );
}

#[test]
#[ignore = "needs gh"]
fn a_subject_that_hangs_holds_up_neither_the_others_nor_the_decision() {
    let (github, gate) = with_sample_data();
    let hanging = ask_to_comment(&gate, 1);
    let other = ask_to_comment(&gate, 2);
    assert!(
        !github
            .requests()
            .iter()
            .any(|sent| sent.route() == GET_ISSUE)
    );
    for _ in 0..3 {
        github.fail_once(GET_ISSUE, Fault::HangAfterWrite);
    }
    let mut reviewer = gate.reviewer();
    let call = reviewer.send(Command::Subjects { ids: vec![hanging] });
    github.wait_until_hanging();

    let arrived = subjects(&mut reviewer, &[hanging, other]);
    assert!(matches!(arrived[..], [(id, Subject::Fetched(_))] if id == other));
    assert_eq!(reviewer.execute(hanging).request.state, State::Executed);

    let Some(Ok(Reply::Subjects(late))) = reviewer.try_answer(call) else {
        panic!("no subjects")
    };
    assert_eq!(late, [(hanging, Subject::Failed(SubjectFailure::TooSlow))]);
}

#[test]
#[ignore = "needs gh"]
fn show_gives_up_on_a_subject_that_hangs() {
    let (github, gate) = with_sample_data();
    let id = ask_to_comment(&gate, 1);
    github.fail_once(GET_ISSUE, Fault::HangAfterWrite);

    rows_of(&gate, id)
        .has("GitHub did not say in time")
        .has("To approve and execute");
}

#[test]
#[ignore = "needs gh"]
fn the_ledger_has_the_summary_the_warnings_and_the_digest_of_the_subject_that_was_shown() {
    let (github, gate) = with_sample_data();
    let runs = vec![("test".into(), Some("failure"))];
    set_checks(
        &github,
        Checks {
            runs,
            ..Checks::default()
        },
    );
    let id = ask_to_merge(&gate);
    let shown = gate.show(id);
    set_checks(&github, Checks::default());

    let plan = shown["plan_digest"].as_str().unwrap();
    gate.review(&["approve", &id.to_string(), "--plan", plan])
        .success();

    let entry = first_attempt_entry(&gate, id);
    assert_eq!(entry["summary"], shown["summary"]);
    assert_eq!(
        entry["warnings"],
        json!([shown["warnings"][0], "Its checks do not pass: 1 failed."])
    );
    let digest = Digest::of_json(&shown["subject"]["fetched"]);
    assert_eq!(entry["subject_digest"], json!(digest));
}

#[test]
#[ignore = "needs gh"]
fn equal_subjects_are_fetched_once_and_those_that_hang_do_not_starve_a_merge() {
    let (github, gate) = with_sample_data();
    let mut ids = Vec::new();
    for number in [1, 11, 12, 13] {
        let route = format!("GET /repos/acme/app/issues/{number}");
        for body in ["One", "Two"] {
            github.fail_once(&route, Fault::HangAfterWrite);
            ids.push(ask(
                &gate,
                "comment",
                json!({"number": number, "body": body}),
            ));
        }
    }
    let merge = ask_to_merge(&gate);
    ids.push(merge);

    let arrived = subjects(&mut gate.reviewer(), &ids);

    let is_the_merge = |(id, subject): &(RequestId, Subject)| {
        *id == merge && matches!(subject, Subject::Fetched(_))
    };
    assert!(arrived.iter().any(is_the_merge), "{arrived:?}");
    let requests = github.requests();
    assert_eq!(
        requests
            .iter()
            .filter(|sent| sent.route() == GET_ISSUE)
            .count(),
        1
    );
}

#[test]
#[ignore = "needs gh"]
fn a_merge_whose_pull_request_cannot_be_read_has_a_warning() {
    let (github, gate) = with_sample_data();
    let id = ask_to_merge(&gate);
    github.fail_once("GET /repos/acme/app/pulls/2", Fault::Status(500));

    rows_of(&gate, id)
        .has("Warning Whether its checks pass is not known")
        .has("To approve and execute");
    rows_of(&gate, id).lacks("is not known");
}
