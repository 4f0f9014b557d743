//! Tests what the command line shows a reviewer, and what a decision covers.

use airlock_proto::request::State;
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{ADD, Gate, REVIEWER, binary, run};
use serde_json::json;

use crate::checks::{bob_with, rejected};

#[test]
fn hidden_characters_are_shown_as_escapes_and_other_text_as_it_is() {
    let gate = Gate::start();
    let reason = "a\u{202e}b\u{200b}c\rd\u{1b}[2Ke\nf <b>x</b> bob[bot] 日本語";
    let id = gate
        .requester()
        .create(ADD, bob_with(json!({"reason": reason})))
        .unwrap()
        .id
        .to_string();

    gate.review(&["show", &id])
        .success()
        .says(r"a\u{202e}b\u{200b}c\rd\u{001b}[2Ke\nf <b>x</b> bob[bot] 日本語");

    gate.review(&["deny", &id, "--note", reason]).success();
    for command in [
        &["show", &id][..],
        &["show", &id, "--json"],
        &["list"],
        &["list", "--all"],
        &["log"],
        &["log", "--json"],
    ] {
        let text = gate.review(command).success().text();
        assert!(
            !text.contains(['\u{202e}', '\u{200b}', '\r', '\u{1b}']),
            "{command:?} printed {text:?}"
        );
    }
    assert!(
        !gate
            .log()
            .contains(['\u{202e}', '\u{200b}', '\r', '\u{1b}'])
    );
}

#[test]
fn show_cuts_nothing_and_its_raw_form_quotes_each_argument_on_its_own_row() {
    let gate = Gate::start();
    let repo = format!("acme/{}", "r".repeat(100));
    let reason = "0123456789".repeat(200);
    let id = gate
        .requester()
        .create(ADD, bob_with(json!({"repo": repo, "reason": reason})))
        .unwrap()
        .id;

    let shown = gate.review(&["show", &id.to_string()]).success().stdout;

    assert!(
        shown
            .split_whitespace()
            .collect::<String>()
            .contains(&reason),
        "{shown}"
    );
    let argv = gate.reviewer().open(id).plan.unwrap().argv;
    assert!(shown.replace('"', "").contains(&argv.join(" ")), "{shown}");
    let shown = gate
        .review(&["show", &id.to_string(), "--raw"])
        .success()
        .stdout;
    let mut rows = shown.lines();
    for argument in argv {
        assert!(
            rows.any(|row| row.ends_with(&format!(" \"{argument}\""))),
            "{argument} is not in:\n{shown}"
        );
    }
}

#[test]
fn the_command_that_show_suggests_works_with_the_home_and_the_reviewer_that_were_given() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let elsewhere = gate.folder().join("another home");
    std::fs::create_dir(&elsewhere).unwrap();
    let home = elsewhere.join("../.airlock");
    let mut show = gate.review_command(&["show", &id.to_string(), "--reviewer", REVIEWER]);
    let shown = run(show.arg("--home").arg(home))
        .success()
        .says("--reviewer owner")
        .stdout;
    let (_, words) = shown.split_once("execute: airlock-trusted").unwrap();

    let line = format!(r#""$0" {} --passphrase-file passphrase"#, words.trim());
    let mut shell = gate.program("sh");
    shell.env("HOME", elsewhere).args(["-c", &line]);
    run(shell.arg(binary("airlock-trusted"))).success();

    assert_eq!(gate.requester().get(id).state, State::Executed);
}

#[test]
fn the_history_says_whether_each_request_happened_and_who_decided_in_local_time() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let withdrawn = agent.ask_to_add("bob");
    agent.cancel(withdrawn);
    let refused = agent.ask_to_add("carol");
    gate.gh.fail(403);
    gate.approve(refused).exits(1);
    let in_doubt = agent.ask_to_add("dave");
    gate.gh.fail(502);
    gate.approve(in_doubt).exits(1);
    for id in [refused, in_doubt] {
        gate.review(&["close", &id.to_string(), "--note", "No"])
            .success();
    }

    let mut list = gate.review_command(&["list", "--all"]);
    let listed = run(list.env("TZ", "PST8")).success().stdout;

    for (id, state, decision) in [
        (withdrawn, "withdrawn", "Withdrawn by the agent at"),
        (
            refused,
            "not done (forbidden)",
            "Closed by owner on the command line at",
        ),
        (in_doubt, "effect unknown", "Closed by owner"),
    ] {
        let row = listed
            .lines()
            .find(|row| row.contains(&id.to_string()))
            .unwrap();
        assert!(
            [state, decision, " PST"]
                .iter()
                .all(|text| row.contains(text)),
            "{row}"
        );
    }
}

#[test]
fn list_shows_what_waits() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob").to_string();

    gate.review(&["list"])
        .success()
        .says(&id)
        .says("bob")
        .says("acme/app");
    assert_eq!(
        gate.review(&["list", "--json"]).success().json()[0]["id"],
        id
    );
}

#[test]
fn the_second_of_two_reviewers_hears_that_it_is_decided() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let mut late = gate.reviewer();
    let binding = late.read(id);

    gate.approve(id).success();

    rejected(
        late.call(Command::approve(id, binding)),
        RejectionCode::AlreadyDecided,
    );
    gate.approve(id).exits(1).says("already");
    gate.review(&["deny", &id.to_string()])
        .exits(1)
        .says("already");
    assert_eq!(
        (gate.requester().get(id).state, gate.gh.writes().len()),
        (State::Executed, 1)
    );
}

#[test]
fn an_approval_covers_one_request() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let pull = agent
        .create(ADD, bob_with(json!({"permission": "pull"})))
        .unwrap()
        .id;
    let approved_plan = gate
        .reviewer()
        .execute(pull)
        .plan_digest
        .unwrap()
        .to_string();

    let admin = agent
        .create(ADD, bob_with(json!({"permission": "admin"})))
        .unwrap()
        .id;
    gate.review(&["approve", &admin.to_string(), "--plan", &approved_plan])
        .exits(1);

    assert_eq!(
        (agent.get(admin).state, gate.gh.writes().len()),
        (State::Pending, 1)
    );
}

#[test]
fn approving_what_the_agent_withdrew_runs_nothing_and_says_so() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let mut reviewer = gate.reviewer();
    let id = agent.ask_to_add("bob");
    let binding = reviewer.read(id);
    assert_eq!(agent.cancel(id).state, State::Cancelled);

    let message = rejected(
        reviewer.call(Command::approve(id, binding)),
        RejectionCode::AlreadyDecided,
    );

    assert!(
        message.contains("withdr") || message.contains("cancelled"),
        "{message}"
    );
    assert_eq!(gate.gh.writes().len(), 0);
}

#[test]
fn an_unknown_id_is_a_refusal_and_a_missing_plan_is_bad_usage() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob").to_string();

    gate.review(&["show", "req_0000000000000000"])
        .exits(1)
        .says("req_0000000000000000");
    gate.review(&["approve", &id]).exits(2).says("--plan");
}
