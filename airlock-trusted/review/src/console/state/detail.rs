//! Tracks how much of the opened request has been on screen, and for how long.

use std::rc::Rc;
use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Review};

use super::Purpose;
use crate::layout::{self, Section};

/// A key pressed this soon after a request appears was on its way before the reviewer saw the
/// request.
pub(super) const MIN_TIME_ON_SCREEN: Duration = Duration::from_millis(500);
/// A key pressed this soon after the end of the plan appears can't be a response to it.
const MIN_TIME_AT_END: Duration = Duration::from_millis(100);

/// The part of the scrolling pane that a frame showed, measured in lines.
#[derive(Clone, Copy)]
pub struct Viewport {
    pub top: usize,
    pub height: usize,
    pub lines: usize,
    /// How many lines must be seen before a decision. The remaining lines, such as a diff, are
    /// optional.
    pub required: usize,
}

impl Viewport {
    /// Returns how many required lines are below the visible part.
    pub fn required_below(self) -> usize {
        self.required.saturating_sub(self.top + self.height)
    }

    pub fn max_scroll(self) -> usize {
        self.lines.saturating_sub(self.height)
    }
}

/// The state of the report that tells the daemon that the plan was seen.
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
    /// When the request last came on screen, or `None` while it is off screen.
    shown_at: Option<Instant>,
    end_shown_at: Option<Instant>,
    report: Report,
    is_outdated: bool,
}

impl Detail {
    /// Opens a review. The reading progress of `before` is kept if its text and plan are identical.
    pub fn new(review: Review, before: Option<&Detail>) -> Self {
        let sections: Rc<[Section]> = layout::sections(&review).into();
        let same = before
            .filter(|old| old.sections == sections && old.review.plan_digest == review.plan_digest);
        let scroll = same.map_or(0, |old| old.scroll);
        let end_shown_at = same.and_then(|old| old.end_shown_at);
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

    /// Discards the binding, so that the request is opened again.
    pub fn mark_outdated(&mut self) {
        self.is_outdated = true;
        self.review.binding = None;
    }

    /// Records what a frame showed. Returns the report for the daemon the first time that the end
    /// of the plan has been shown.
    pub fn on_drawn(
        &mut self,
        viewport: Option<Viewport>,
        now: Instant,
    ) -> Option<(Purpose, Command)> {
        self.shown_at = viewport.map(|_| self.shown_at.unwrap_or(now));
        let viewport = viewport?;
        if viewport.required_below() == 0 && !self.was_read() {
            self.end_shown_at = Some(now);
            if !self.appendix.is_empty() {
                self.scroll = viewport.top;
            }
        }
        if !self.was_read() || self.report != Report::Unsent || self.review.obstacle.is_some() {
            return None;
        }
        let binding = self.review.binding?;
        let plan_digest = self.review.plan_digest?;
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

    pub fn on_report_answered(&mut self, binding: Digest, accepted: bool) {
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

    /// Whether scrolling must stop at the end of the plan. It stops there once, so that a jump to
    /// the end of a diff can't skip it.
    pub fn stops_at_plan_end(&self) -> bool {
        !self.was_read() && self.review.request.phase.awaits_reviewer()
    }

    pub fn was_read(&self) -> bool {
        self.end_shown_at.is_some()
    }

    /// Returns the time from which the approve or retry key is accepted.
    pub fn armed_at(&self) -> Option<Instant> {
        Some((self.shown_at? + MIN_TIME_ON_SCREEN).max(self.end_shown_at? + MIN_TIME_AT_END))
    }

    /// Checks that the plan had been on screen long enough when a key was read at `at`.
    pub fn check_seen(&self, at: Instant) -> Result<(), &'static str> {
        if self.end_shown_at.is_none_or(|shown| at < shown) {
            Err("the end of the plan has not been on screen. Press Space.")
        } else if self.armed_at().is_none_or(|armed| at < armed) {
            Err("the plan has only just appeared. Read it, then press again.")
        } else {
            Ok(())
        }
    }
}
