//! Marks requests in the queue, and opens them as one review.

use airlock_proto::limits::DECIDED_TOGETHER;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;

use super::{Console, Entry, MessageKind, Tab};

impl Console {
    pub fn is_marked(&self, row: &Entry) -> bool {
        let mut requests = row.requests().iter();
        self.tab == Tab::Queue && requests.any(|request| self.marked.contains(&request.id))
    }

    /// Whether requests are marked and their review has yet to be opened. The keys that decide then open it.
    pub fn is_marking(&self) -> bool {
        self.tab == Tab::Queue && !self.marked.is_empty() && self.reviewed_together.is_none()
    }

    /// Marks or unmarks the selected row, and selects the next.
    pub(super) fn toggle_mark(&mut self) {
        let Some(row) = self.queue.current().cloned() else {
            return self.refuse_mark("no request is waiting.");
        };
        if self.is_marked(&row) {
            self.marked
                .retain(|id| row.requests().iter().all(|request| request.id != *id));
        } else if row.phase() != Phase::Deciding {
            return self.refuse_mark("only a pending request can be decided with others.");
        } else if let Some(step) = row.lead().held_by {
            return self.refuse_mark(&format!("retry or close step {step} first."));
        } else if row.markable().next().is_none()
            && let Some(restriction) = row
                .requests()
                .iter()
                .flat_map(|one| &one.restriction)
                .next()
        {
            return self.refuse_mark(&restriction.why);
        } else if !self.mark(&row) {
            return;
        }
        self.queue.step(1);
    }

    /// Marks every pending request that fits in one decision or, if any are marked, unmarks them.
    pub(super) fn toggle_all_marks(&mut self) {
        if !self.marked.is_empty() {
            return self.marked.clear();
        }
        for row in self.queue.rows.clone() {
            if !self.mark(&row) {
                return;
            }
        }
        if self.marked.is_empty() {
            self.refuse_mark("no request waits for approval.");
        }
    }

    /// Marks those that can be approved, and returns whether there was room for them.
    fn mark(&mut self, row: &Entry) -> bool {
        let ids: Vec<RequestId> = row.markable().map(|request| request.id).collect();
        let has_room = self.marked.len() + ids.len() <= DECIDED_TOGETHER;
        if has_room {
            self.marked.extend(ids);
        } else {
            let text = format!(
                "One decision covers at most {DECIDED_TOGETHER} requests. Decide the marked ones first."
            );
            self.show_message(MessageKind::Error, text);
        }
        has_room
    }

    fn refuse_mark(&mut self, why: &str) {
        self.show_message(MessageKind::Error, format!("Not marked: {why}"));
    }

    /// The review lists them in the order in which they would run. Any that have ended come last.
    pub(super) fn open_marked(&mut self) {
        let mut ids = self.marked.clone();
        ids.sort_by_cached_key(|id| {
            let position = self.queue.requests().position(|request| request.id == *id);
            position.unwrap_or(usize::MAX)
        });
        self.reviewed_together = Some(ids);
    }

    /// Goes back to the queue. Only a batch's own review goes on leaving steps out.
    pub(super) fn close_marked(&mut self) {
        self.reviewed_together = None;
        let queue = &self.queue;
        self.left_out.retain(|id| {
            let mut requests = queue.requests();
            requests.any(|request| request.id == *id && request.place.is_some())
        });
    }
}
