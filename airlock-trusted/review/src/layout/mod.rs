//! Lays reviews out as rows of safe text, so that every view shows the same thing in the same order.

mod bypass;
mod changes;
mod command;
mod content;
mod diff;
mod edits;
mod placeholders;
mod plain_text;
mod request;
mod rows;
mod sentences;
mod status;
mod subject;
mod times;
mod together;
mod votes;
pub mod wrap;

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Review;

pub use self::bypass::{PROPOSED_SECONDS, PROPOSED_USES, bypass_limits, coverage, stays_free};
pub use self::diff::{DiffLine, FileDiff, FileMark, Hunk, LineKind};
pub use self::plain_text::PlainText;
pub use self::request::{Preview, preview};
pub use self::rows::{Frame, Part, Row, Section, Tone};
pub use self::sentences::{effect, ended_by, ending, failure, outcome, what_happened, who_decided};
pub use self::status::{Status, StatusKind, status, status_of_all, tally};
pub use self::subject::{subject, subject_warnings, unread_warning};
pub use self::times::local_time;
pub use self::votes::{
    can_be_approved, has_own_vote, is_last_approval, listed, needs_the_page, restriction_in_brief,
    runs_only_after, special_tally, vote_stored, votes_in_brief, votes_in_full, waits_for_others,
    what_it_would_need,
};

/// One request, or several that are reviewed together.
///
/// A view shows `opening`, the `sections` of each step, and `closing`, in that order. It may report the plans as
/// seen once the last of those rows has been on screen. A subject that arrives later doesn't undo that.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The warnings and approvals that several steps share. A single request has none.
    pub opening: Vec<Section>,
    pub steps: Vec<Step>,
    /// When the subjects were fetched, who asks and why, and the commands, where several steps share them. A single request has none.
    pub closing: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: RequestId,
    /// Its place among the steps, counted from 1.
    pub number: usize,
    /// These are in the order of [`Part`], and the first starts with the headline.
    pub sections: Vec<Section>,
    /// The files of a push. They need not have been on screen, and neither need `appendix` or `raw`.
    pub diff: Vec<FileDiff>,
    /// The messages of a push, and the commits that it inherits.
    pub appendix: Vec<Section>,
    /// Each word of the command in a row of its own, and the input exactly as it is sent.
    pub raw: Vec<Section>,
}

impl Layout {
    pub fn of(review: &Review) -> Self {
        Self::together(std::slice::from_ref(review))
    }

    /// Lays out the steps of a batch, or the requests that a reviewer marked, in the order given.
    pub fn together(reviews: &[Review]) -> Self {
        let steps = reviews.iter().zip(1..);
        let mut layout = Self {
            opening: Vec::new(),
            steps: steps
                .map(|(review, number)| request::step(review, number))
                .collect(),
            closing: Vec::new(),
        };
        if reviews.len() > 1 {
            together::share(&mut layout, reviews);
        }
        layout
    }

    /// Every section that comes before the diffs, in order.
    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        let steps = self.steps.iter().flat_map(|step| &step.sections);
        self.opening.iter().chain(steps).chain(&self.closing)
    }

    /// Whether a reviewer who has read `other` has read all that this one requires.
    pub fn requires_same_as(&self, other: &Self) -> bool {
        let is_required = |section: &&Section| section.part.must_be_seen();
        let required = self.sections().filter(is_required);
        required.eq(other.sections().filter(is_required))
    }
}
