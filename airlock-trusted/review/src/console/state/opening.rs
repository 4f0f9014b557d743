//! Keeps the main pane on what is selected and up to date, and says what changed under the reviewer's eyes.

use std::time::Instant;

use airlock_proto::batch::{AnyId, BatchId};
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Command, Phase, Review};

use super::outcomes::{has_closed_by_itself, why_not_waiting};
use super::verify::is_closed_by_verifier;
use super::{Console, Detail, MessageKind, Mode, Purpose, Tab};
use crate::layout;

/// What one review is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Request(RequestId),
    Batch(BatchId),
    Marked(Vec<RequestId>),
}

impl From<AnyId> for Target {
    fn from(id: AnyId) -> Self {
        match id {
            AnyId::Request(id) => Self::Request(id),
            AnyId::Batch(id) => Self::Batch(id),
        }
    }
}

/// A review that is being opened. Marked requests take one call each.
pub(super) struct Opening {
    target: Target,
    unanswered: usize,
    /// This is `None` once a call has failed.
    reviews: Option<Vec<Review>>,
}

impl Console {
    /// What the main pane should show.
    pub(super) fn target(&self) -> Option<Target> {
        match &self.reviewed_together {
            Some(ids) => Some(Target::Marked(ids.clone())),
            None => self.list().current().map(|row| row.id.into()),
        }
    }

    pub(super) fn open_selected(&mut self) {
        let target = self.target();
        self.detail
            .take_if(|detail| Some(&detail.target) != target.as_ref());
        if self.detail.is_none() && matches!(self.mode, Mode::Raw(_)) {
            self.enter_mode(Mode::Browse);
        }
        let Some(target) = target else { return };
        let is_current = self.detail.as_ref().is_some_and(|detail| {
            // Each step that runs would have all of them opened again, which slows the run.
            let awaits_outcome = detail.single().is_none() && self.is_decided_here();
            awaits_outcome || detail.is_current(self.list().requests())
        });
        let has_failed = self.failed_to_open.as_ref() == Some(&target);
        if !self.online || is_current || has_failed || self.opening.is_some() {
            return;
        }
        let commands = match &target {
            Target::Request(id) => vec![Command::Open { id: *id }],
            Target::Batch(id) => vec![Command::OpenBatch { id: *id }],
            Target::Marked(ids) => ids.iter().map(|&id| Command::Open { id }).collect(),
        };
        self.opening = Some(Opening {
            target,
            unanswered: commands.len(),
            reviews: Some(Vec::new()),
        });
        for command in commands {
            self.call(Purpose::Open, command);
        }
    }

    /// Has the review fetched again, with new bindings.
    pub(super) fn reopen(&mut self) {
        if let Some(detail) = &mut self.detail {
            detail.mark_outdated();
        }
    }

    /// Takes one answer, which is `None` if the call failed.
    pub(super) fn on_open_answered(&mut self, answer: Option<Vec<Review>>, now: Instant) {
        let Some(opening) = &mut self.opening else {
            return;
        };
        opening.unanswered -= 1;
        match (&mut opening.reviews, answer) {
            (Some(reviews), Some(more)) if !more.is_empty() => reviews.extend(more),
            (reviews, _) => *reviews = None,
        }
        if let Some(opened) = self.opening.take_if(|opening| opening.unanswered == 0) {
            match opened.reviews {
                Some(reviews) => self.on_opened(opened.target, reviews, now),
                None => self.failed_to_open = Some(opened.target),
            }
        }
    }

    fn on_opened(&mut self, target: Target, mut reviews: Vec<Review>, now: Instant) {
        for review in &reviews {
            self.history.list.update(&review.request);
        }
        if self.target().as_ref() != Some(&target) {
            return;
        }
        self.subjects.want_for(&reviews, now);
        self.subjects.fill_in(&mut reviews);
        let mut new = Detail::new(target, reviews);
        let old = self.detail.take();
        if self.tab == Tab::Queue {
            self.update_queue_from(&new, now);
        }
        if self.tab == Tab::Queue
            && let Some(old) = old.as_ref().filter(|old| !self.has_decided(old))
        {
            self.report_change(old, &new);
        }
        self.end_outdated_mode(old.as_ref(), &new);
        if let Some(same) = old.filter(|old| old.is_same_as(&new)) {
            new.keep_progress_of(&same);
        }
        self.detail = Some(new);
    }

    fn update_queue_from(&mut self, detail: &Detail, now: Instant) {
        for request in detail.requests() {
            self.queue.update(request);
        }
        if detail.phase() != Phase::Final {
            return;
        }
        self.ended_at.get_or_insert(now);
        // The row of an ended batch speaks for all its steps, and not only for those that ended last.
        let mut rows = self.queue.rows.iter_mut();
        if let Some(row) = rows.find(|row| detail.target == row.id.into()) {
            row.requests = detail.requests().cloned().collect();
        }
    }

    /// Ends a prompt or a page that was about something which no longer holds.
    fn end_outdated_mode(&mut self, old: Option<&Detail>, new: &Detail) {
        let attempts = |detail: &Detail| detail.single().map(|review| review.attempts.len());
        let has_run = old.is_some_and(|old| attempts(old) != attempts(new));
        let is_other_attempt = new.phase() != Phase::Attention || has_run;
        let is_other_choice = new.phase() != Phase::Deciding
            || old.is_some_and(|old| old.pending_ids() != new.pending_ids());
        match self.mode {
            // The confirmation is about one attempt, so a new verdict on the same attempt doesn't
            // dismiss it.
            Mode::ConfirmRetry if is_other_attempt => self.mode = Mode::Browse,
            Mode::Raw(_) if old.is_none_or(|old| !old.is_same_as(new)) => {
                self.enter_mode(Mode::Browse)
            }
            _ if self.has_decided(new) => {}
            Mode::Deny { .. } if is_other_choice => self.mode = Mode::Interrupted,
            Mode::Close { .. } if is_other_attempt => self.mode = Mode::Interrupted,
            _ => {}
        }
    }

    /// Reports the first request that waited for this reviewer and has changed since.
    fn report_change(&mut self, old: &Detail, new: &Detail) {
        let has_moved_on = |before: &Review, after: &Review| {
            !after.request.phase.awaits_reviewer() || after.attempts.len() != before.attempts.len()
        };
        let mut pairs = old.reviews.iter().zip(&new.reviews).zip(1..);
        let Some(((before, after), number)) = pairs.find(|((before, after), _)| {
            before.request.phase == old.phase()
                && old.phase().awaits_reviewer()
                && (has_moved_on(before, after) || after.plan_digest != before.plan_digest)
        }) else {
            return;
        };
        let is_single = new.single().is_some();
        if is_single && is_closed_by_verifier(&after.request) {
            return self.report_closed_by_verifier();
        }
        if !has_moved_on(before, after) {
            let which = if is_single {
                String::new()
            } else {
                format!(" of step {number}")
            };
            let text =
                format!("The plan{which} has changed, and nothing was decided. Read it again.");
            return self.show_message(MessageKind::Error, text);
        }
        let lead = if is_single {
            "No longer waiting".to_owned()
        } else {
            format!("Step {number} is no longer waiting")
        };
        let advice = match new.phase() {
            Phase::Final => " Press Enter to move on.",
            Phase::Deciding => " Read the others again.",
            _ => "",
        };
        let is_approved_by_all = layout::has_own_vote(&before.request)
            && matches!(
                after.request.state,
                State::Pending | State::Approved | State::Executed
            );
        if is_approved_by_all {
            let who = layout::who_decided(&after.request);
            let who = who.unwrap_or_else(|| "It has all its approvals".to_owned());
            return self.show_message(MessageKind::Info, format!("{who}.{advice}"));
        }
        let kind = if has_closed_by_itself(after) {
            MessageKind::Info
        } else {
            MessageKind::Error
        };
        self.show_message(kind, format!("{lead}: {}.{advice}", why_not_waiting(after)));
    }
}
