//! Keeps the requests that need no further decision, and works out whose turn it is.
//!
//! All of this lives in memory, so that nothing runs by itself after a restart.

use airlock_proto::batch::Queued;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;

use super::Gate;
use crate::actions::Footprint;
use crate::model::StepOf;
use crate::store::{Approval, Record};

/// How many requests of one group run at once. The default `max_running` leaves the agent one more.
const MAX_AT_ONCE: usize = 3;

/// Each group is what one decision approved, or what the rules allow of one batch, in the order in which it was asked.
#[derive(Default)]
pub(super) struct Lineup(Vec<Vec<Member>>);

pub(super) struct Member {
    id: RequestId,
    step: Option<StepOf>,
    footprint: Footprint,
    /// This is taken when its turn comes.
    clearance: Option<Clearance>,
}

/// What lets a request run in its turn.
pub(super) enum Clearance {
    Approved(Approval),
    /// A rule or a bypass allowed it when it was made, and has to again.
    Allowed,
}

impl Member {
    /// Whether this could undo what `earlier` did, and so must let the verifier look at that first.
    fn needs_verdict_of(&self, earlier: &Self) -> bool {
        self.footprint.may_undo(&earlier.footprint)
    }
}

impl Lineup {
    pub fn add(&mut self, group: Vec<Member>) {
        // A request whose earlier clearance lapsed starts afresh.
        for member in &group {
            self.remove(member.id);
        }
        if !group.is_empty() {
            self.0.push(group);
        }
    }

    pub fn remove(&mut self, id: RequestId) {
        for group in &mut self.0 {
            group.retain(|member| member.id != id);
        }
    }

    pub fn queued(&self, id: RequestId) -> Option<Queued> {
        let (_, clearance) = self.waiting().find(|(waiting, _)| *waiting == id)?;
        Some(match clearance {
            Clearance::Approved(_) => Queued::Approved,
            Clearance::Allowed => Queued::Allowed,
        })
    }

    pub fn approval(&self, id: RequestId) -> Option<&Approval> {
        match self.waiting().find(|(waiting, _)| *waiting == id)? {
            (_, Clearance::Approved(approval)) => Some(approval),
            (_, Clearance::Allowed) => None,
        }
    }

    pub fn approved_by(&self, reviewer: &str) -> Vec<RequestId> {
        let is_theirs = |clearance: &Clearance| match clearance {
            Clearance::Approved(approval) => approval
                .votes()
                .iter()
                .any(|vote| vote.voter.name == reviewer),
            Clearance::Allowed => false,
        };
        self.waiting()
            .filter(|(_, clearance)| is_theirs(clearance))
            .map(|(id, _)| id)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_waiting(&self) -> bool {
        self.waiting().next().is_some()
    }

    fn waiting(&self) -> impl Iterator<Item = (RequestId, &Clearance)> {
        self.0
            .iter()
            .flatten()
            .filter_map(|member| Some((member.id, member.clearance.as_ref()?)))
    }
}

impl Gate {
    pub(super) fn member(&self, record: &Record, clearance: Clearance) -> Member {
        let footprint = self
            .current_action(record)
            .map(|action| action.footprint(self.arguments(record)));
        Member {
            id: record.id(),
            step: record.facts().step,
            footprint: footprint.unwrap_or(Footprint::UNKNOWN),
            clearance: Some(clearance),
        }
    }

    /// Takes the clearance of a request whose turn has come.
    pub(super) fn take_next_in_turn(&mut self) -> Option<(RequestId, Clearance)> {
        let mut groups = std::mem::take(&mut self.lineup.0);
        groups.retain(|group| group.iter().any(|member| self.is_unfinished(member)));
        let next = groups.iter_mut().find_map(|group| {
            let position = (0..group.len()).find(|position| self.is_in_turn(group, *position))?;
            let member = &mut group[position];
            Some((member.id, member.clearance.take()?))
        });
        self.lineup.0 = groups;
        next
    }

    /// Whether the check of a request that was executed should wait for the rest of its group, which it would slow down.
    pub fn delays_verdict(&self, id: RequestId) -> bool {
        let found = self.lineup.0.iter().find_map(|group| {
            let member = group.iter().find(|member| member.id == id)?;
            Some((group, member))
        });
        let Some((group, member)) = found else {
            return false;
        };
        let is_needed = member.step.is_some_and(|step| !step.independent)
            || group
                .iter()
                .any(|other| other.clearance.is_some() && other.needs_verdict_of(member));
        self.phase(id) == Phase::Final
            && !is_needed
            && group.iter().any(|other| self.is_unfinished(other))
    }

    fn is_unfinished(&self, member: &Member) -> bool {
        member.clearance.is_some() || self.phase(member.id) == Phase::Running
    }

    fn is_in_turn(&self, group: &[Member], position: usize) -> bool {
        let member = &group[position];
        let has_room = match &member.clearance {
            None => return false,
            Some(Clearance::Approved(_)) => true,
            Some(Clearance::Allowed) => self.queue.get(member.id).is_none_or(|request| {
                let action = self.registry().action(&request.action);
                action.is_none_or(|action| self.check_running_limit(&request.agent, action).is_ok())
            }),
        };
        let running = group
            .iter()
            .filter(|other| self.phase(other.id) == Phase::Running);
        if !has_room || running.count() >= MAX_AT_ONCE {
            return false;
        }

        let is_held_up_by = |earlier: &Member| {
            (member.footprint.overlaps(&earlier.footprint) && self.is_unfinished(earlier))
                || (member.needs_verdict_of(earlier) && self.is_verdict_near(earlier.id))
        };
        let has_settled = |previous: StepOf| {
            let id = previous.id();
            self.phase(id) == Phase::Final && !self.is_verdict_near(id)
        };
        !group[..position].iter().any(is_held_up_by)
            && member
                .step
                .and_then(StepOf::previous)
                .is_none_or(has_settled)
    }
}
