//! The requests that are not final, kept in memory so that counting and expiring need no query.

use std::collections::{BTreeSet, HashMap};

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Summary};
use jiff::Timestamp;

#[derive(Default)]
pub(super) struct Queue {
    open: HashMap<RequestId, Summary>,
    /// A request that is running is not in here, since a deadline never interrupts a run.
    deadlines: BTreeSet<(Timestamp, RequestId)>,
    counts: HashMap<(String, Phase), usize>,
}

impl Queue {
    pub fn update(&mut self, request: Summary) {
        self.remove(request.id);
        if request.phase == Phase::Final {
            return;
        }
        if request.phase != Phase::Running {
            self.deadlines.insert((request.deadline(), request.id));
        }
        *self
            .counts
            .entry((request.agent.clone(), request.phase))
            .or_default() += 1;
        self.open.insert(request.id, request);
    }

    pub fn remove(&mut self, id: RequestId) {
        if let Some(request) = self.open.remove(&id) {
            self.deadlines.remove(&(request.deadline(), id));
            self.counts
                .entry((request.agent, request.phase))
                .and_modify(|count| *count -= 1);
        }
    }

    pub fn phase(&self, id: RequestId) -> Phase {
        self.open
            .get(&id)
            .map_or(Phase::Final, |request| request.phase)
    }

    pub fn get(&self, id: RequestId) -> Option<&Summary> {
        self.open.get(&id)
    }

    pub fn count(&self, agent: &str, phase: Phase) -> usize {
        self.counts
            .get(&(agent.to_owned(), phase))
            .copied()
            .unwrap_or(0)
    }

    pub fn running_actions(&self, agent: &str) -> impl Iterator<Item = &str> {
        self.open
            .values()
            .filter(move |request| request.phase == Phase::Running && request.agent == agent)
            .take(self.count(agent, Phase::Running))
            .map(|request| request.action.as_str())
    }

    pub fn others_await_reviewer(&self, own: RequestId) -> bool {
        self.open
            .values()
            .any(|request| request.id != own && request.phase.awaits_reviewer())
    }

    pub fn next_deadline(&self) -> Option<(Timestamp, RequestId)> {
        self.deadlines.first().copied()
    }

    pub fn oldest_first(&self) -> Vec<Summary> {
        let mut requests: Vec<Summary> = self.open.values().cloned().collect();
        requests.sort_by_key(|request| {
            let step = request.place.map(|place| (place.batch, place.step));
            (request.created_at, step, request.revision)
        });
        requests
    }
}
