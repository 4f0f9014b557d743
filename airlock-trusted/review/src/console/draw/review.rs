//! Draws the part of a review that is scrolled into view, with its heading and its subject's warnings kept in sight.

use std::borrow::Cow;
use std::ops::Range;

use airlock_proto::reviewer::Subject;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::document::{Document, Spacing};
use super::stops::Stops;
use super::theme;
use super::wrapped::WrappedReview;
use crate::console::state::{Console, Detail, Place, Scroll, Stop, Tab, Viewport};
use crate::layout::{self, wrap};

/// Room for this many more lines is kept while a subject is fetched, so that the screen seldom shifts when it comes.
const USUAL_SUBJECT_LINES: usize = 2;

/// When scrolling stops at the end of a step, this many of its lines are still in view.
const LINES_OF_STEP_END: usize = 3;

pub struct ReviewPane<'a> {
    console: &'a Console,
    detail: &'a Detail,
    wrapped: &'a WrappedReview,
}

impl<'a> ReviewPane<'a> {
    pub fn new(console: &'a Console, detail: &'a Detail, wrapped: &'a WrappedReview) -> Self {
        Self {
            console,
            detail,
            wrapped,
        }
    }

    /// How many lines the plans take at the least.
    pub fn lines_needed(&self) -> usize {
        let stops = self.stops(None);
        let reviews = self.detail.reviews.iter();
        let loading = reviews.filter(|review| review.subject == Some(Subject::Loading));
        Document::of_plans(self.wrapped, stops, Spacing::Tight).required
            + loading.count() * USUAL_SUBJECT_LINES
    }

    pub fn draw(&self, buffer: &mut Buffer, area: Rect) -> Viewport {
        let mut height = usize::from(area.height);
        let cursor = self.detail.reading.place.cursor;
        let mut document = self.document(cursor, height);
        let warning = self.hidden_warning(&document, self.visible_lines(&document, height));
        let warning = warning.filter(|_| height > 2);
        height -= usize::from(warning.is_some());
        let visible = self.visible_lines(&document, height);
        let all_stops = Stop::all(&self.detail.layout);
        let scrolled_into = all_stops.iter().copied().find(|stop| {
            let lines = document.lines_of(*stop);
            lines.start < visible.start && lines.contains(&visible.start) && height > 2
        });
        let followed = follow(&document, &all_stops, cursor, &visible);
        if followed != cursor {
            document = self.document(followed, area.height.into());
        }

        let mut lines = document.lines[visible.clone()].to_vec();
        if let Some((stop, first)) = scrolled_into.zip(lines.first_mut()) {
            *first = Cow::Owned(self.stops(followed).short_heading(stop));
        }
        lines.resize(height, Cow::Owned(Line::default()));
        lines.extend(warning.map(Cow::Owned));
        for (row, line) in area.rows().zip(&lines) {
            buffer.set_line(row.x, row.y, line, row.width);
        }

        let (anchor, start) = document.anchor_at(visible.start);
        let scroll = Scroll {
            anchor,
            offset: (visible.start - start).cast_signed(),
            is_at_end: visible.start > 0 && visible.start + height == document.length_in(height),
        };
        let covered = usize::from(scrolled_into.is_some());
        let shown = visible.start + covered..visible.end;
        let is_end_shown = |step: &usize| {
            document
                .end_of_step(*step)
                .is_some_and(|end| shown.contains(&(end - 1)))
        };
        let newly_shown = (self.detail.steps_shown..).take_while(is_end_shown).count();
        Viewport {
            steps_shown: self.detail.steps_shown + newly_shown,
            top: shown.start,
            height: height - covered,
            lines: document.length_in(height),
            required: document.required,
            place: Some(Place {
                scroll,
                cursor: followed,
            }),
        }
    }

    fn stops(&self, cursor: Option<Stop>) -> Stops<'a> {
        Stops {
            console: self.console,
            detail: self.detail,
            cursor,
            width: self.wrapped.width,
        }
    }

    fn document(&self, cursor: Option<Stop>, height: usize) -> Document<'a> {
        let mut document = Document::fitting(self.wrapped, self.stops(cursor), height);
        document.add_optional();
        document
    }

    fn visible_lines(&self, document: &Document, height: usize) -> Range<usize> {
        let scroll = self.detail.reading.place.scroll;
        let stops_early = self.console.tab == Tab::Queue
            && self.detail.stops_at_plan_end()
            && scroll.anchor.is_required();
        let last_top = if stops_early {
            let unseen_end = document.end_of_step(self.detail.steps_shown);
            let at_step_end =
                unseen_end.map(|end| end.saturating_sub(LINES_OF_STEP_END.min(height)));
            let at_plan_end = document.required.saturating_sub(height);
            at_plan_end.min(at_step_end.unwrap_or(usize::MAX))
        } else {
            document.length_in(height).saturating_sub(height)
        };
        let wanted = if scroll.is_at_end {
            usize::MAX
        } else {
            let start = document.line_of(scroll.anchor);
            start.saturating_add_signed(scroll.offset)
        };
        let top = wanted.min(last_top);
        top..document.lines.len().min(top + height)
    }

    /// A subject may arrive after the reviewer has scrolled past its place, so its warnings are repeated above the
    /// keys whenever they are out of view.
    fn hidden_warning(&self, document: &Document, visible: Range<usize>) -> Option<Line<'static>> {
        if self.console.tab != Tab::Queue || !self.detail.phase().awaits_reviewer() {
            return None;
        }
        let chosen = self.console.chosen(self.detail);
        let mut hidden = Vec::new();
        for (step, lines) in &document.subject_warnings {
            let review = &self.detail.reviews[*step];
            let is_chosen = chosen.iter().any(|one| one.request.id == review.request.id);
            // A heading may cover the first visible line.
            let is_in_view = visible.start < lines.start && lines.end <= visible.end;
            if is_chosen && !is_in_view {
                let texts = review.subject.iter().flat_map(layout::subject_warnings);
                let texts = texts.chain(layout::unread_warning(review));
                hidden.extend(texts.map(|text| (step + 1, text)));
            }
        }
        let ((number, text), others) = hidden.split_first()?;
        let text = match self.detail.reviews.len() {
            1 => format!("! {text}"),
            _ => format!("! Step {number}: {text}"),
        };
        let more = match others.len() {
            0 => String::new(),
            count => format!(" (+{count} more)"),
        };
        let room = self.wrapped.width.saturating_sub(more.len());
        let text = wrap::keep_start(&text, room) + &more;
        Some(Line::styled(text, theme::WARNING.bold()))
    }
}

/// Keeps the cursor on something that is in view. It goes to a file only once that fills the top of the pane.
fn follow(
    document: &Document,
    stops: &[Stop],
    cursor: Option<Stop>,
    visible: &Range<usize>,
) -> Option<Stop> {
    let is_in_view = |stop: &Stop| {
        let lines = document.lines_of(*stop);
        lines.start < visible.end && visible.start < lines.end
    };
    let may_take_cursor =
        |stop: &Stop| !stop.is_file() || document.lines_of(*stop).contains(&visible.start);
    let mut others = stops.iter().copied().filter(is_in_view);
    cursor
        .filter(is_in_view)
        .or_else(|| others.find(may_take_cursor))
}
