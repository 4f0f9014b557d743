//! An opened request, and how much of it has been on screen for how long.

use std::rc::Rc;
use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;

use super::Purpose;
use crate::review::layout::{self, Section};
use airlock_proto::reviewer::{Command, Review};

/// A key this soon after a request appears was on its way before the reviewer saw it.
pub(super) const FIRST_LOOK: Duration = Duration::from_millis(500);
/// Nor can a key this soon after the end of the plan scrolls into view be an answer to it.
const LAST_LOOK: Duration = Duration::from_millis(100);

/// What a frame showed of the scrolling pane, in lines.
#[derive(Clone, Copy)]
pub struct Viewport {
    pub top: usize,
    pub height: usize,
    pub lines: usize,
    /// How many of them must be seen before a decision. A diff may follow.
    pub due: usize,
}

impl Viewport {
    /// The lines that are due and further down.
    pub fn below(self) -> usize {
        self.due.saturating_sub(self.top + self.height)
    }

    pub fn last_top(self) -> usize {
        self.lines.saturating_sub(self.height)
    }
}

/// How far the daemon has been told that the plan was seen.
#[derive(Clone, Copy, PartialEq)]
enum Report {
    Unsent,
    Sent,
    Accepted,
    Refused,
}

pub struct Detail {
    pub review: Review,
    pub sections: Rc<[Section]>,
    pub appendix: Vec<Section>,
    pub scroll: usize,
    /// Since when it has been on screen without a break.
    shown_at: Option<Instant>,
    end_shown_at: Option<Instant>,
    report: Report,
    is_outdated: bool,
}

impl Detail {
    /// What was read of `before` still counts if it is the very same text and plan.
    pub fn new(review: Review, before: Option<&Detail>) -> Self {
        let sections: Rc<[Section]> = layout::sections(&review).into();
        let same = before
            .filter(|old| old.sections == sections && old.review.plan_digest == review.plan_digest);
        let (scroll, end_shown_at) = same.map_or((0, None), |old| (old.scroll, old.end_shown_at));
        let appendix = layout::appendix(&review);
        Self {
            review,
            sections,
            appendix,
            scroll,
            shown_at: None,
            end_shown_at,
            report: Report::Unsent,
            is_outdated: false,
        }
    }

    pub fn id(&self) -> RequestId {
        self.review.request.id
    }

    pub fn is_current(&self, revision: u64) -> bool {
        !self.is_outdated && self.review.request.revision >= revision
    }

    /// Gives up the binding, and has the request opened again.
    pub fn outdate(&mut self) {
        self.is_outdated = true;
        self.review.binding = None;
    }

    /// Gives the report to send, the first time that the end of the plan is known to have been shown.
    pub fn drawn(
        &mut self,
        viewport: Option<Viewport>,
        now: Instant,
    ) -> Option<(Purpose, Command)> {
        self.shown_at = viewport.map(|_| self.shown_at.unwrap_or(now));
        let viewport = viewport?;
        if viewport.below() == 0 && !self.was_read() {
            self.end_shown_at = Some(now);
            if !self.appendix.is_empty() {
                self.scroll = viewport.top;
            }
        }
        let is_due =
            self.was_read() && self.report == Report::Unsent && self.review.obstacle.is_none();
        let (binding, plan_digest) = self
            .review
            .binding
            .zip(self.review.plan_digest)
            .filter(|_| is_due)?;
        self.report = Report::Sent;
        Some((
            Purpose::Ready(binding),
            Command::Ready {
                id: self.id(),
                binding,
                plan_digest,
            },
        ))
    }

    pub fn reported(&mut self, binding: Digest, accepted: bool) {
        if self.review.binding == Some(binding) {
            self.report = if accepted {
                Report::Accepted
            } else {
                Report::Refused
            };
        }
    }

    pub fn is_reporting(&self) -> bool {
        self.report == Report::Sent && self.review.binding.is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.report == Report::Accepted
    }

    /// Scrolling stops once at the end of the plan, so that no jump to the end of a diff passes over it.
    pub fn stops_at_plan_end(&self) -> bool {
        !self.was_read() && self.review.request.phase.awaits_reviewer()
    }

    pub fn was_read(&self) -> bool {
        self.end_shown_at.is_some()
    }

    pub fn armed_at(&self) -> Option<Instant> {
        Some((self.shown_at? + FIRST_LOOK).max(self.end_shown_at? + LAST_LOOK))
    }

    /// Whether a key that was read at `at` can have been meant for this plan.
    pub fn seen_by(&self, at: Instant) -> Result<(), &'static str> {
        if self.end_shown_at.is_none_or(|shown| at < shown) {
            Err("the end of the plan has not been on screen. Press Space.")
        } else if self.armed_at().is_none_or(|armed| at < armed) {
            Err("the plan has only just appeared. Read it, then press again.")
        } else {
            Ok(())
        }
    }
}
