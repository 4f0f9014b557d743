//! Counts a request's votes against the rules. Only a count that meets them all makes a [`Quorum`].

use std::collections::BTreeSet;

use airlock_proto::digest::Digest;
use airlock_proto::request::{Approvals, RequestId};
use airlock_proto::reviewer::Tally;

use super::{Matter, Policy};
use crate::actions::Action;
use crate::model::{Arguments, Requirement, VoidCause, Vote, Voter};

/// Who may decide one request as things stand, and whose approvals it needs.
pub struct Electorate {
    accounts: Vec<Voter>,
    /// The names of those whose roles cover the request.
    deciders: Vec<String>,
    /// There is at least one.
    demands: Vec<Demand>,
    /// One rule that asks for a passkey asks it of every vote.
    needs_passkey: bool,
}

/// A requirement, with the reviewers who can meet it.
struct Demand {
    approvals: usize,
    role: Option<String>,
    eligible: Vec<String>,
}

/// Where one more vote leaves a request.
pub enum Count {
    Short(Vote, Approvals),
    Met(Quorum),
}

/// Votes of different reviewers for one plan of one request, which together meet every rule.
///
/// A reviewer's approval gets no permit without one, and it can't be made but by counting.
///
/// ```compile_fail,E0451
/// # use airlock_daemon::{model::Vote, policy::Quorum};
/// fn forge(request: airlock_proto::request::RequestId, last: Vote) -> Quorum {
///     Quorum { request, earlier: Vec::new(), last }
/// }
/// ```
pub struct Quorum {
    request: RequestId,
    earlier: Vec<Vote>,
    last: Vote,
}

impl Quorum {
    /// Gives the stored votes and the one that completes them, if they are for this plan of this request.
    pub fn spend_on(self, request: RequestId, plan: Digest) -> Option<(Vec<Vote>, Vote)> {
        (self.request == request && self.last.plan_digest == plan)
            .then_some((self.earlier, self.last))
    }
}

impl Policy {
    pub fn electorate(
        &self,
        matter: Matter<'_>,
        requirements: &[Requirement],
        accounts: Vec<Voter>,
    ) -> Electorate {
        let names = accounts.iter().map(|account| account.name.clone());
        let deciders: Vec<String> = names.filter(|name| self.may_decide(name, matter)).collect();
        let demand = |approvals, role: &Option<String>| {
            // A role that has been removed since the request was made has no members.
            let is_eligible = |reviewer: &&String| {
                role.as_ref().is_none_or(|name| {
                    let mut named = self.roles.iter().filter(|role| role.name == *name);
                    named.any(|role| role.has_member(reviewer) && role.covers(matter))
                })
            };
            Demand {
                approvals,
                role: role.clone(),
                eligible: deciders.iter().filter(is_eligible).cloned().collect(),
            }
        };
        let mut demands: Vec<Demand> = requirements
            .iter()
            .map(|requirement| demand(requirement.approvals, &requirement.role))
            .collect();
        if demands.is_empty() {
            demands.push(demand(1, &None));
        }
        Electorate {
            accounts,
            deciders,
            demands,
            needs_passkey: requirements.iter().any(|requirement| requirement.passkey),
        }
    }

    /// The tally that a new request would start with, if every member of a role had an account.
    pub fn tally_of_new(
        &self,
        action: &Action,
        arguments: &Arguments,
        requirements: &[Requirement],
    ) -> Option<Tally> {
        let members = self.members().into_iter().map(|name| Voter {
            name: name.to_owned(),
            since: 0,
        });
        let matter = Matter::new(action, arguments);
        let electorate = self.electorate(matter, requirements, members.collect());
        self.has_roles().then(|| electorate.tally(&[]))
    }
}

impl Electorate {
    /// Makes this reviewer's vote, and counts it with the earlier ones. Gives `None` if it would be void.
    pub fn count(
        &self,
        request: RequestId,
        earlier: &[Vote],
        reviewer: &str,
        plan_digest: Digest,
        is_signed: bool,
    ) -> Option<Count> {
        let voter = self.accounts.iter().find(|voter| voter.name == reviewer)?;
        let last = Vote {
            voter: voter.clone(),
            plan_digest,
            roles: self.roles_of(reviewer),
            is_signed,
            seq: None,
        };
        if self.why_void(&last).is_some() {
            return None;
        }
        let mut earlier = earlier.to_vec();
        earlier.retain(|vote| {
            vote.voter.name != reviewer
                && vote.plan_digest == plan_digest
                && self.why_void(vote).is_none()
        });
        let mut voters = names(&earlier);
        voters.push(reviewer);
        let have = voters.len();
        Some(match self.count_missing(voters) {
            0 => Count::Met(Quorum {
                request,
                earlier,
                last,
            }),
            missing => {
                let need = have + missing;
                Count::Short(last, Approvals { have, need })
            }
        })
    }

    /// Whether votes that once made a quorum still do.
    pub fn is_met_by(&self, votes: &[Vote]) -> bool {
        votes.iter().all(|vote| self.why_void(vote).is_none())
            && self.unmet(&names(votes)).is_empty()
    }

    /// A vote counts only while its reviewer has the account and the roles with which they gave it.
    pub fn why_void(&self, vote: &Vote) -> Option<VoidCause> {
        let name = &vote.voter.name;
        let roles = self.roles_of(name);
        let is_lost = |role: &String| self.asks_for(role) && !roles.contains(role);
        let is_eligible = self.demands.iter().any(|demand| demand.admits(name));
        if !self.accounts.contains(&vote.voter) {
            Some(VoidCause::ReviewerChanged)
        } else if !is_eligible || vote.roles.iter().any(is_lost) {
            Some(VoidCause::RoleLost)
        } else if self.needs_passkey && !vote.is_signed {
            Some(VoidCause::NotSigned)
        } else {
            None
        }
    }

    /// Describes votes that all count.
    pub fn tally(&self, votes: &[Vote]) -> Tally {
        let voters = names(votes);
        let mut wanted = self.unmet(&voters);
        let mut can_approve = self.candidates(&wanted, &voters);
        // The votes can be enough once a newer rule is gone. Nothing runs by itself, so one of them must say so again.
        if wanted.is_empty() {
            wanted = self.demands.iter().collect();
            can_approve = self.candidates(&wanted, &[]);
        }
        let roles: BTreeSet<&String> = wanted.iter().flat_map(|demand| &demand.role).collect();
        let owned = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        Tally {
            have: voters.len(),
            need: voters.len() + self.count_missing(voters.clone()).max(1),
            approved_by: owned(&voters),
            can_approve: owned(&can_approve),
            can_deny: self.deciders.clone(),
            roles: roles.into_iter().cloned().collect(),
            needs_passkey: self.needs_passkey,
        }
    }

    /// How many more reviewers have to approve. One who has two roles counts for both, and so is picked first.
    fn count_missing<'a>(&'a self, mut voters: Vec<&'a str>) -> usize {
        let mut picked = 0;
        loop {
            let unmet = self.unmet(&voters);
            let served = |name: &&str| unmet.iter().filter(|it| it.admits(name)).count();
            let Some(best) = self
                .candidates(&unmet, &voters)
                .into_iter()
                .max_by_key(served)
            else {
                let without_account = unmet.iter().map(|demand| demand.missing(&voters)).max();
                return picked + without_account.unwrap_or(0);
            };
            voters.push(best);
            picked += 1;
        }
    }

    fn unmet(&self, voters: &[&str]) -> Vec<&Demand> {
        let demands = self.demands.iter();
        demands.filter(|it| it.missing(voters) > 0).collect()
    }

    fn candidates(&self, demands: &[&Demand], voters: &[&str]) -> Vec<&str> {
        let names = self.deciders.iter().map(String::as_str);
        names
            .filter(|name| !voters.contains(name))
            .filter(|name| demands.iter().any(|demand| demand.admits(name)))
            .collect()
    }

    fn roles_of(&self, reviewer: &str) -> Vec<String> {
        let demands = self.demands.iter().filter(|it| it.admits(reviewer));
        let roles: BTreeSet<String> = demands.filter_map(|it| it.role.clone()).collect();
        roles.into_iter().collect()
    }

    fn asks_for(&self, role: &str) -> bool {
        let mut demands = self.demands.iter();
        demands.any(|demand| demand.role.as_deref() == Some(role))
    }
}

impl Demand {
    fn admits(&self, reviewer: &str) -> bool {
        self.eligible.iter().any(|name| name == reviewer)
    }

    /// Each eligible name counts once, however often it has voted.
    fn missing(&self, voters: &[&str]) -> usize {
        let eligible = self.eligible.iter();
        let given = eligible.filter(|name| voters.contains(&name.as_str()));
        self.approvals.saturating_sub(given.count())
    }
}

fn names(votes: &[Vote]) -> Vec<&str> {
    votes.iter().map(|vote| vote.voter.name.as_str()).collect()
}
