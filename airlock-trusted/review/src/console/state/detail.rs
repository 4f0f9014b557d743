//! Holds the opened review, and tracks how much of it has been on screen and for how long.

use std::rc::Rc;
use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Command, Phase, Review, Shown, Summary};

use super::entry::phase_of_all;
use super::subjects::Subjects;
use super::{Place, Purpose, Reading, Stop, Target};
use crate::layout::{self, Layout};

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
    /// Where that was in the review, if the pane showed one.
    pub place: Option<Place>,
    /// How many of the first steps have had their end on screen, this frame included.
    pub steps_shown: usize,
}

impl Viewport {
    /// Returns how many required lines are below the visible part.
    pub fn required_below(self) -> usize {
        self.required.saturating_sub(self.top + self.height)
    }

    /// Whether all the required lines are above the visible part.
    pub fn is_past_required(self) -> bool {
        self.top >= self.required
    }

    pub fn shows_last_required(self) -> bool {
        self.required_below() == 0 && !self.is_past_required()
    }

    pub fn max_scroll(self) -> usize {
        self.lines.saturating_sub(self.height)
    }
}

/// The state of the report that tells the daemon that the plans were seen.
#[derive(Clone, Copy, PartialEq)]
enum Report {
    Unsent,
    /// The report is known by the first binding that it names.
    Sent(Digest),
    Accepted,
    Refused,
}

pub struct Detail {
    pub target: Target,
    /// There is one for each step of the layout.
    pub reviews: Vec<Review>,
    pub layout: Rc<Layout>,
    pub reading: Reading,
    /// How many of the first steps have had their end on screen. Those that have ended need not.
    pub steps_shown: usize,
    /// When the review last came on screen, or `None` while it is off screen.
    shown_at: Option<Instant>,
    end_shown_at: Option<Instant>,
    report: Report,
    is_outdated: bool,
}

impl Detail {
    pub fn new(target: Target, reviews: Vec<Review>) -> Self {
        let mut phases = reviews.iter().map(|review| review.request.phase);
        let first_open = phases.position(|phase| phase != Phase::Final).unwrap_or(0);
        let layout = Layout::together(&reviews);
        let mut reading = Reading::default();
        // The opening has the warnings of every step, so it is never skipped.
        if first_open > 0 && layout.opening.is_empty() {
            reading.jump_to(Stop::Step(first_open));
        }
        Self {
            target,
            layout: layout.into(),
            reviews,
            reading,
            steps_shown: first_open,
            shown_at: None,
            end_shown_at: None,
            report: Report::Unsent,
            is_outdated: false,
        }
    }

    /// Whether both ask for the same decision on the same text and plans.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let facts = |review: &Review| (review.request.id, review.request.phase, review.plan_digest);
        let own_facts = self.reviews.iter().map(facts);
        own_facts.eq(other.reviews.iter().map(facts)) && self.layout.requires_same_as(&other.layout)
    }

    pub(super) fn keep_progress_of(&mut self, same: &Self) {
        self.reading = same.reading.clone();
        self.steps_shown = same.steps_shown;
        self.end_shown_at = same.end_shown_at;
    }

    /// Shows the subjects that have arrived. That changes nothing about what was read, or when.
    pub(super) fn show_subjects(&mut self, subjects: &Subjects) {
        if subjects.fill_in(&mut self.reviews) {
            self.layout = Layout::together(&self.reviews).into();
        }
    }

    /// Returns the review, unless this is one of a batch or of marked requests.
    pub fn single(&self) -> Option<&Review> {
        let is_single = matches!(self.target, Target::Request(_));
        self.reviews.first().filter(|_| is_single)
    }

    /// The review that a key for one request applies to. Among several, it is the one under the cursor.
    pub fn focused(&self) -> Option<&Review> {
        match self.reviews.as_slice() {
            [only] => Some(only),
            several => several.get(self.reading.place.cursor.map(Stop::step)?),
        }
    }

    pub fn requests(&self) -> impl Iterator<Item = &Summary> {
        self.reviews.iter().map(|review| &review.request)
    }

    pub fn phase(&self) -> Phase {
        match self.single() {
            Some(review) => review.request.phase,
            None => phase_of_all(self.requests()),
        }
    }

    pub fn reviews_in(&self, phase: Phase) -> impl Iterator<Item = &Review> {
        let reviews = self.reviews.iter();
        reviews.filter(move |review| review.request.phase == phase)
    }

    pub fn can_be_approved(&self, request: &Summary) -> bool {
        layout::can_be_approved(request, self.requests())
    }

    /// The daemon's reason for the first request that this login may not approve.
    pub(super) fn restriction(&self) -> Option<&str> {
        let mut restrictions = self.requests().flat_map(|request| &request.restriction);
        Some(&restrictions.next()?.why)
    }

    pub(super) fn pending_ids(&self) -> Vec<RequestId> {
        let pending = self.reviews_in(Phase::Deciding);
        pending.map(|review| review.request.id).collect()
    }

    pub(super) fn is_current<'a>(&self, mut listed: impl Iterator<Item = &'a Summary>) -> bool {
        let is_newer = |listed: &Summary| {
            // A hold comes and goes with another step, and who may approve with the roles and accounts. Neither
            // brings a new revision.
            let differs = |own: &Summary| {
                own.held_by != listed.held_by
                    || own.approvals != listed.approvals
                    || own.restriction != listed.restriction
            };
            let is_behind = |own: &Summary| {
                own.revision < listed.revision || (own.revision == listed.revision && differs(own))
            };
            self.requests()
                .any(|own| own.id == listed.id && is_behind(own))
        };
        !self.is_outdated && !listed.any(is_newer)
    }

    /// Discards the bindings, so that the review is opened again.
    pub(super) fn mark_outdated(&mut self) {
        self.is_outdated = true;
        self.discard_bindings();
    }

    pub(super) fn discard_bindings(&mut self) {
        for review in &mut self.reviews {
            review.binding = None;
        }
    }

    /// Records what a frame showed. Returns the report for the daemon the first time that the end
    /// of the plans has been shown.
    pub(super) fn on_drawn(
        &mut self,
        viewport: Option<Viewport>,
        now: Instant,
    ) -> Option<(Purpose, Command)> {
        self.shown_at = viewport.map(|_| self.shown_at.unwrap_or(now));
        let viewport = viewport?;
        self.steps_shown = viewport.steps_shown;
        if viewport.shows_last_required() && self.steps_shown == self.reviews.len() {
            self.end_shown_at.get_or_insert(now);
        }
        if !self.was_read() || self.report != Report::Unsent {
            return None;
        }
        let requests: Vec<Shown> = self
            .reviews_in(self.phase())
            .filter(|review| review.obstacle.is_none() && review.request.may_approve())
            .filter_map(Review::shown)
            .collect();
        let Shown {
            id,
            binding,
            plan_digest,
        } = *requests.first()?;
        self.report = Report::Sent(binding);
        let command = match self.target {
            Target::Request(_) => Command::Ready {
                id,
                binding,
                plan_digest,
            },
            Target::Batch(_) | Target::Marked(_) => Command::ReadyTogether { requests },
        };
        Some((Purpose::Ready(binding), command))
    }

    pub(super) fn on_report_answered(&mut self, binding: Digest, accepted: bool) {
        if self.report == Report::Sent(binding) {
            self.report = if accepted {
                Report::Accepted
            } else {
                Report::Refused
            };
        }
    }

    pub(super) fn is_reporting(&self) -> bool {
        matches!(self.report, Report::Sent(_)) && !self.is_outdated
    }

    pub(super) fn is_ready(&self) -> bool {
        self.report == Report::Accepted
    }

    /// Whether scrolling must stop at the end of each plan. It stops there once, so that a jump to
    /// the end of a diff or of a batch can't skip it.
    pub fn stops_at_plan_end(&self) -> bool {
        let mut waiting = self.reviews_in(self.phase());
        !self.was_read()
            && self.phase().awaits_reviewer()
            && waiting.any(|review| review.request.may_approve())
    }

    pub fn was_read(&self) -> bool {
        self.end_shown_at.is_some()
    }

    /// Returns the time from which the approve or retry key is accepted.
    pub(super) fn armed_at(&self) -> Option<Instant> {
        Some((self.shown_at? + MIN_TIME_ON_SCREEN).max(self.end_shown_at? + MIN_TIME_AT_END))
    }

    /// Checks that the plan had been on screen long enough when a key was read at `at`.
    pub(super) fn check_seen(&self, at: Instant) -> Result<(), &'static str> {
        if self.end_shown_at.is_none_or(|shown| at < shown) {
            Err(if self.reading.place.scroll.anchor.is_required() {
                "the end of the plan has not been on screen. Press Space."
            } else {
                "the end of the plan has not been on screen. Press g to go back to the plan."
            })
        } else if self.armed_at().is_none_or(|armed| at < armed) {
            Err("the plan has only just appeared. Read it, then press again.")
        } else {
            Ok(())
        }
    }
}
