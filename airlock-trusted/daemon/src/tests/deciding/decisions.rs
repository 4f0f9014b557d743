//! What one reviewer's approval, retry, denial or closing does.

use airlock_proto::cause::{Cause, Remark};
use airlock_proto::limits::NOTE_BYTES;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::RejectionCode::{AlreadyDecided, BindingRefused, Invalid, NeedsCheck};
use airlock_proto::reviewer::{AttemptCode, Phase};
use serde_json::Value;

use super::team::{Team, assert_rejected, assert_runs, owner, rule};
use crate::model::{Finding, Outcome};
use crate::tests::fixture::refusal;

const DAY: i64 = 24 * 3600;

#[test]
fn one_plain_approval_gives_a_permit_and_writes_no_vote() {
    let mut team = Team::with("");
    let id = team.ask("bob");

    assert_runs(team.approve(owner(), &[id]));

    assert_eq!(team.stored(id).phase, Phase::Running);
    assert_eq!(team.entries("vote"), []);
    assert_eq!(team.entries("decision"), []);
}

#[test]
fn a_decision_names_at_least_one_request_and_each_once() {
    let mut team = Team::with("");
    let id = team.ask("bob");

    assert_rejected(team.approve(owner(), &[]), Invalid, "not 0");
    assert_rejected(team.approve(owner(), &[id, id]), Invalid, "named twice");
}

#[test]
fn a_rejection_names_its_request_once_and_only_among_several() {
    let mut team = Team::with("");
    let first = team.ask("bob");
    let second = team.ask("carol");
    let alone = [team.open(owner(), second)];
    let together = [team.read(owner(), first), team.open(owner(), second)];

    let of_one = team.gate().approve(owner(), &alone, None).err().unwrap();
    let of_two = team.gate().approve(owner(), &together, None);

    assert!(!of_one.message.contains(&second.to_string()));
    assert_rejected(of_two, BindingRefused, &format!("{second}: "));
    assert_eq!(team.phase(first), Phase::Deciding);
}

#[test]
fn a_request_that_a_rule_now_denies_ends_when_it_is_approved_or_retried() {
    let mut team = Team::with("");
    let pending = team.ask("bob");
    let failed = team.attempted("carol", refusal(Cause::ChecksPending));
    let read = team.read(owner(), pending);
    let binding = team.read(owner(), failed).binding;
    team.reload(&rule("deny", ""));

    let approved = team.gate().approve(owner(), &[read], None);
    let retried = team
        .gate()
        .retry(owner(), failed, binding, None, false, None);

    assert_rejected(approved, AlreadyDecided, "now denies this");
    assert_rejected(retried, AlreadyDecided, "now denies this");
    assert_eq!(team.stored(pending).state, State::Denied);
    assert_eq!(team.stored(failed).state, State::Closed);
}

#[test]
fn a_request_past_its_deadline_does_not_run_even_if_its_expiry_is_not_stored() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    let read = team.read(owner(), id);
    team.daemon.move_wall_clock_unnoticed(DAY);

    let decided = team.gate().approve(owner(), &[read], None);

    assert_rejected(decided, AlreadyDecided, "deadline");
}

#[test]
fn a_request_that_was_never_attempted_can_not_be_retried() {
    let mut team = Team::with("");
    let id = team.ask("bob");

    assert_rejected(team.retry(owner(), id, true), Invalid, "not been attempted");
}

#[test]
fn a_retry_after_an_attempt_in_doubt_needs_the_reviewers_word() {
    let mut team = Team::with("");
    let id = team.attempted("bob", Outcome::failed(AttemptCode::Timeout));
    assert_rejected(team.retry(owner(), id, false), NeedsCheck, "can't tell");

    let not_seen_yet = Finding {
        remark: Some(Remark::NotSeenYet),
        ..Verdict::Unknown.into()
    };
    team.verify(id, not_seen_yet);
    assert_rejected(
        team.retry(owner(), id, false),
        NeedsCheck,
        "Wait for the verifier",
    );

    assert_runs(team.retry(owner(), id, true));
    let checked = team.logged("approved_for_execution", "checked");
    assert_eq!(checked, [Value::Null, true.into()]);
}

#[test]
fn a_retry_needs_no_word_after_a_refusal_or_a_fresh_contradiction() {
    let mut team = Team::with("");
    let refused = team.attempted("bob", refusal(Cause::ChecksPending));
    let id = team.attempted("carol", Outcome::failed(AttemptCode::Timeout));
    team.daemon.pass(120);
    let binding = team.read(owner(), id).binding;
    let gate = team.gate();
    let job = gate.verify_job_before_retry(owner(), id).unwrap().unwrap();
    let contradicted = gate.store_verdict(job.subject, Verdict::Contradicted.into());

    assert_runs(gate.retry(owner(), id, binding, contradicted.unwrap(), false, None));
    assert_runs(team.retry(owner(), refused, false));
}

#[test]
fn a_note_is_trimmed_and_bounded() {
    let mut team = Team::with("");
    let longest = "n".repeat(NOTE_BYTES);
    let [first, second, third] = ["bob", "carol", "dave"].map(|user| team.ask(user));

    let too_long = team.deny(owner(), first, &format!("{longest}n"));
    team.deny(owner(), first, &format!(" {longest}\n")).unwrap();
    team.deny(owner(), second, " ").unwrap();
    team.deny(owner(), third, "No.").unwrap();

    assert_rejected(too_long, Invalid, "over the limit");
    let notes = team.logged("denied", "note");
    assert_eq!(notes, [longest.into(), Value::Null, "No.".into()]);
}

#[test]
fn a_denial_answers_an_identical_request_until_it_is_lifted() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    team.deny(owner(), id, "").unwrap();
    assert_eq!(team.ask("bob"), id);

    team.gate().lift_denial(owner(), id).unwrap();

    assert_ne!(team.ask("bob"), id);
    assert_rejected(team.gate().lift_denial(owner(), id), Invalid, "no denial");
}

#[test]
fn a_request_that_was_done_by_hand_loses_the_note_that_says_it_was_refused() {
    let offer = "GitHub refused this (422)";
    let mut team = Team::with("");
    for (user, note, is_done_by_hand) in [
        ("bob", offer.to_owned(), false),
        ("carol", offer.to_owned(), true),
        ("dave", format!("{offer}; I added him."), true),
        ("eve", format!("{offer} at first."), true),
    ] {
        let id = team.attempted(user, refusal(Cause::ChecksPending));
        let binding = team.open(owner(), id).binding;
        team.gate()
            .close(owner(), id, binding, Some(note), is_done_by_hand)
            .unwrap();
    }

    assert_eq!(team.logged("closed", "note"), [offer]);
    assert_eq!(
        team.logged("manually_executed", "note"),
        [
            Value::Null,
            "I added him.".into(),
            format!("{offer} at first.").into()
        ]
    );
}
