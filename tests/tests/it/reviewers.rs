//! Tests reviewers' accounts and passphrases.

use airlock_proto::ledger::Entry;
use airlock_proto::request::State;
use airlock_proto::reviewer::{Command, RejectionCode};
use airlock_tests::{Authenticator, Gate, PASSPHRASE, REVIEWER, Reviewer, Terminal};

use crate::bypasses::{for_adding, grant};
use crate::checks::{files_holding, plan_digest, rejected};

pub const OTHER_PASSPHRASE: &str = "a second long phrase";

pub fn log_in(gate: &Gate, name: &str, passphrase: &str) -> Result<(), RejectionCode> {
    Reviewer::log_in(&gate.reviewer_socket(), name, passphrase)
        .map(drop)
        .map_err(|rejection| rejection.code)
}

/// The owner adds a reviewer whose passphrase is [`OTHER_PASSPHRASE`].
pub fn add_reviewer(gate: &Gate, name: &str) {
    gate.reviewer().call(add_command(name)).unwrap();
}

fn add_command(name: &str) -> Command {
    Command::AddReviewer {
        name: name.to_owned(),
        passphrase: OTHER_PASSPHRASE.to_owned().into(),
    }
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
    let plan = plan_digest(&gate, id);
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
fn a_login_by_another_reviewer_does_not_clear_the_throttle() {
    let gate = Gate::start();
    add_reviewer(&gate, "second");
    let guess = || log_in(&gate, REVIEWER, "a wrong guess");
    for _ in 0..4 {
        assert_eq!(guess(), Err(RejectionCode::LoginFailed));
    }

    assert_eq!(log_in(&gate, "second", OTHER_PASSPHRASE), Ok(()));

    assert_eq!(guess(), Err(RejectionCode::LoginFailed));
    assert_eq!(guess(), Err(RejectionCode::Throttled));
}

#[test]
fn wrong_passphrases_for_one_reviewer_do_not_lock_out_another() {
    let gate = Gate::start();
    add_reviewer(&gate, "second");

    // Every spelling of a name counts against the same account.
    for name in ["owner", "Owner", "OWNER", " owner", "owner "] {
        assert_eq!(
            log_in(&gate, name, "a wrong guess"),
            Err(RejectionCode::LoginFailed)
        );
    }

    assert_eq!(log_in(&gate, "second", OTHER_PASSPHRASE), Ok(()));
    assert_eq!(
        log_in(&gate, REVIEWER, PASSPHRASE),
        Err(RejectionCode::Throttled)
    );
}

#[test]
fn a_reviewer_who_is_removed_while_a_hash_is_computed_adds_nobody() {
    let gate = Gate::start();
    add_reviewer(&gate, "second");
    let mut owner = gate.reviewer();
    let mut second = Reviewer::log_in(&gate.reviewer_socket(), "second", OTHER_PASSPHRASE).unwrap();

    // Hashes are computed one at a time, so most of these still wait when the removal arrives.
    // The checks below hold however many of them finish before it.
    let additions: Vec<u64> = (0..20)
        .map(|n| second.send(add_command(&format!("friend{n}"))))
        .collect();
    // The daemon reads a connection in order, so this answer shows that it has begun them all.
    second.call(Command::Overview).unwrap();
    let name = "second".to_owned();
    owner.call(Command::RemoveReviewer { name }).unwrap();

    let accepted = additions
        .into_iter()
        .filter(|&id| matches!(second.try_answer(id), Some(Ok(_))))
        .count();
    let ledger = gate.ledger();
    let removal = ledger
        .iter()
        .position(|entry| entry.kind == "reviewer_removed");
    let (before, after) = ledger.split_at(removal.unwrap());
    let added_by_second = |entry: &&Entry| {
        entry.kind == "reviewer_added" && entry.reviewer.as_deref() == Some("second")
    };
    assert_eq!(after.iter().filter(added_by_second).count(), 0);
    assert!(accepted <= before.iter().filter(added_by_second).count());
}

#[test]
fn two_reviewers_enrol_a_second_factor_at_once() {
    let gate = Gate::start();
    add_reviewer(&gate, "second");
    let mut owner = gate.reviewer();
    let mut second = Reviewer::log_in(&gate.reviewer_socket(), "second", OTHER_PASSPHRASE).unwrap();
    let owner_app = Authenticator::begin_enrolment(&mut owner);
    let second_app = Authenticator::begin_enrolment(&mut second);

    owner_app.finish_enrolment(&mut owner);
    second_app.finish_enrolment(&mut second);

    // A bypass needs a fresh code, and the code that ended each enrolment still counts as one.
    grant(&mut owner, for_adding(&[]), None).unwrap();
    grant(&mut second, for_adding(&[]), None).unwrap();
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
        second.try_call(Command::approve(after, binding)),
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
