//! The model's roles and votes.

use std::collections::BTreeSet;

use airlock_proto::reviewer::Phase;

use super::{Model, Request};
use crate::tests::lifecycle::steps::{DANAS_VIEW, Decision, GUARDED, Task};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Person {
    Owner,
    Dana,
}

impl Person {
    pub fn at(view: usize) -> Self {
        if view == DANAS_VIEW {
            Self::Dana
        } else {
            Self::Owner
        }
    }
}

#[derive(Default)]
pub(super) struct Votes {
    people: BTreeSet<Person>,
    plan: Option<bool>,
}

impl Votes {
    pub fn has(&self, person: Person) -> bool {
        self.people.contains(&person)
    }
}

impl Request {
    pub(super) fn waiting_votes(&self) -> usize {
        if self.phase.awaits_reviewer() {
            self.votes.people.len()
        } else {
            0
        }
    }
}

impl Model {
    pub(super) fn asks_for_two(&self, task: Task) -> bool {
        let Task::Add(user) = task else {
            return false;
        };
        self.setup.team.is_some_and(|team| team.asks_for_two)
            && GUARDED.contains(&(user % 10).to_string())
    }

    /// Refuses a decision of someone without the role, and a second vote of the same person.
    pub(super) fn check_standing(
        &mut self,
        decision: Decision,
        person: Person,
        n: usize,
    ) -> Option<()> {
        let is_vote = matches!(decision, Decision::Approve | Decision::Retry { .. });
        if decision != Decision::Ready && !self.has_role(person) {
            return self.refuse("outside the roles");
        }
        if is_vote && self.requests[n].votes.has(person) {
            if !self.has_enough_votes(n) {
                return self.refuse("voted twice");
            }
            self.turns.insert("votes enough after a rule went");
        }
        Some(())
    }

    /// Adds a vote, and says whether that makes enough.
    pub(super) fn vote(&mut self, person: Person, n: usize, if_second: &'static str) -> bool {
        let plan = self.plan(n);
        let votes = &mut self.requests[n].votes;
        votes.people.insert(person);
        votes.plan = plan;
        if votes.people.len() == 2 {
            self.turns.insert(if_second);
        }
        let is_enough = self.has_enough_votes(n);
        if !is_enough {
            self.turns.insert("vote stored");
        }
        is_enough
    }

    pub(super) fn void_votes(&mut self) {
        if !self.has_role(Person::Dana) {
            self.void_danas_votes("vote of a lost role");
        }
        for n in 0..self.requests.len() {
            let request = &self.requests[n];
            if request.phase == Phase::Queued
                && !request.votes.people.is_empty()
                && !self.has_enough_votes(n)
            {
                self.lapse(n, "queued without enough votes");
                continue;
            }
            let has_failed = |earlier: usize| self.requests[earlier].phase == Phase::Attention;
            let turn = if request.waiting_votes() == 0 {
                continue;
            } else if self.plan(n).is_some() && self.plan(n) != request.votes.plan {
                "vote for another plan"
            } else if self.before(n).any(has_failed) {
                "vote after a failed step"
            } else {
                continue;
            };
            self.turns.insert(turn);
            self.requests[n].votes = Votes::default();
        }
    }

    pub(super) fn void_danas_votes(&mut self, turn: &'static str) {
        for n in 0..self.requests.len() {
            let request = &mut self.requests[n];
            if request.phase == Phase::Final || !request.votes.people.remove(&Person::Dana) {
                continue;
            }
            self.turns.insert(turn);
            if request.phase == Phase::Queued {
                self.lapse(n, turn);
            }
        }
    }

    fn has_role(&self, person: Person) -> bool {
        person == Person::Owner || self.setup.team.is_none_or(|team| team.has_dana)
    }

    fn has_enough_votes(&self, n: usize) -> bool {
        let request = &self.requests[n];
        let needs_two = request.needed_two || self.asks_for_two(request.task);
        request.votes.people.len() > usize::from(needs_two)
    }
}
