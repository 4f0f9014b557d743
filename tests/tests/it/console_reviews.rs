//! Tests subjects, diffs, batches and marked requests in the console, on a pty.

use airlock_proto::request::{RequestId, State};
use airlock_tests::github::{Checks, Fault};
use airlock_tests::{Gate, Terminal};
use serde_json::json;

use crate::checks::first_attempt_entry;
use crate::console::{ARMED, tall_console};
use crate::github::ask;
use crate::github_actions::{SHA, with_sample_data};
use crate::push::Project;

/// Waits for the screen to answer, since a key that comes together with the next counts as pasted.
#[track_caller]
fn press(console: &Terminal, key: &str, answer: &str) -> String {
    console.send(key);
    console.wait_for(answer)
}

/// Reads from the hints how many lines of the plans are still below the screen.
fn lines_below(screen: &str) -> Option<usize> {
    let (_, count) = screen.split_once("Space ↓ ")?;
    count.split(' ').next()?.parse().ok()
}

fn states(gate: &Gate, ids: &[RequestId]) -> Vec<State> {
    let mut agent = gate.requester();
    ids.iter().map(|id| agent.get(*id).state).collect()
}

fn ask_for_batch(gate: &Gate, users: &[&str], independent: bool) -> Vec<RequestId> {
    let options = json!({"independent": independent});
    let batch = gate.requester().ask_to_add_all(users, options);
    batch.requests.iter().map(|step| step.id).collect()
}

#[test]
#[ignore = "needs gh"]
fn a_merge_fits_one_screen_with_its_subject_its_warning_and_its_command() {
    let (github, gate) = with_sample_data();
    github.repo("acme/app", |repo| {
        repo.issues[1].title = "Fix\nit\u{202e}".into();
        let runs = vec![("lint".into(), Some("failure"))];
        repo.checks.insert(
            SHA.into(),
            Checks {
                runs,
                ..Checks::default()
            },
        );
    });
    let id = ask(
        &gate,
        "merge_pull_request",
        json!({"number": 2, "sha": SHA}),
    );
    ask(&gate, "comment", json!({"number": 1, "body": "Done"}));
    let console = gate.console();

    let in_order = [
        r#""Fix\nit\u{202e}""#,
        r#""fix" into "main""#,
        r#"1 failed ("lint")"#,
        "Agent says",
        "Command ",
        "for at most",
        ARMED,
    ];
    console.wait_until("the whole review, in order", |screen| {
        let text = screen.contents();
        let places = in_order.map(|part| text.find(part));
        !places.contains(&None) && places.is_sorted() && !text.contains("Space ↓")
    });
    press(&console, "a", "Executed: ");
    assert!(
        first_attempt_entry(&gate, id)
            .to_string()
            .contains("subject_digest")
    );
}

#[test]
#[ignore = "needs gh"]
fn a_subject_that_github_never_sends_blocks_no_decision() {
    let (github, gate) = with_sample_data();
    let id = ask(&gate, "comment", json!({"number": 1, "body": "Done"}));
    github.fail_once("GET /repos/acme/app/issues/1", Fault::HangAfterWrite);
    let console = gate.console();
    github.wait_until_hanging();

    assert!(console.wait_for(ARMED).contains("Asking GitHub"));
    console.send("a");

    assert_eq!(gate.requester().wait_until_final(id).state, State::Executed);
}

#[test]
#[ignore = "needs gh, git and bubblewrap"]
fn a_push_is_read_file_by_file_and_approved_from_its_diff() {
    let project = Project::start(|_| {});
    project.git(&["mv", "README", "README.md"]);
    let lines: String = (1..=200).map(|n| format!("line {n}\n")).collect();
    project.commit("long.txt", lines);
    let id = project.ask("fix", &project.commit("short.txt", "the end\n"));
    let console = Terminal::spawn(project.gate.review_command(&["console"]), 80, 30);
    console.wait_for(ARMED);

    press(&console, "f", "▌▾ README.md  +0 -0 · renamed from README");
    press(&console, "j", "▌▾ long.txt  +200 -0 · new");
    assert!(press(&console, " ", " 35 +line 35").contains("▌▾ long.txt  +200 -0"));
    press(&console, "z", "+the end");
    console.wait_for(ARMED);
    console.send("a");

    assert_eq!(
        project.gate.requester().wait_until_final(id).state,
        State::Executed
    );
}

#[test]
fn twenty_steps_take_one_key_once_their_end_was_shown() {
    let gate = Gate::start();
    let users: Vec<String> = (1..=20).map(|n| format!("user{n}")).collect();
    let users: Vec<&str> = users.iter().map(String::as_str).collect();
    let ids = ask_for_batch(&gate, &users, true);
    let console = gate.console();
    console.wait_for("A batch of 20 steps");
    press(&console, "a", "the end of the plan has not been on screen");

    while let Some(before) = lines_below(&console.text()) {
        console.send("\x1b[F");
        console.wait_until("more steps", |screen| {
            lines_below(&screen.contents()) != Some(before)
        });
    }
    console.wait_for("a Approve all 20");
    press(&console, "a", "Executed all 20");

    assert_eq!(states(&gate, &ids), [State::Executed; 20]);
    assert_eq!(gate.gh.writes().len(), 20);
    console.wait_for("Nothing is waiting for you");
}

#[test]
fn a_batch_is_stopped_short_and_the_rest_denied() {
    let gate = Gate::start();
    let ids = ask_for_batch(&gate, &["bob", "eve", "zed"], false);
    let console = tall_console(&gate);
    console.wait_for("a Approve all 3");
    press(&console, "n", "▌[x] 2.");
    press(&console, "s", "a Approve 1 of 3");
    press(&console, "a", "d Deny the 2 left out");

    press(&console, "d", "Deny 2 with one note");
    press(&console, "only bob\r", "Denied 2");

    assert_eq!(
        states(&gate, &ids),
        [State::Executed, State::Denied, State::Denied]
    );
    assert_eq!(gate.requester().get(ids[2]).note.unwrap(), "only bob");
}

#[test]
fn a_step_of_an_independent_batch_is_left_out_and_stays_pending() {
    let gate = Gate::start();
    let ids = ask_for_batch(&gate, &["bob", "eve", "zed"], true);
    let console = tall_console(&gate);
    console.wait_for("a Approve all 3");
    press(&console, "s", "a Approve 2 of 3");

    press(&console, "a", "Executed all 2");

    assert_eq!(
        states(&gate, &ids),
        [State::Pending, State::Executed, State::Executed]
    );
}

#[test]
fn a_failed_step_is_retried_and_the_rest_then_approved_anew() {
    let gate = Gate::start();
    gate.gh.fail(403);
    let ids = ask_for_batch(&gate, &["bob", "eve"], false);
    let console = tall_console(&gate);
    console.wait_for("a Approve all 2");
    press(
        &console,
        "a",
        "Of 2: 1 needs attention (not done) · 1 pending",
    );
    gate.gh.succeed();

    console.wait_for("r Retry");
    press(&console, "r", "a Approve 1");
    console.send("a");

    assert_eq!(
        gate.requester().wait_until_final(ids[1]).state,
        State::Executed
    );
    assert_eq!(gate.gh.writes().len(), 3);
}

#[test]
fn marked_requests_are_approved_together_and_others_denied_with_one_note() {
    let gate = Gate::start();
    let mut agent = gate.requester();
    let ids = ["bob", "eve", "zed", "amy"].map(|user| agent.ask_to_add(user));
    let console = gate.console();
    console.wait_for(ARMED);
    press(&console, "m", "Review 1 marked");
    press(&console, "m", "Review 2 marked");
    press(&console, "\r", "a Approve all 2");
    press(&console, "a", "Executed all 2");

    press(&console, "M", "Review 2 marked");
    console.wait_for("Last: Executed all 2");
    press(&console, "d", "Deny 2 with one note");
    press(&console, "not these\r", "Denied 2");

    assert_eq!(
        states(&gate, &ids),
        [
            State::Executed,
            State::Executed,
            State::Denied,
            State::Denied
        ]
    );
    assert_eq!(agent.get(ids[3]).note.unwrap(), "not these");
    let history = press(&console, "\t", "Executed  Give bob");
    assert!(history.contains("by owner"), "{history}");
}

#[test]
fn enter_leads_on_while_a_request_runs_and_its_ending_follows() {
    let gate = Gate::start();
    let hold = gate.gh.hold();
    let mut agent = gate.requester();
    agent.ask_to_add("bob");
    let next = agent.ask_to_add("eve").to_string();
    let console = gate.console();
    console.wait_for(ARMED);
    press(&console, "a", "Approved, running");
    console.wait_for("Enter Next request");
    hold.wait_until_started();

    press(&console, "\r", &next);
    hold.release();

    assert!(console.wait_for("Executed: ").contains(&next));
}
