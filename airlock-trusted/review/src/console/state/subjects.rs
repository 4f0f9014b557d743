//! Fetches the subjects of the review on screen, and remembers them while their requests are open.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Review, Subject, SubjectFailure};

use super::{Console, Purpose};

/// An older subject is still shown when its review is opened, but is fetched again.
const FRESH_FOR: Duration = Duration::from_secs(30);
/// A key held down in the queue passes many requests, and must not ask GitHub about them all.
const MAX_CALLS: usize = 3;

#[derive(Default)]
pub(super) struct Subjects {
    known: HashMap<RequestId, (Subject, Instant)>,
    /// The requests on screen whose subjects are missing or old.
    wanted: Vec<RequestId>,
    /// The requests that each unanswered call names.
    calls: Vec<Vec<RequestId>>,
}

impl Subjects {
    pub fn want_for(&mut self, reviews: &[Review], now: Instant) {
        let is_wanted = |review: &&Review| match self.known.get(&review.request.id) {
            _ if review.subject.is_none() => false,
            Some((_, at)) => review.request.phase.awaits_reviewer() && now >= *at + FRESH_FOR,
            None => true,
        };
        let wanted = reviews.iter().filter(is_wanted);
        self.wanted = wanted.map(|review| review.request.id).collect();
    }

    /// Puts the known subjects into these reviews, and returns whether any of them changed.
    pub fn fill_in(&self, reviews: &mut [Review]) -> bool {
        let mut has_changed = false;
        for review in reviews {
            if let Some(shown) = &mut review.subject
                && let Some((known, _)) = self.known.get(&review.request.id)
                && shown != known
            {
                shown.clone_from(known);
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn retain(&mut self, keep: impl Fn(RequestId) -> bool) {
        self.known.retain(|id, _| keep(*id));
    }

    fn next_call(&mut self) -> Option<Vec<RequestId>> {
        let is_unasked = |id: &RequestId| self.calls.iter().all(|call| !call.contains(id));
        let ids: Vec<RequestId> = self.wanted.iter().copied().filter(is_unasked).collect();
        if ids.is_empty() || self.calls.len() >= MAX_CALLS {
            return None;
        }
        self.calls.push(ids.clone());
        Some(ids)
    }
}

impl Console {
    pub(super) fn fetch_subjects(&mut self) {
        if self.online
            && self.detail.is_some()
            && !self.is_decided_here()
            && let Some(ids) = self.subjects.next_call()
        {
            self.call(Purpose::Subjects(ids.clone()), Command::Subjects { ids });
        }
    }

    /// An answer may hold only some of those that were asked for. If it holds none, asking again would not help.
    pub(super) fn on_subjects(
        &mut self,
        asked: &[RequestId],
        mut arrived: Vec<(RequestId, Subject)>,
        now: Instant,
    ) {
        if arrived.is_empty() {
            let failed = |id: &RequestId| (*id, Subject::Failed(SubjectFailure::Unreadable));
            arrived.extend(asked.iter().map(failed));
        }
        self.subjects.calls.retain(|call| call != asked);
        for (id, subject) in arrived {
            self.subjects.wanted.retain(|wanted| *wanted != id);
            self.subjects.known.insert(id, (subject, now));
        }
        if let Some(detail) = &mut self.detail {
            detail.show_subjects(&self.subjects);
        }
    }
}
