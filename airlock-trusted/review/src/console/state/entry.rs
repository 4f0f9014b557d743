//! Defines one row of a list, which is a request or the open steps of a batch.

use airlock_proto::batch::AnyId;
use airlock_proto::reviewer::{Phase, Summary};

use crate::layout::{self, Status};

/// No row has room for more summaries than this.
const MAX_SUMMARIES: usize = 5;

#[derive(Clone)]
pub struct Entry {
    pub id: AnyId,
    /// A list drops an entry that has none left.
    pub(super) requests: Vec<Summary>,
}

impl Entry {
    pub fn single(request: Summary) -> Self {
        Self {
            id: AnyId::Request(request.id),
            requests: vec![request],
        }
    }

    /// Gathers each batch's steps in one entry. A step whose attempt failed has its own, since it is retried or
    /// closed by itself.
    pub fn group(queue: Vec<Summary>) -> Vec<Self> {
        let mut entries: Vec<Self> = Vec::new();
        for request in queue {
            let has_failed = request.phase == Phase::Attention || request.attempt_count > 1;
            let id = match request.batch() {
                Some(batch) if !has_failed => AnyId::Batch(batch),
                _ => {
                    entries.push(Self::single(request));
                    continue;
                }
            };
            match entries.iter_mut().rfind(|entry| entry.id == id) {
                Some(entry) => entry.requests.push(request),
                None => entries.push(Self {
                    id,
                    requests: vec![request],
                }),
            }
        }
        entries
    }

    pub fn requests(&self) -> &[Summary] {
        &self.requests
    }

    /// The request whose agent, time and decision the row shows.
    pub fn lead(&self) -> &Summary {
        let phase = self.phase();
        let in_phase = self.requests.iter().find(|request| request.phase == phase);
        in_phase.unwrap_or(&self.requests[0])
    }

    pub fn phase(&self) -> Phase {
        match self.id {
            AnyId::Request(_) => self.requests[0].phase,
            AnyId::Batch(_) => phase_of_all(&self.requests),
        }
    }

    pub fn awaits_this_reviewer(&self) -> bool {
        self.requests.iter().any(awaits_this_reviewer)
    }

    /// The requests here that a mark would cover.
    pub fn markable(&self) -> impl Iterator<Item = &Summary> {
        self.requests.iter().filter(|request| {
            request.awaits_approval() && layout::can_be_approved(request, &self.requests)
        })
    }

    pub fn status(&self) -> Status {
        layout::status_of_all(&self.requests)
    }

    /// This text is not safe to show yet.
    pub fn title(&self) -> String {
        let summaries = summaries(&self.requests);
        let Some(place) = self.lead().place else {
            return summaries;
        };
        match self.requests.len() {
            1 => format!("Step {} of {}: {summaries}", place.step, place.step_count),
            open if open == place.step_count => format!("{open} steps: {summaries}"),
            open => format!("{open} of {} steps: {summaries}", place.step_count),
        }
    }
}

/// Whether it waits for an approval that this reviewer can give, here or on the page.
pub(super) fn awaits_this_reviewer(request: &Summary) -> bool {
    request.phase.awaits_reviewer() && (request.may_approve() || layout::needs_the_page(request))
}

/// What several requests wait for together. Those that need attention don't count, since they have rows of their own.
pub(super) fn phase_of_all<'a>(requests: impl IntoIterator<Item = &'a Summary>) -> Phase {
    let phases: Vec<Phase> = requests.into_iter().map(|request| request.phase).collect();
    [Phase::Deciding, Phase::Running, Phase::Queued]
        .into_iter()
        .find(|phase| phases.contains(phase))
        .unwrap_or(Phase::Final)
}

pub(super) fn summaries<'a>(requests: impl IntoIterator<Item = &'a Summary>) -> String {
    let mut all = requests.into_iter().map(|request| request.summary.as_str());
    let mut first: Vec<&str> = all.by_ref().take(MAX_SUMMARIES).collect();
    if all.next().is_some() {
        first.push("…");
    }
    first.join("; ")
}
