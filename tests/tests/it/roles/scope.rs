//! Tests that a reviewer decides, and grants bypasses, only within their roles.

use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::{BypassScope, BypassTerms, Command, Reply, RestrictionKind};
use airlock_tests::{ADD, Authenticator, REMOVE, collaborator};
use serde_json::json;

use super::{EVERYONE, TWO, Team, WITHOUT_DANA, assert_not_permitted, tally};
use crate::bypasses::{for_adding, grant, terms};

const OWNERS: (&str, &str) = ("owners", "members = ['owner']");
const IN_ACME: (&str, &str) = ("acme", "members = ['Dana']\nrepos = ['acme/*']");
const OUTSIDE: &str = "No role of yours covers";

#[test]
fn a_reviewer_without_a_role_can_read_a_request_and_decide_nothing() {
    let team = Team::start(&[WITHOUT_DANA], &[]);
    let mut owner = team.log_in("owner");
    let mut dana = team.log_in("dana");
    let [pending, failed, denied] = ["ann", "bob", "cy"].map(|user| team.ask_to_add(user));
    team.gate.gh.fail(403);
    owner.execute(failed);
    owner.deny(denied, "No.");

    for id in [pending, failed, denied] {
        let review = dana.open(id);
        assert!(!review.request.may_approve() && !review.request.may_deny());
        assert!(review.bypass_offers.is_empty());
        assert!(owner.open(id).request.may_approve());
    }
    let as_dana = |arguments: &[&str]| {
        let output = team
            .gate
            .review(&[arguments, &["--reviewer", "dana"]].concat());
        output.exits(1).says(OUTSIDE);
    };
    let plan = owner.open(failed).plan_digest.unwrap().to_string();
    assert_not_permitted(dana.approve_together(&[pending]), OUTSIDE);
    as_dana(&["deny", &pending.to_string()]);
    as_dana(&["retry", &failed.to_string(), "--plan", &plan]);
    as_dana(&["close", &failed.to_string()]);
    assert_not_permitted(dana.call(Command::LiftDenial { id: denied }), OUTSIDE);

    assert_eq!(team.runs(), 1);
    assert_eq!(owner.open(pending).request.state, State::Pending);
    assert_eq!(owner.open(failed).request.state, State::Approved);
    assert!(owner.open(denied).denial_holds);
}

#[test]
fn a_role_with_repos_covers_an_action_without_one_only_by_its_exact_name() {
    let reads = (
        "reads",
        "members = ['erin']\nrepos = ['acme/app']\nactions = ['fs.read_file']",
    );
    let team = Team::start(&[OWNERS, IN_ACME, reads], &["action = 'fs.read_file'"]);
    team.gate.file("workspace/notes", "text");
    let mut owner = team.log_in("owner");
    let mut agent = team.gate.requester();
    let fork = |organization| json!({"repo": "acme/app", "organization": organization, "reason": "To try it."});

    for (action, arguments, deciders) in [
        (ADD, collaborator("bob"), &["dana", "owner"][..]),
        (
            ADD,
            json!({"repo": "other/app", "user": "bob", "reason": "New."}),
            &["owner"],
        ),
        ("github.fork", fork("elsewhere"), &["owner"]),
        (
            "fs.read_file",
            json!({"path": "notes", "wait_seconds": 0}),
            &["erin", "owner"],
        ),
    ] {
        let id = agent.create(action, arguments).unwrap().id;
        assert_eq!(tally(&mut owner, id).can_approve, deciders, "{action}");
    }
}

#[test]
fn a_rule_with_a_role_takes_only_a_member_whom_any_decider_can_overrule() {
    let team = Team::start(&[EVERYONE, OWNERS], &["role = 'Owners'"]);
    let mut dana = team.log_in("dana");
    let [approved, denied] = ["ann", "bob"].map(|user| team.ask_to_add(user));

    let restriction = dana.open(approved).request.restriction.unwrap();
    assert_eq!(restriction.kind, RestrictionKind::NeedsOtherRole);
    assert_not_permitted(dana.approve_together(&[approved]), &restriction.why);
    dana.deny(denied, "No.");

    assert_eq!(
        team.log_in("owner").execute(approved).request.state,
        State::Executed
    );
    assert_eq!(team.entries("vote").len(), 0);
}

#[test]
fn a_rule_with_a_passkey_takes_no_approval_from_the_console() {
    let team = Team::start(&[EVERYONE], &["passkey = true"]);
    let id = team.ask_to_add("bob");
    let mut owner = team.log_in("owner");

    let restriction = owner.open(id).request.restriction.unwrap();
    assert_eq!(restriction.kind, RestrictionKind::NeedsPasskey);
    let rejection = owner.approve_together(&[id]).unwrap_err();

    assert!(rejection.message.contains("page"), "{rejection}");
    assert_eq!((team.runs(), tally(&mut owner, id).have), (0, 0));
}

#[test]
fn a_bypass_stays_within_its_reviewers_role_and_ends_with_it() {
    let mut team = Team::start(&[OWNERS, IN_ACME], &[]);
    let mut dana = team.log_in("dana");
    Authenticator::enrol(&mut dana);
    let Ok(Reply::BypassChoices(choices)) = dana.call(Command::BypassChoices) else {
        panic!("no choices")
    };
    assert!(
        choices[0]
            .actions
            .iter()
            .all(|it| it.starts_with("github."))
    );

    let reading = terms("fs.read_file", &[]);
    assert_not_permitted(grant(&mut dana, reading, None), "no role of yours");
    for too_wide in [&[][..], &[("repo", "*")], &[("repo", "other/app")]] {
        let refused = grant(&mut dana, for_adding(too_wide), None);
        assert_not_permitted(refused, "only in some repositories");
    }
    grant(&mut dana, for_adding(&[("repo", "acme/*")]), None).unwrap();
    let bypassed = team.ask_to_add("ann");
    assert_eq!(dana.await_attempt(bypassed).request.state, State::Executed);

    team.configure(&[OWNERS], &[]);
    team.configure(&[OWNERS, IN_ACME], &[]);

    assert_eq!(
        dana.open(team.ask_to_add("bob")).request.state,
        State::Pending
    );
    assert_eq!(
        team.entries("bypass_revoked")[0].source,
        Some(Source::Policy)
    );
}

#[test]
fn no_bypass_covers_a_rule_that_asks_for_several_approvals_a_role_or_a_passkey() {
    let rules = [
        "action = 'github.remove_collaborator'\napprovals = 2",
        "args.user = 'ann'\napprovals = 2",
        "args.user = 'bob'\nrole = 'team'",
        "args.user = 'cy'\npasskey = true",
    ];
    let mut team = Team::start(&[EVERYONE], &rules);
    let mut owner = team.log_in("owner");
    Authenticator::enrol(&mut owner);
    assert_not_permitted(grant(&mut owner, terms(REMOVE, &[]), None), "rule 1");
    grant(&mut owner, for_adding(&[]), None).unwrap();

    for user in ["ann", "bob", "cy"] {
        let id = team.ask_to_add(user);
        let review = owner.open(id);
        assert_eq!(review.request.state, State::Pending);
        assert!(review.bypass_offers.is_empty());
        let like = BypassTerms {
            scope: BypassScope::Like(id),
            ..for_adding(&[])
        };
        assert_not_permitted(grant(&mut owner, like, None), "no bypass covers that");
    }
    let covered = team.ask_to_add("dee");
    assert_eq!(owner.await_attempt(covered).request.state, State::Executed);

    team.configure(&[EVERYONE], &[TWO]);
    assert_eq!(
        owner.open(team.ask_to_add("eve")).request.state,
        State::Pending
    );
}
