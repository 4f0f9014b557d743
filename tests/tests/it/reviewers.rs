//! Reviewers and their passphrases.

use airlock_proto::request::State;
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{Gate, PASSPHRASE, REVIEWER, Reviewer, Terminal};

use crate::checks::{files_holding, rejected};

const OTHER_PASSPHRASE: &str = "a second long phrase";

fn log_in(gate: &Gate, name: &str, passphrase: &str) -> Result<(), RejectionCode> {
    Reviewer::log_in(&gate.reviewer_socket(), name, passphrase)
        .map(drop)
        .map_err(|rejection| rejection.code)
}

/// Runs a command on a terminal, and types the new passphrase at both of its prompts.
fn with_new_passphrase(gate: &Gate, arguments: &[&str]) {
    let mut terminal = Terminal::spawn(gate.review_command(arguments), 80, 24);
    terminal.type_secret(OTHER_PASSPHRASE);
    terminal.type_secret(OTHER_PASSPHRASE);
    assert_eq!(terminal.finish(), Some(0), "{}", terminal.text());
}

#[test]
fn a_wrong_passphrase_decides_nothing() {
    let gate = Gate::start();
    let id = gate.requester().ask_to_add("bob");
    let plan = gate.show(id)["plan_digest"].as_str().unwrap().to_owned();
    let wrong = gate.file("wrong", OTHER_PASSPHRASE);

    gate.trusted(&[
        "approve",
        &id.to_string(),
        "--plan",
        &plan,
        "--passphrase-file",
        &wrong,
    ])
    .exits(1)
    .says("passphrase");

    assert_eq!(
        log_in(&gate, "nobody", PASSPHRASE),
        Err(RejectionCode::LoginFailed)
    );
    assert_eq!(
        (gate.requester().get(id).state, gate.gh.writes().len()),
        (State::Pending, 0)
    );
}

#[test]
fn a_passphrase_file_may_have_a_bom_and_any_line_ending() {
    let gate = Gate::start();
    for content in [
        PASSPHRASE.to_owned(),
        format!("{PASSPHRASE}\r\n"),
        format!("\u{feff}{PASSPHRASE}\n"),
    ] {
        gate.trusted(&["list", "--passphrase-file", &gate.file("saved", content)])
            .success();
    }
}

#[test]
fn five_wrong_passphrases_throttle_even_the_right_one() {
    let gate = Gate::start();
    let mut logged_in = gate.reviewer();
    for _ in 0..5 {
        assert_eq!(
            log_in(&gate, REVIEWER, OTHER_PASSPHRASE),
            Err(RejectionCode::LoginFailed)
        );
    }

    assert_eq!(
        log_in(&gate, REVIEWER, PASSPHRASE),
        Err(RejectionCode::Throttled)
    );

    let id = gate.requester().ask_to_add("bob");
    assert_eq!(
        logged_in.execute(id).request.state,
        State::Executed,
        "guessing must not lock out an open console"
    );
}

#[test]
fn an_added_reviewer_decides_in_their_own_name_until_removed() {
    let gate = Gate::start();
    with_new_passphrase(&gate, &["reviewer", "add", "second"]);
    let mut second = Reviewer::log_in(&gate.reviewer_socket(), "second", OTHER_PASSPHRASE).unwrap();
    let [before, after] = ["bob", "carol"].map(|user| gate.requester().ask_to_add(user));
    gate.review(&["list"]).exits(1).says("--reviewer");

    assert_eq!(
        second.execute(before).transitions[1].reviewer.as_deref(),
        Some("second")
    );
    let binding = second.read(after);
    gate.review(&["reviewer", "remove", "second", "--reviewer", REVIEWER])
        .success();

    assert!(!matches!(
        second.try_call(Command::Approve { id: after, binding }),
        Some(Ok(_))
    ));
    assert_eq!(
        log_in(&gate, "second", OTHER_PASSPHRASE),
        Err(RejectionCode::LoginFailed)
    );
    assert_eq!(
        (gate.requester().get(after).state, gate.gh.writes().len()),
        (State::Pending, 1)
    );
    let kinds: Vec<_> = gate
        .ledger()
        .into_iter()
        .map(|entry| entry.kind)
        .filter(|k| k.contains("reviewer"))
        .collect();
    assert_eq!(
        kinds,
        ["reviewer_added", "reviewer_added", "reviewer_removed"]
    );
}

#[test]
fn the_last_reviewer_stays_and_a_name_is_not_taken_over() {
    let gate = Gate::start();
    let add = Command::AddReviewer {
        name: REVIEWER.to_owned(),
        passphrase: OTHER_PASSPHRASE.to_owned().into(),
    };

    gate.review(&["reviewer", "remove", REVIEWER]).exits(1);
    rejected(gate.reviewer().call(add), RejectionCode::Invalid);

    assert_eq!(log_in(&gate, REVIEWER, PASSPHRASE), Ok(()));
}

#[test]
fn a_second_init_adds_no_reviewer() {
    let mut gate = Gate::empty();
    gate.init();

    gate.trusted(&[
        "init",
        "--reviewer",
        "second",
        "--passphrase-file",
        &gate.file("other", OTHER_PASSPHRASE),
    ])
    .exits(1);

    gate.serve();
    assert_eq!(
        log_in(&gate, "second", OTHER_PASSPHRASE),
        Err(RejectionCode::LoginFailed)
    );
}

#[test]
fn a_changed_passphrase_replaces_the_old_and_neither_is_kept_in_the_clear() {
    let mut gate = Gate::start();
    let too_short = Command::ChangePassphrase {
        passphrase: "seven77".to_owned().into(),
    };
    assert!(rejected(gate.reviewer().call(too_short), RejectionCode::Invalid).contains('8'));

    with_new_passphrase(&gate, &["reviewer", "passwd"]);
    gate.restart();

    assert_eq!(
        log_in(&gate, REVIEWER, PASSPHRASE),
        Err(RejectionCode::LoginFailed)
    );
    assert_eq!(log_in(&gate, REVIEWER, OTHER_PASSPHRASE), Ok(()));
    for passphrase in [PASSPHRASE, OTHER_PASSPHRASE] {
        assert!(
            files_holding(&gate.home(), passphrase).is_empty() && !gate.log().contains(passphrase)
        );
    }
}
