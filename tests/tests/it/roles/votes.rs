//! Tests how approvals are counted.

use std::sync::Barrier;
use std::thread;

use airlock_proto::request::{Approvals, State};
use airlock_proto::reviewer::{Command, Phase, RejectionCode};
use airlock_tests::ADD;
use serde_json::json;

use super::{EVERYONE, TWO, Team, assert_not_permitted, tally};

#[test]
fn the_second_reviewers_approval_runs_it_and_the_receipt_names_both_votes() {
    let mut team = Team::start(&[EVERYONE], &[TWO]);
    let id = team.ask_to_add("bob");

    team.log_in("dana").approve(id);
    team.gate.restart();

    let waiting = team.gate.requester().get(id);
    assert_eq!(waiting.approvals, Some(Approvals { have: 1, need: 2 }));
    assert!(waiting.next.contains("2 different reviewers, and has 1"));
    assert_eq!(team.ask_to_add("bob"), id);
    let mut dana = team.log_in("dana");
    assert_eq!(tally(&mut dana, id).can_approve, ["erin", "owner"]);
    assert_not_permitted(dana.approve_together(&[id]), "already approved");
    assert_eq!(team.runs(), 0);

    let review = team.log_in("owner").execute(id);

    assert_eq!((review.request.state, team.runs()), (State::Executed, 1));
    assert_eq!(
        review.request.decision.unwrap().approvers,
        ["dana", "owner"]
    );
    let votes = team.entries("vote");
    let receipt = &team.entries("approved_for_execution")[0];
    assert_eq!(
        receipt.details["votes"],
        json!([votes[0].seq, votes[1].seq])
    );
    for (have, vote) in (1..).zip(&votes) {
        assert_eq!(vote.plan_digest, receipt.plan_digest);
        assert_eq!([&vote.details["have"], &vote.details["need"]], [have, 2]);
    }
}

#[test]
fn thirty_two_last_votes_at_once_give_one_run() {
    let team = Team::start(&[EVERYONE], &[TWO]);
    let id = team.ask_to_add("bob");
    team.log_in("owner").approve(id);
    let logins = ["dana", "erin"].repeat(16).into_iter();
    let reviewers: Vec<_> = logins
        .map(|name| team.log_in(name))
        .map(|mut reviewer| (reviewer.read(id), reviewer))
        .collect();
    let start = &Barrier::new(reviewers.len());

    let mut refusals = Vec::new();
    thread::scope(|scope| {
        let mut votes = Vec::new();
        for (binding, mut reviewer) in reviewers {
            votes.push(scope.spawn(move || {
                start.wait();
                reviewer.call(Command::approve(id, binding))
            }));
        }
        for vote in votes {
            refusals.extend(vote.join().unwrap().err().map(|it| it.code));
        }
    });

    assert_eq!(refusals, [RejectionCode::AlreadyDecided; 31]);
    team.log_in("owner").await_attempt(id);
    assert_eq!((team.runs(), team.entries("vote").len()), (1, 2));
}

#[test]
fn one_denial_ends_it_and_the_request_made_again_starts_with_no_votes() {
    let team = Team::start(&[EVERYONE], &[TWO]);
    let id = team.ask_to_add("bob");
    let mut erin = team.log_in("erin");
    team.log_in("dana").approve(id);

    erin.deny(id, "No.");
    assert_eq!(erin.open(id).request.state, State::Denied);
    erin.call(Command::LiftDenial { id }).unwrap();

    let again = team.ask_to_add("bob");
    assert_eq!((tally(&mut erin, again).have, team.runs()), (0, 0));
}

#[test]
fn every_matching_rule_must_be_met_whatever_their_order() {
    let roles = [
        ("builders", "members = ['dana', 'erin']"),
        ("security", "members = ['owner']"),
    ];
    let rules = ["", "role = 'builders'\napprovals = 2", "role = 'security'"];
    let mut team = Team::start(&roles, &rules);
    team.gate.config.rule("allow", ADD, "");
    team.gate.reload();
    let id = team.ask_to_add("bob");
    let mut owner = team.log_in("owner");

    assert_eq!(tally(&mut owner, id).need, 3);
    team.log_in("dana").approve(id);
    team.log_in("erin").approve(id);
    assert_eq!(tally(&mut owner, id).roles, ["security"]);

    assert_eq!(owner.execute(id).request.state, State::Executed);
}

#[test]
fn a_rule_binds_a_newer_action_of_the_same_effect_and_a_local_one() {
    let rules = [
        "action = 'github.create_repo'\napprovals = 2",
        "action = 'fs.read_file'\napprovals = 2",
    ];
    let team = Team::start(&[EVERYONE], &rules);
    team.gate.file("workspace/notes", "the text");
    let mut agent = team.gate.requester();
    let fork = json!({"repo": "acme/app", "reason": "To try it."});
    let read = json!({"path": "notes", "wait_seconds": 0});

    let fork = agent.create("github.fork", fork).unwrap();
    let read = agent.create("fs.read_file", read).unwrap();

    assert_eq!(fork.approvals, Some(Approvals { have: 0, need: 2 }));
    assert_eq!(
        team.log_in("dana").execute(read.id).request.state,
        State::Pending
    );
    assert_eq!(
        team.log_in("erin").execute(read.id).request.state,
        State::Executed
    );
}

#[test]
fn the_rules_of_then_and_of_now_both_hold() {
    let mut team = Team::start(&[EVERYONE], &["args.user = 'ann'\napprovals = 2"]);
    let [strict_then, strict_now] = ["ann", "bob"].map(|user| team.ask_to_add(user));
    team.configure(&[EVERYONE], &["args.user = 'bob'\napprovals = 2"]);
    let mut owner = team.log_in("owner");

    for id in [strict_then, strict_now] {
        assert_eq!(owner.execute(id).request.phase, Phase::Deciding);
    }
    team.configure(&[], &[]);

    assert_not_permitted(owner.approve_together(&[strict_then]), "already approved");
    assert_eq!(team.runs(), 0);
    assert_eq!(owner.execute(strict_now).request.state, State::Executed);
}

#[test]
fn a_retry_needs_all_its_votes_again() {
    let team = Team::start(&[EVERYONE], &[TWO]);
    let id = team.ask_to_add("bob");
    let mut owner = team.log_in("owner");
    team.gate.gh.fail(403);
    team.log_in("dana").approve(id);
    let plan = owner.execute(id).plan_digest.unwrap().to_string();
    team.gate.gh.succeed();
    let retry_as = |name| {
        let arguments = [
            "retry",
            &id.to_string(),
            "--plan",
            &plan,
            "--reviewer",
            name,
        ];
        team.gate.review(&arguments)
    };

    retry_as("owner").exits(3);
    retry_as("owner").exits(1);
    assert_eq!(tally(&mut owner, id).approved_by, ["owner"]);
    assert_eq!(team.runs(), 1);
    retry_as("dana").success();

    assert_eq!(team.runs(), 2);
    assert_eq!(team.entries("vote")[2].details["attempt"], 2);
}
