//! Supplies the data for the templates, which escape all markup. Raw text goes through [`plain`] first.

use airlock_proto::request::State;
use airlock_proto::reviewer::{Bypass, Overview, Phase, Review, Summary};
pub use airlock_proto::text::safe as plain;
use askama::Template;
use jiff::Timestamp;

use super::refusal::Refusal;
use crate::layout::{self, Section, StatusKind, Tone};

pub fn html(template: &impl Template) -> Result<String, Refusal> {
    template.render().map_err(Refusal::internal)
}

/// Holds the parts of the page that are pushed when something changes.
#[derive(Template)]
#[template(path = "live.html")]
pub struct Live<'a> {
    overview: &'a Overview,
    reviewer: &'a str,
    rows: Vec<Row<'a>>,
    /// The bar on every page counts down this bypass, which is the last to end.
    longest: Option<&'a Bypass>,
    /// Countdowns go by the daemon's clock, whatever the phone's says.
    now: Timestamp,
}

impl<'a> Live<'a> {
    pub fn of(overview: &'a Overview, reviewer: &'a str) -> Self {
        let rows = overview.queue.iter().map(Row).collect();
        let longest = overview
            .bypasses
            .iter()
            .max_by_key(|bypass| bypass.expires_at);
        Self {
            overview,
            reviewer,
            rows,
            longest,
            now: Timestamp::now(),
        }
    }
}

#[derive(Template)]
#[template(path = "history.html")]
pub struct HistoryRows<'a> {
    pub rows: Vec<Row<'a>>,
    pub next: Option<u64>,
}

pub struct Row<'a>(pub &'a Summary);

impl Row<'_> {
    /// Returns a short status, and the CSS class that colours it.
    fn status(&self) -> (&'static str, &'static str) {
        let status = layout::status(self.0);
        let class = match status.kind {
            StatusKind::Waiting => "wait",
            StatusKind::Busy => "busy",
            StatusKind::Urgent | StatusKind::Bad => "bad",
            StatusKind::Good => "good",
            StatusKind::Quiet => "quiet",
        };
        (status.label, class)
    }
}

#[derive(Template)]
#[template(path = "request.html")]
pub struct Request<'a> {
    review: &'a Review,
    row: Row<'a>,
    sections: Vec<Section>,
    appendix: Vec<Section>,
}

impl<'a> Request<'a> {
    pub fn of(review: &'a Review) -> Self {
        Self {
            review,
            row: Row(&review.request),
            sections: layout::sections(review),
            appendix: layout::appendix(review),
        }
    }

    /// Only the link that the registry made is drawn as a link. An address in an agent's text stays text.
    fn is_link(&self, row: &layout::Row) -> bool {
        row.tone == Tone::Link
            && row.text.starts_with("https://")
            && self.review.link.as_ref() == Some(&row.text)
    }

    fn can_verify(&self) -> bool {
        !self.review.attempts.is_empty()
            && self.review.plan.is_some()
            && self.review.request.phase != Phase::Running
    }

    /// Says what became of a request that awaits no decision, and who decided it where.
    fn outcome(&self) -> String {
        let what = match self.review.request.state {
            State::Pending | State::Approved => "Running now.",
            State::Executed => "It ran and succeeded.",
            State::Denied => "Nothing ran.",
            State::Expired => "It expired, and nothing ran.",
            State::Cancelled => "The agent withdrew it, or its session ended. Nothing ran.",
            State::Closed => "There will be no more attempts.",
            State::ManuallyExecuted => "A reviewer did it by hand.",
        };
        let decision = self.review.transitions.iter().rev().find_map(|transition| {
            let verb = match transition.state {
                State::Approved => "Approved",
                State::Denied => "Denied",
                _ => "Closed",
            };
            Some(format!(
                "{verb} by {} ({}). ",
                transition.reviewer.as_ref()?,
                transition.source?
            ))
        });
        let mut text = decision.unwrap_or_default() + what;
        if let Some(happened) = layout::what_happened(self.review) {
            text = format!("{text} {happened}");
        }
        text
    }
}

/// Describes what a bypass with the exact arguments of this request would cover.
pub fn exact_coverage(review: &Review) -> Vec<layout::Row> {
    let offers = review.bypass_offers.iter();
    offers
        .flat_map(|offer| layout::coverage(review, offer))
        .flat_map(|section| section.rows)
        .collect()
}

pub fn class(tone: &Tone) -> &'static str {
    match tone {
        Tone::Headline => "headline",
        Tone::Plain | Tone::Prose => "plain",
        Tone::Claim | Tone::Fetched => "claim",
        Tone::Warning => "warning",
        Tone::Exact => "exact",
        Tone::Quiet | Tone::Link => "quiet",
        Tone::Added => "added",
        Tone::Removed => "removed",
        Tone::Context => "context",
        Tone::Marker => "marker",
    }
}
