//! Tests that each step of a batch, and each marked request, needs its own votes.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase::{self, Attention, Deciding, Final, Queued};
use airlock_proto::reviewer::Review;
use serde_json::json;

use super::{EVERYONE, TWO, Team, WITHOUT_DANA, assert_not_permitted, tally};

const TWO_FOR_ANN: &str = "args.user = 'ann'\napprovals = 2";

fn ask_for_batch(team: &Team) -> [RequestId; 2] {
    let batch = team
        .gate
        .requester()
        .ask_to_add_all(&["ann", "bob"], json!({}));
    [batch.requests[0].id, batch.requests[1].id]
}

/// Approves these in one decision, and gives their phases once none can go on.
#[track_caller]
fn vote(team: &Team, name: &str, ids: &[RequestId]) -> Vec<Phase> {
    let mut reviewer = team.log_in(name);
    reviewer.approve_together(ids).unwrap();
    let phase = |review: Review| review.request.phase;
    reviewer
        .await_together(ids)
        .into_iter()
        .map(phase)
        .collect()
}

#[test]
fn a_step_that_has_its_votes_waits_for_one_before_it_that_has_not() {
    let team = Team::start(&[EVERYONE], &[TWO_FOR_ANN]);
    let steps = ask_for_batch(&team);

    assert_eq!(vote(&team, "dana", &steps), [Deciding, Queued]);
    assert_eq!(team.runs(), 0);
    vote(&team, "erin", &steps[..1]);

    team.log_in("erin").await_together(&steps);
    assert_eq!(team.runs(), 2);
    let receipts = team.entries("approved_for_execution");
    assert_eq!(receipts[0].details["approvers"], json!(["dana", "erin"]));
    assert_eq!(receipts[1].reviewer.as_deref(), Some("dana"));
}

#[test]
fn marked_requests_run_only_with_their_own_votes() {
    let team = Team::start(&[EVERYONE], &[TWO_FOR_ANN]);
    let marked = ["ann", "bob"].map(|user| team.ask_to_add(user));

    assert_eq!(vote(&team, "dana", &marked), [Deciding, Final]);

    let mut dana = team.log_in("dana");
    let third = team.ask_to_add("cy");
    assert_not_permitted(
        dana.approve_together(&[third, marked[0]]),
        "already approved",
    );
    assert_eq!(team.runs(), 1);
}

#[test]
fn the_rest_of_an_interrupted_batch_needs_all_its_votes_again() {
    for last_vote_reaches in [1, 2] {
        let team = Team::start(&[EVERYONE], &[TWO]);
        let steps = ask_for_batch(&team);
        team.gate.gh.fail(403);

        assert_eq!(vote(&team, "dana", &steps), [Deciding, Deciding]);
        assert_eq!(
            vote(&team, "erin", &steps[..last_vote_reaches])[0],
            Attention
        );

        let mut owner = team.log_in("owner");
        assert_eq!(steps.map(|id| tally(&mut owner, id).have), [0, 0]);
    }
}

#[test]
fn a_queued_step_goes_back_when_a_voter_loses_the_role_or_a_rule_asks_for_more() {
    let three = "action = 'github.add_collaborator'\napprovals = 3";
    for (role, rule) in [(WITHOUT_DANA, TWO), (EVERYONE, three)] {
        let mut team = Team::start(&[EVERYONE], &[TWO]);
        let steps = ask_for_batch(&team);
        let hold = team.gate.gh.hold();
        let mut erin = team.log_in("erin");
        vote(&team, "dana", &steps);
        erin.approve_together(&steps).unwrap();
        hold.wait_until_started();

        team.configure(&[role], &[rule]);
        team.configure(&[EVERYONE], &[TWO]);
        hold.release();

        assert_eq!(erin.await_together(&steps)[1].request.phase, Deciding);
        assert_eq!((tally(&mut erin, steps[1]).have, team.runs()), (0, 1));
        assert_eq!(team.causes("approval_lapsed"), json!(["approvals_lacking"]));
    }
}
