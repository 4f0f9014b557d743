//! Puts the lines of a review in order, and remembers where each stretch of it starts.

use std::borrow::Cow;
use std::ops::Range;

use airlock_proto::text::safe;
use ratatui::text::Line;

use super::rows::{heading, headline};
use super::stops::Stops;
use super::theme;
use super::wrapped::{WrappedReview, WrappedSection};
use crate::console::state::{Anchor, Detail, Stop, Target};
use crate::layout::{Part, wrap};

/// How much room a review takes between its sections.
#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    GapsAndHeadings,
    Gaps,
    Tight,
}

pub struct Document<'a> {
    wrapped: &'a WrappedReview,
    stops: Stops<'a>,
    spacing: Spacing,
    /// Whether the last section had a heading, under which one without would seem to belong.
    is_under_heading: bool,
    pub lines: Vec<Cow<'a, Line<'static>>>,
    /// These are in order, and the first is at line 0.
    starts: Vec<(Anchor, usize)>,
    /// How many lines must have been on screen.
    pub required: usize,
    /// Each step whose subject starts with warnings, and their lines.
    pub subject_warnings: Vec<(usize, Range<usize>)>,
}

impl<'a> Document<'a> {
    /// Lays out the plans with as much spacing as lets them fit in `height`.
    pub fn fitting(wrapped: &'a WrappedReview, stops: Stops<'a>, height: usize) -> Self {
        let roomy = [Spacing::GapsAndHeadings, Spacing::Gaps].into_iter();
        roomy
            .map(|spacing| Self::of_plans(wrapped, stops, spacing))
            .find(|document| document.required <= height)
            .unwrap_or_else(|| Self::of_plans(wrapped, stops, Spacing::Tight))
    }

    pub fn of_plans(wrapped: &'a WrappedReview, stops: Stops<'a>, spacing: Spacing) -> Self {
        let mut document = Self {
            wrapped,
            stops,
            spacing,
            is_under_heading: false,
            lines: Vec::new(),
            starts: vec![(Anchor::Opening, 0)],
            required: 0,
            subject_warnings: Vec::new(),
        };
        if let Some(text) = introduction(stops.detail) {
            let parts = wrap::words(&text, wrapped.width).into_iter();
            document.add(parts.map(|part| Line::styled(part, theme::STRONG)));
        }
        for section in &wrapped.opening {
            document.add_section(section);
        }
        for step in 0..wrapped.steps.len() {
            document.add_step(step);
        }
        document.add_closing();
        document.required = document.lines.len();
        document
    }

    fn add_step(&mut self, step: usize) {
        let detail = self.stops.detail;
        let width = self.wrapped.width;
        self.add_gap();
        self.start(Stop::Step(step).anchor());
        self.is_under_heading = false;
        if detail.reviews.len() > 1 {
            self.add(self.stops.heading(Stop::Step(step)));
        } else {
            let summary = safe(&detail.reviews[step].request.summary);
            self.add(headline(Line::default(), &summary, theme::STRONG, width));
        }
        for section in &self.wrapped.steps[step].sections {
            let part = section.part;
            if part != Part::Summary {
                self.start(Anchor::Section { step, part });
            }
            self.add_section(section);
            if part == Part::Subject && section.warning_lines > 0 {
                let first = self.lines.len() - section.lines.len();
                let lines = first..first + section.warning_lines;
                self.subject_warnings.push((step, lines));
            }
        }
    }

    fn add_closing(&mut self) {
        let closing = &self.wrapped.closing;
        if closing.is_empty() {
            return;
        }
        self.add_gap();
        self.start(Anchor::Closing);
        self.add([heading("What they share", self.wrapped.width)]);
        for section in closing {
            self.add_borrowed(&section.lines);
        }
    }

    /// Adds what need not be read: the diffs, and then the commits' messages.
    pub fn add_optional(&mut self) {
        let wrapped = self.wrapped;
        let detail = self.stops.detail;
        let mut files = Stop::all(&detail.layout);
        files.retain(|stop| stop.is_file());
        if !files.is_empty() {
            self.add_gap();
            self.start(Anchor::DiffHeading);
            self.add([heading("Diff", wrapped.width)]);
        }
        for stop in files {
            self.start(stop.anchor());
            self.add(self.stops.heading(stop));
            if let Stop::File { step, file } = stop
                && !detail.reading.is_folded(stop)
            {
                self.add_borrowed(wrapped.file_lines(step, file));
            }
        }
        for (step, content) in wrapped.steps.iter().enumerate() {
            if content.appendix.is_empty() {
                continue;
            }
            self.add_gap();
            self.start(Anchor::Appendix { step });
            if wrapped.steps.len() > 1 {
                self.add([Line::styled(format!("Step {}", step + 1), theme::STRONG)]);
            }
            self.add_borrowed(&content.appendix);
        }
    }

    /// How many lines there are to scroll through. Blank ones at the end let the last file come to the top.
    pub fn length_in(&self, height: usize) -> usize {
        let mut starts = self.starts.iter();
        match starts.rfind(|(anchor, _)| matches!(anchor, Anchor::File { .. })) {
            Some((_, last_file)) if self.lines.len() > height => {
                self.lines.len().max(last_file + height)
            }
            _ => self.lines.len(),
        }
    }

    /// The line at which an anchor starts or, if the review lacks it, where it would start.
    pub fn line_of(&self, anchor: Anchor) -> usize {
        let next = self.starts.partition_point(|(start, _)| *start < anchor);
        let start = self.starts.get(next);
        start.map_or(self.lines.len(), |(_, line)| *line)
    }

    /// The stretch that a line belongs to, and the line at which that starts.
    pub fn anchor_at(&self, line: usize) -> (Anchor, usize) {
        let next = self.starts.partition_point(|(_, start)| *start <= line);
        self.starts[next.saturating_sub(1)]
    }

    pub fn lines_of(&self, stop: Stop) -> Range<usize> {
        let after = match stop {
            Stop::Step(step) => Stop::Step(step + 1).anchor(),
            Stop::File { step, file } => Anchor::File {
                step,
                file: file + 1,
            },
        };
        self.line_of(stop.anchor())..self.line_of(after)
    }

    /// The line after the last of a step, or `None` if there is no such step.
    pub fn end_of_step(&self, step: usize) -> Option<usize> {
        let end = self.lines_of(Stop::Step(step)).end.min(self.required);
        (step < self.wrapped.steps.len()).then_some(end)
    }

    fn add_section(&mut self, section: &'a WrappedSection) {
        let is_titled = !section.title.is_empty();
        let needs_heading = is_titled && !section.part.heading_is_optional();
        // Among several steps, a gap means that the next step begins.
        let is_roomy = self.spacing != Spacing::Tight && self.wrapped.steps.len() == 1;
        if is_titled && is_roomy {
            self.add_gap();
        }
        let has_room = is_roomy && self.spacing == Spacing::GapsAndHeadings;
        if needs_heading || (is_titled && (has_room || self.is_under_heading)) {
            self.add([heading(section.title, self.wrapped.width)]);
        }
        self.is_under_heading = needs_heading;
        self.add_borrowed(&section.lines);
    }

    fn add_gap(&mut self) {
        if self.spacing != Spacing::Tight && !self.lines.is_empty() {
            self.add([Line::default()]);
        }
    }

    fn start(&mut self, anchor: Anchor) {
        self.starts.push((anchor, self.lines.len()));
    }

    fn add(&mut self, lines: impl IntoIterator<Item = Line<'static>>) {
        self.lines.extend(lines.into_iter().map(Cow::Owned));
    }

    fn add_borrowed(&mut self, lines: &'a [Line<'static>]) {
        self.lines.extend(lines.iter().map(Cow::Borrowed));
    }
}

/// Says how the request or the steps on screen relate to others.
fn introduction(detail: &Detail) -> Option<String> {
    let count = detail.reviews.len();
    let place = detail.requests().find_map(|request| request.place);
    let is_ordered = detail
        .requests()
        .any(|request| request.place.is_some_and(|place| !place.independent));
    Some(match detail.target {
        Target::Batch(_) if is_ordered => {
            format!("A batch of {count} steps. Each runs only if those before it succeed.")
        }
        Target::Batch(_) => {
            format!("A batch of {count} steps. Each is tried, whatever becomes of the others.")
        }
        Target::Marked(_) if count == 1 => "The one marked request.".to_owned(),
        Target::Marked(_) if is_ordered => {
            format!(
                "{count} marked requests. Each is tried, but the steps of a batch keep their order."
            )
        }
        Target::Marked(_) => {
            format!("{count} marked requests. Each is tried, whatever becomes of the others.")
        }
        Target::Request(_) => {
            let place = place?;
            format!(
                "Step {} of {} in {}",
                place.step, place.step_count, place.batch
            )
        }
    })
}
