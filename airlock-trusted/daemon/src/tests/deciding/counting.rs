//! The count holds by itself, even for votes that the gate would have dropped or refused.

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;

use super::team::{EVERYONE, approvals_of};
use crate::model::{Arguments, Requirement, VoidCause, Vote, Voter};
use crate::policy::{Count, Electorate, Matter};
use crate::tests::fixture::{ADD, Scratch};

const LEADS: &str = "[roles.leads]\nmembers = ['erin', 'owner']\n";

fn plan() -> Digest {
    Digest::of_bytes(b"the plan")
}

fn voter(name: &str) -> Voter {
    Voter {
        name: name.to_owned(),
        since: 1,
    }
}

fn vote(name: &str, roles: &[&str]) -> Vote {
    Vote {
        voter: voter(name),
        plan_digest: plan(),
        roles: roles.iter().map(ToString::to_string).collect(),
        is_signed: false,
        seq: None,
    }
}

/// Each demand is a number of approvals, and the role that they must come from.
fn electorate(roles: &str, demands: &[(usize, Option<&str>)]) -> Electorate {
    let scratch = Scratch::without_store();
    scratch.configure(&format!("{EVERYONE}{roles}"));
    let settings = scratch.settings();
    let requirement = |&(approvals, role): &(usize, Option<&str>)| Requirement {
        rule: "a rule".to_owned(),
        approvals,
        role: role.map(str::to_owned),
        passkey: false,
    };
    let requirements: Vec<_> = demands.iter().map(requirement).collect();
    let arguments = Arguments::new();
    let matter = Matter::new(settings.registry.action(ADD).unwrap(), &arguments);
    let accounts = ["owner", "dana", "erin"].map(voter).into();
    settings.policy.electorate(matter, &requirements, accounts)
}

/// Gives the votes that there are and that are needed after the owner's, unless that is the last.
fn count_owners_vote(electorate: &Electorate, earlier: &[Vote]) -> Option<(usize, usize)> {
    let count = electorate.count(RequestId::random(), earlier, "owner", plan(), false);
    match count.unwrap() {
        Count::Short(_, count) => Some((count.have, count.need)),
        Count::Met(_) => None,
    }
}

#[test]
fn an_earlier_vote_counts_only_if_it_is_anothers_for_this_plan_and_not_void() {
    let two = electorate("", &[(2, None)]);
    let for_another_plan = Vote {
        plan_digest: Digest::of_bytes(b"another plan"),
        ..vote("dana", &[])
    };

    for earlier in [vote("owner", &[]), for_another_plan, vote("frank", &[])] {
        assert_eq!(count_owners_vote(&two, &[earlier]), Some((1, 2)));
    }
    assert_eq!(count_owners_vote(&two, &[vote("dana", &[])]), None);
}

#[test]
fn a_quorum_serves_only_its_own_request_and_plan() {
    let one = electorate("", &[]);
    let id = RequestId::random();
    let quorum = || match one.count(id, &[], "owner", plan(), false) {
        Some(Count::Met(quorum)) => quorum,
        _ => panic!("one vote was not enough"),
    };

    assert!(quorum().spend_on(id, plan()).is_some());
    assert!(quorum().spend_on(RequestId::random(), plan()).is_none());
    assert!(
        quorum()
            .spend_on(id, Digest::of_bytes(b"another"))
            .is_none()
    );
}

#[test]
fn votes_still_meet_the_rules_only_if_they_are_enough_and_none_is_void() {
    let two = electorate("", &[(2, None)]);
    let votes = ["owner", "dana", "frank"].map(|name| vote(name, &[]));

    assert!(!two.is_met_by(&votes[..1]));
    assert!(two.is_met_by(&votes[..2]));
    assert!(!two.is_met_by(&votes));
}

#[test]
fn a_vote_is_void_once_it_has_lost_a_role_that_a_rule_still_asks_for() {
    let with_a_lead = electorate(LEADS, &[(2, None), (1, Some("leads"))]);
    let why_void = |name, role| with_a_lead.why_void(&vote(name, &[role]));

    assert_eq!(why_void("dana", "leads"), Some(VoidCause::RoleLost));
    assert_eq!(why_void("erin", "leads"), None);
    assert_eq!(why_void("dana", "unasked"), None);
}

#[test]
fn a_role_that_does_not_cover_the_request_gives_no_approval() {
    let readers = format!("{LEADS}actions = ['fs.read_file']");
    let with_a_lead = electorate(&readers, &[(1, Some("leads"))]);

    assert!(with_a_lead.tally(&[]).can_approve.is_empty());
}

#[test]
fn the_tally_needs_the_fewest_reviewers_and_counts_those_without_an_account() {
    let need = |demands| electorate(LEADS, demands).tally(&[]).need;

    assert_eq!(need(&[(2, None), (1, Some("leads"))]), 2);
    assert_eq!(need(&[(3, Some("leads"))]), 3);
    assert_eq!(need(&[(5, None)]), 5);
}

#[test]
fn the_tally_of_a_new_request_takes_every_member_to_have_an_account() {
    let scratch = Scratch::without_store();
    let tally = |tables: &str| {
        scratch.configure(tables);
        let settings = scratch.settings();
        let action = settings.registry.action(ADD).unwrap();
        settings.policy.tally_of_new(action, &Arguments::new(), &[])
    };

    assert_eq!(tally(""), None);
    assert_eq!(tally(&approvals_of(2)).unwrap().can_approve.len(), 3);
}
