//! Votes and roles at the gate: what is stored, what is refused, and what becomes void.

use airlock_proto::cause::Cause;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::RejectionCode::NotPermitted;
use airlock_proto::reviewer::{Phase, RestrictionKind};
use serde_json::json;

use super::team::{
    EVERYONE, Team, approvals_of, assert_rejected, assert_runs, assert_waits, dana, erin, owner,
    rule,
};
use crate::tests::fixture::refusal;

const WITHOUT_DANA: &str = "[roles.team]\nmembers = ['owner', 'erin']\n";

fn voters(team: &mut Team, id: RequestId) -> Vec<String> {
    team.listed(owner(), id).approvals.unwrap().approved_by
}

#[test]
fn the_last_vote_gives_the_permit_and_the_receipt_names_them_all() {
    let mut team = Team::with(&approvals_of(3));
    let id = team.ask("bob");

    assert_waits(team.approve(dana(), &[id]));
    assert_waits(team.approve(erin(), &[id]));
    assert_eq!(voters(&mut team, id), ["dana", "erin"]);
    assert_runs(team.approve(owner(), &[id]));

    assert_eq!(team.logged("vote", "have"), [1, 2, 3]);
    assert_eq!(team.logged("vote", "need"), [3, 3, 3]);
    let votes: Vec<_> = team.entries("vote").iter().map(|vote| vote.seq).collect();
    assert_eq!(
        team.logged("approved_for_execution", "votes"),
        [json!(votes)]
    );
    assert_eq!(team.entries("decision"), []);
    assert_eq!(team.listed(owner(), id).approvals, None);
}

#[test]
fn a_reviewer_has_one_vote() {
    let mut team = Team::with(&approvals_of(2));
    let id = team.ask("bob");
    assert_waits(team.approve(dana(), &[id]));

    assert_rejected(
        team.approve(dana(), &[id]),
        NotPermitted,
        "already approved",
    );

    let restriction = team.listed(dana(), id).restriction.unwrap();
    assert_eq!(restriction.kind, RestrictionKind::AlreadyApproved);
    assert_eq!(team.listed(erin(), id).restriction, None);
}

#[test]
fn a_retry_needs_all_its_votes_again() {
    let mut team = Team::with(&approvals_of(2));
    let id = team.ask("bob");
    assert_waits(team.approve(dana(), &[id]));
    assert_runs(team.approve(erin(), &[id]));
    team.gate().finish(id, refusal(Cause::ChecksPending));

    assert_waits(team.retry(erin(), id, false));
    assert_runs(team.retry(dana(), id, false));

    assert_eq!(team.logged("vote", "attempt"), [1, 1, 2, 2]);
}

#[test]
fn a_reviewer_outside_the_roles_neither_approves_nor_denies() {
    let mut team = Team::with(WITHOUT_DANA);
    let id = team.ask("bob");
    let why = format!("No role of yours covers {id}");

    assert_rejected(team.approve(dana(), &[id]), NotPermitted, &why);
    assert_rejected(team.deny(dana(), id, ""), NotPermitted, &why);
    team.deny(erin(), id, "").unwrap();
}

#[test]
fn only_a_member_gives_the_approval_that_a_rule_asks_of_a_role() {
    let leads = "[roles.leads]\nmembers = ['erin']\n";
    let mut team = Team::with(&format!(
        "{EVERYONE}{leads}{}",
        rule("review", "role = 'leads'")
    ));
    let id = team.ask("bob");

    assert_rejected(
        team.approve(dana(), &[id]),
        NotPermitted,
        "a member of leads",
    );
    assert_runs(team.approve(erin(), &[id]));
}

#[test]
fn a_vote_is_void_for_good_once_its_reviewer_has_lost_the_role() {
    let mut team = Team::with(&approvals_of(3));
    let id = team.ask("bob");
    assert_waits(team.approve(dana(), &[id]));
    assert_waits(team.approve(erin(), &[id]));

    team.reload(WITHOUT_DANA);
    team.reload(&approvals_of(3));

    assert_eq!(voters(&mut team, id), ["erin"]);
    assert_eq!(team.logged("vote_voided", "cause"), ["role_lost"]);
}

#[test]
fn a_vote_is_void_once_the_plan_or_the_account_has_changed() {
    let mut team = Team::with(&approvals_of(2));
    let id = team.ask("bob");
    assert_waits(team.approve(dana(), &[id]));
    team.daemon.core.remove_reviewer(owner(), "dana").unwrap();
    assert_waits(team.approve(erin(), &[id]));

    team.reload(&(approvals_of(2) + "[github]\ntimeout_seconds = 77"));

    assert!(voters(&mut team, id).is_empty());
    let causes = team.logged("vote_voided", "cause");
    assert_eq!(causes, ["reviewer_changed", "plan_changed"]);
}

#[test]
fn the_rules_of_then_and_of_now_both_hold() {
    let mut team = Team::with("");
    let earlier = team.ask("bob");
    assert_eq!(team.listed(owner(), earlier).approvals, None);
    team.reload(&approvals_of(2));
    let later = team.ask("carol");
    assert_eq!(team.listed(owner(), earlier).approvals.unwrap().need, 2);

    team.reload("");

    assert_eq!(team.listed(owner(), earlier).approvals, None);
    assert_eq!(team.listed(owner(), later).approvals.unwrap().need, 2);
    assert_waits(team.approve(owner(), &[later]));
}

#[test]
fn a_vote_that_is_enough_once_a_rule_is_gone_runs_nothing_until_it_is_given_again() {
    let mut team = Team::with("");
    let id = team.ask("bob");
    team.reload(&approvals_of(2));
    assert_waits(team.approve(dana(), &[id]));

    team.reload("");

    assert_eq!(team.phase(id), Phase::Deciding);
    assert_eq!(voters(&mut team, id), ["dana"]);
    assert_runs(team.approve(dana(), &[id]));
    assert_eq!(team.logged("vote", "have"), [1, 1]);
}

#[test]
fn reviewers_are_told_of_a_member_without_an_account() {
    let mut team = Team::with(EVERYONE);
    assert_eq!(team.gate().role_notices(&[]), []);

    team.reload("[roles.team]\nmembers = ['owner', 'frank']");

    let notices = team.gate().role_notices(&[]);
    assert_eq!(notices.len(), 1);
    assert!(notices[0].advice.contains("frank"), "{notices:?}");
}

#[test]
fn a_reload_reads_the_waiting_requests_only_where_there_can_be_votes() {
    let mut team = Team::with("");
    team.ask("bob");
    // A request leaves the queue as soon as its damaged row is read.
    team.scratch.edit_database("UPDATE requests SET seal = ''");

    team.reload("");
    assert_eq!(team.gate().queue(owner()).len(), 1);

    team.reload(EVERYONE);
    assert_eq!(team.gate().queue(owner()).len(), 0);
}

#[test]
fn a_void_vote_that_could_not_be_stored_goes_into_the_ledger_before_the_next_decision() {
    let mut team = Team::with("");
    let both = [team.ask("bob"), team.ask("carol")];
    team.reload(&approvals_of(2));
    assert_waits(team.approve(dana(), &both[..1]));
    team.fail_to_store("vote_voided");
    team.reload(WITHOUT_DANA);
    team.scratch.edit_database("DROP INDEX fails");

    assert_waits(team.approve(owner(), &both));

    let [voided, decision] = ["vote_voided", "decision"].map(|kind| team.entries(kind)[0].seq);
    assert!(voided < decision);
}
