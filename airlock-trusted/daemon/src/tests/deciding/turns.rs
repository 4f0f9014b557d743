//! A queued request runs in its turn, and only if what let it queue still holds.

use airlock_proto::cause::Cause;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::Phase;
use airlock_proto::reviewer::RejectionCode::Invalid;

use super::team::{Team, approvals_of, assert_rejected, assert_waits, dana, erin, owner, rule};
use crate::model::Outcome;
use crate::tests::fixture::{refusal, session};

const USERS: [&str; 3] = ["bob", "carol", "dave"];

/// The owner has approved all three steps, and the first is running.
fn approved_batch() -> (Team, [RequestId; 3]) {
    let mut team = Team::with("");
    let steps = team.ask_batch(USERS);
    assert_waits(team.approve(owner(), &steps));
    assert_eq!(team.start_next(), Some(steps[0]));
    (team, steps)
}

fn succeed(team: &mut Team, id: RequestId, verdict: Verdict) {
    team.gate().finish(id, Outcome::default());
    team.verify(id, verdict.into());
}

#[test]
fn requests_that_are_approved_together_each_get_a_permit_that_names_the_decision() {
    let mut team = Team::with("");
    let both = [team.ask("bob"), team.ask("carol")];
    assert_waits(team.approve(owner(), &both));

    for id in both {
        assert_eq!(team.start_next(), Some(id));
        succeed(&mut team, id, Verdict::Confirmed);
    }

    let decision = team.entries("decision")[0].seq.unwrap();
    assert_eq!(
        team.logged("approved_for_execution", "decision"),
        [decision; 2]
    );
}

#[test]
fn a_step_runs_after_the_one_before_it() {
    let (mut team, [first, second, _]) = approved_batch();
    assert_eq!(team.start_next(), None);
    assert!(team.gate().is_under_way(first) && team.gate().is_under_way(second));

    succeed(&mut team, first, Verdict::Confirmed);

    assert_eq!(team.start_next(), Some(second));
    assert!(!team.gate().is_under_way(first));
}

#[test]
fn a_step_is_not_approved_out_of_turn() {
    let mut team = Team::with("");
    let [first, second, _] = team.ask_batch(USERS);
    assert_rejected(team.approve(owner(), &[second]), Invalid, "is not approved");

    assert_waits(team.approve(owner(), &[first]));
    assert_eq!(team.start_next(), Some(first));
    team.gate().finish(first, refusal(Cause::ChecksPending));

    assert_rejected(team.approve(owner(), &[second]), Invalid, "did not succeed");
}

#[test]
fn a_step_is_approved_after_one_that_went_through_but_not_after_one_that_was_denied() {
    let mut team = Team::with("");
    let [first, second, third] = team.ask_batch(USERS);
    assert_waits(team.approve(owner(), &[first]));
    assert_eq!(team.start_next(), Some(first));
    succeed(&mut team, first, Verdict::Confirmed);
    assert_waits(team.approve(owner(), &[second]));
    assert_waits(team.approve(owner(), &[third]));

    let [first, second] = team.ask_batch(["eve", "frank"]);
    team.deny(owner(), first, "").unwrap();

    // The second step's cancellation is not stored yet.
    assert_rejected(
        team.approve(owner(), &[second]),
        Invalid,
        "did not go through",
    );
}

#[test]
fn a_reviewer_votes_for_a_step_only_after_their_own_vote_for_those_before_it() {
    let mut team = Team::with(&approvals_of(2));
    let [first, second, _] = team.ask_batch(USERS);
    assert_waits(team.approve(dana(), &[first]));

    assert_rejected(team.approve(erin(), &[second]), Invalid, "is not approved");
    assert_waits(team.approve(dana(), &[second]));
}

#[test]
fn a_failed_attempt_sends_the_later_steps_back_to_the_reviewers() {
    let (mut team, [first, second, third]) = approved_batch();

    team.gate().finish(first, refusal(Cause::ChecksPending));

    for id in [second, third] {
        let step = team.listed(owner(), id);
        assert_eq!((step.phase, step.queued), (Phase::Deciding, None));
        assert_eq!(step.held_by, Some(1));
    }
    assert_eq!(team.logged("approval_lapsed", "cause"), ["earlier_step"; 2]);
}

#[test]
fn a_failed_attempt_voids_the_votes_for_the_later_steps() {
    let mut team = Team::with(&approvals_of(2));
    let [first, second, _] = team.ask_batch(USERS);
    assert_waits(team.approve(dana(), &[first, second]));
    assert_waits(team.approve(erin(), &[first]));
    assert_eq!(team.start_next(), Some(first));
    assert_eq!(team.stored(second).approvals.unwrap().have, 1);

    team.gate().finish(first, refusal(Cause::ChecksPending));

    assert_eq!(team.listed(owner(), second).approvals.unwrap().have, 0);
}

#[test]
fn a_contradicted_step_cancels_the_pending_ones_after_it() {
    let (mut team, [first, second, third]) = approved_batch();
    team.gate().cancel(&session(), third).unwrap();

    succeed(&mut team, first, Verdict::Contradicted);

    assert_eq!(team.start_next(), None);
    assert_eq!(team.stored(second).state, State::Cancelled);
    assert_eq!(team.stored(second).cause, Some(Cause::EarlierStep));
    assert_eq!(team.stored(third).cause, None);
}

#[test]
fn an_approval_lapses_if_the_plan_has_changed_by_its_turn() {
    let (mut team, [first, second, _]) = approved_batch();
    team.reload("[github]\ntimeout_seconds = 77");
    assert_eq!(team.phase(second), Phase::Queued);

    succeed(&mut team, first, Verdict::Confirmed);

    assert_eq!(team.start_next(), None);
    let causes = team.logged("approval_lapsed", "cause");
    assert_eq!(causes, ["plan_changed", "earlier_step"]);
}

#[test]
fn an_approval_lapses_as_soon_as_a_rule_asks_for_more() {
    let (mut team, [_, second, _]) = approved_batch();

    team.reload(&approvals_of(2));

    assert_eq!(team.phase(second), Phase::Deciding);
    assert_eq!(
        team.logged("approval_lapsed", "cause")[0],
        "approvals_lacking"
    );
}

#[test]
fn an_approval_lapses_with_its_reviewers_account() {
    let mut team = Team::with("");
    let steps = team.ask_batch(USERS);
    assert_waits(team.approve(dana(), &steps));

    team.daemon.core.remove_reviewer(owner(), "dana").unwrap();

    assert_eq!(team.start_next(), None);
    assert_eq!(
        team.logged("approval_lapsed", "cause")[0],
        "reviewer_changed"
    );
}

#[test]
fn an_allowed_step_waits_for_those_before_it_and_must_still_be_allowed_in_its_turn() {
    let mut team = Team::with(&rule("allow", "args.user = '{carol,dave}'"));
    let [first, second, third] = team.ask_batch(USERS);
    assert!(!team.gate().is_under_way(second));
    assert_waits(team.approve(owner(), &[first]));
    assert_eq!(team.start_next(), Some(first));
    succeed(&mut team, first, Verdict::Confirmed);
    assert_eq!(team.start_next(), Some(second));

    team.reload("");
    succeed(&mut team, second, Verdict::Confirmed);

    assert_eq!(team.start_next(), None);
    assert_eq!(team.phase(third), Phase::Deciding);
    assert_eq!(
        team.logged("approval_lapsed", "cause"),
        ["no_longer_allowed"]
    );
}

#[test]
fn an_expired_request_does_not_run_even_if_its_expiry_can_not_be_stored() {
    let mut team = Team::with("");
    let both = [team.ask("bob"), team.ask("carol")];
    assert_waits(team.approve(owner(), &both));
    team.fail_to_store("expired");

    team.daemon.move_wall_clock(365 * 24 * 3600);

    assert_eq!(team.start_next(), None);
    assert_eq!(team.logged("approval_lapsed", "cause"), ["store_failed"; 2]);
}

#[test]
fn a_request_is_no_longer_shown_as_queued_even_if_its_lapse_can_not_be_stored() {
    let (mut team, [_, second, _]) = approved_batch();
    team.fail_to_store("approval_lapsed");

    team.reload(&approvals_of(2));

    let step = team.listed(owner(), second);
    assert_eq!((step.phase, step.queued), (Phase::Deciding, None));
    assert_eq!(team.entries("approval_lapsed"), []);
}
