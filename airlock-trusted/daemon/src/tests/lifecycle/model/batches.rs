//! The model's batches and decisions made together, as `docs/batches.md` describes them.

use std::ops::Range;

use airlock_proto::request::State;
use airlock_proto::reviewer::Phase;

use super::{Binding, Effect, Model, Person, Request, Votes};
use crate::tests::lifecycle::steps::{Batch, Decision, Rule, Task};

/// A batch's steps have consecutive numbers.
#[derive(Clone, Copy)]
pub(super) struct Place {
    first: usize,
    count: usize,
    independent: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Clearance {
    Approved { plan: Option<bool> },
    Allowed,
}

impl Model {
    pub(super) fn create_batch(&mut self, batch: Batch) -> Option<Effect> {
        let tasks = batch.tasks();
        if tasks
            .iter()
            .any(|task| self.rule(*task) == Some(Rule::Deny))
        {
            return self.refuse("step denied by a rule");
        }
        if let Some(first) = self.same_batch(&tasks, batch.independent) {
            self.turns.insert("batch asked twice");
            return Some(Effect::Request(first));
        }
        let place = Place {
            first: self.requests.len(),
            count: tasks.len(),
            independent: batch.independent,
        };
        let mut steps = Vec::new();
        for task in tasks {
            let latest = self.requests.iter().rfind(|old| old.task == task);
            let was_denied = latest.is_some_and(|latest| self.denial_holds(latest));
            match latest {
                Some(latest) if latest.phase != Phase::Final => {
                    return self.refuse("step is open already");
                }
                Some(latest) if was_denied && latest.place.is_none() => return None,
                _ => {}
            }
            let mut step = Request::new(task, None, self.now + batch.ttl, self.asks_for_two(task));
            step.place = Some(place);
            let is_allowed =
                self.rule(task) == Some(Rule::Allow) || self.bypass_for(task).is_some();
            if is_allowed && !was_denied && !self.was_attempted_lately(task) {
                step.phase = Phase::Queued;
                step.clearance = Some(Clearance::Allowed);
            }
            steps.push(step);
        }
        self.requests.extend(steps);
        Some(Effect::Request(place.first))
    }

    fn same_batch(&self, tasks: &[Task], independent: bool) -> Option<usize> {
        let latest = self.requests.iter().rposition(|old| old.task == tasks[0])?;
        let place = self.requests[latest].place?;
        let steps = &self.requests[self.steps_with(latest)];
        let is_same =
            place.independent == independent && steps.iter().map(|step| &step.task).eq(tasks);
        let still_answers = steps
            .iter()
            .any(|step| step.phase != Phase::Final || self.denial_holds(step));
        (is_same && still_answers).then_some(place.first)
    }

    /// The newest bindings are sent by the view that got the last of them.
    pub(super) fn decide_together(&mut self, approves: bool, count: usize) -> Option<Effect> {
        let bindings = self.bindings.len() - count..self.bindings.len();
        let view = self.bindings.last()?.view;
        let mut named = Vec::new();
        for &Binding { request, .. } in &self.bindings[bindings.clone()] {
            if named.contains(&request) || self.requests[request].phase != Phase::Deciding {
                return None;
            }
            named.push(request);
        }
        let decision = if approves {
            Decision::Approve
        } else {
            Decision::Deny
        };
        let person = Person::at(view);
        for &n in &named {
            self.check_standing(decision, person, n)?;
            if approves {
                self.check_turn(person, n, &named)?;
            }
        }
        for (binding, n) in bindings.zip(&named) {
            self.spend(decision, binding, view, *n)?;
        }
        if count > 1 {
            self.turns.insert(if approves {
                "approved together"
            } else {
                "denied together"
            });
        }
        if approves {
            return Some(self.approve(person, &named));
        }
        named.into_iter().for_each(|n| self.deny(n));
        Some(Effect::Done)
    }

    pub(super) fn check_turn(
        &mut self,
        person: Person,
        n: usize,
        approved_with_it: &[usize],
    ) -> Option<()> {
        let is_in_the_way = |earlier: usize| match self.requests[earlier].phase {
            Phase::Deciding => {
                !approved_with_it.contains(&earlier) && !self.requests[earlier].votes.has(person)
            }
            phase => phase == Phase::Attention,
        };
        if self.before(n).any(is_in_the_way) {
            return self.refuse("out of turn");
        }
        Some(())
    }

    pub(super) fn approve(&mut self, person: Person, named: &[usize]) -> Effect {
        if let &[n] = named
            && self.requests[n].place.is_none()
        {
            if self.vote(person, n, "second vote") {
                return self.run(n, "approved");
            }
            return Effect::Done;
        }
        for &n in named {
            if !self.vote(person, n, "second vote for a step") {
                continue;
            }
            self.requests[n].clearance = Some(Clearance::Approved { plan: self.plan(n) });
            self.requests[n].phase = Phase::Queued;
        }
        Effect::Done
    }

    /// One pass is enough, since a step depends only on those before it.
    pub(super) fn take_turns(&mut self) {
        for n in 0..self.requests.len() {
            if self.requests[n].is_pending() && self.lets_go_on(n) {
                self.start(n);
            }
        }
    }

    /// Applies the previous step's fate to this pending one, and says whether it may start now.
    fn lets_go_on(&mut self, n: usize) -> bool {
        let is_queued = self.requests[n].phase == Phase::Queued;
        let Some(previous) = self.before(n).last().map(|n| &self.requests[n]) else {
            return is_queued;
        };
        let has_executed = previous.receipts.last() == Some(&State::Executed);
        match previous.phase {
            Phase::Final if !has_executed || previous.is_contradicted => {
                self.turns.insert(if has_executed {
                    "contradicted step stops the rest"
                } else {
                    "earlier step ended"
                });
                self.requests[n].end(State::Cancelled);
                false
            }
            _ if !is_queued => false,
            Phase::Final => match previous.verdict_due {
                Some(due) if self.now < due => {
                    self.turns.insert("held for a verdict");
                    false
                }
                Some(_) => {
                    self.turns.insert("verdict came too late");
                    true
                }
                None => true,
            },
            _ => {
                if self
                    .before(n)
                    .any(|earlier| self.requests[earlier].phase == Phase::Attention)
                {
                    self.lapse(n, "earlier step failed");
                }
                false
            }
        }
    }

    fn start(&mut self, n: usize) {
        let rule = self.rule(self.requests[n].task);
        match self.requests[n].clearance.unwrap() {
            _ if rule == Some(Rule::Deny) => {
                self.turns.insert("step denied in its turn");
                self.requests[n].end(State::Denied);
            }
            Clearance::Approved { plan } if plan == self.plan(n) => {
                _ = self.run(n, "step approved")
            }
            Clearance::Approved { .. } => self.lapse(n, "plan changed before its turn"),
            Clearance::Allowed if rule == Some(Rule::Allow) => _ = self.run(n, "step allowed"),
            Clearance::Allowed => match self.bypass_for(self.requests[n].task) {
                Some(bypass) => {
                    self.bypasses[bypass].1 -= 1;
                    self.run(n, "step bypassed");
                }
                None => self.lapse(n, "no longer allowed"),
            },
        }
    }

    /// This request needs a new decision, and so does each that waits for it.
    pub(super) fn lapse(&mut self, n: usize, turn: &'static str) {
        self.turns.insert(turn);
        for other in n..self.requests.len() {
            if (other == n || self.before(other).contains(&n))
                && self.requests[other].phase == Phase::Queued
            {
                self.requests[other].phase = Phase::Deciding;
                self.requests[other].votes = Votes::default();
            }
        }
    }

    pub(super) fn forget_turns(&mut self) {
        for request in &mut self.requests {
            request.verdict_due = None;
            if request.phase == Phase::Queued {
                self.turns.insert("queued at a restart");
                request.phase = Phase::Deciding;
                request.votes = Votes::default();
            }
        }
    }

    /// All the steps of this request's batch.
    pub(super) fn steps_with(&self, n: usize) -> Range<usize> {
        self.requests[n]
            .place
            .map_or(n..n + 1, |place| place.first..place.first + place.count)
    }

    /// The steps for which this request has to wait.
    pub(super) fn before(&self, n: usize) -> Range<usize> {
        match self.requests[n].place {
            Some(place) if !place.independent => place.first..n,
            _ => n..n,
        }
    }

    fn bypass_for(&self, task: Task) -> Option<usize> {
        self.bypasses
            .iter()
            .position(|(end, uses)| self.now < *end && *uses > 0)
            .filter(|_| !self.asks_for_two(task))
    }
}
