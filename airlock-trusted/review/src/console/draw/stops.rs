//! Draws the headings of steps and files, and the outline that lists them.

use airlock_proto::reviewer::Phase;
use airlock_proto::text::safe;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::list::{first_shown, selection_mark};
use super::rows::headline;
use super::{diff, theme};
use crate::console::state::{Console, Detail, Stop};
use crate::layout::{self, FileDiff, wrap};

#[derive(Clone, Copy)]
pub struct Stops<'a> {
    pub console: &'a Console,
    pub detail: &'a Detail,
    pub cursor: Option<Stop>,
    pub width: usize,
}

impl Stops<'_> {
    pub fn heading(&self, stop: Stop) -> Vec<Line<'static>> {
        match stop {
            Stop::Step(step) => {
                let (text, style) = self.step_text(step);
                headline(self.lead(stop), &text, style, self.width)
            }
            Stop::File { step, file } => {
                diff::heading(self.lead(stop), self.file(step, file), self.width)
            }
        }
    }

    /// The heading in one line, for the top of the pane while the rest of it scrolls.
    pub fn short_heading(&self, stop: Stop) -> Line<'static> {
        let lead = self.lead(stop);
        match stop {
            Stop::Step(step) => {
                let (text, style) = self.step_text(step);
                let room = self.width.saturating_sub(lead.width());
                lead + Span::styled(wrap::keep_start(&text, room), style)
            }
            Stop::File { step, file } => {
                diff::short_heading(lead, self.file(step, file), self.width)
            }
        }
    }

    /// Returns as many rows of the outline as fit around the cursor.
    pub fn outline(&self, height: usize) -> Vec<Line<'static>> {
        let stops = Stop::all(&self.detail.layout);
        let position = stops.iter().position(|stop| Some(*stop) == self.cursor);
        let first = first_shown(position.unwrap_or(0), stops.len(), height);
        let row = |&stop: &Stop| match stop {
            Stop::Step(_) => self.short_heading(stop),
            Stop::File { step, file } => self.file_row(stop, self.file(step, file)),
        };
        stops.iter().skip(first).take(height).map(row).collect()
    }

    fn file_row(&self, stop: Stop, file: &FileDiff) -> Line<'static> {
        let lead = self.lead(stop);
        let added = Span::styled(format!(" +{}", file.added), theme::GOOD);
        let removed = Span::styled(format!(" -{}", file.removed), theme::BAD);
        let room = self
            .width
            .saturating_sub(lead.width() + added.width() + removed.width() + 1);
        let marks: Vec<&str> = file.marks.iter().map(|mark| mark.word()).collect();
        let marks = wrap::keep_start(&marks.join(", "), room / 2);
        let room = room.saturating_sub(wrap::width(&marks));
        let path = wrap::keep_end(&file.path, room.saturating_sub(1));
        let style = if self.cursor == Some(stop) {
            theme::STRONG
        } else {
            theme::PLAIN
        };
        lead + Span::styled(wrap::pad_or_cut(&path, room), style)
            + Span::styled(marks, theme::WARNING)
            + added
            + removed
    }

    /// What stands before a heading: the cursor, and a step's box and number or a file's fold.
    fn lead(&self, stop: Stop) -> Line<'static> {
        let cursor = selection_mark(self.cursor == Some(stop));
        let steps = self.detail.reviews.len();
        let number = stop.step() + 1;
        let text = match stop {
            Stop::Step(step) => {
                let request = &self.detail.reviews[step].request;
                let tick = match request.phase {
                    Phase::Deciding if !self.detail.can_be_approved(request) => " - ",
                    Phase::Deciding if self.console.is_left_out(request.id) => "[ ]",
                    Phase::Deciding => "[x]",
                    _ => " - ",
                };
                let digits = steps.to_string().len();
                format!("{tick} {number:>digits$}. ")
            }
            Stop::File { .. } => {
                let is_folded = self.detail.reading.is_folded(stop);
                let fold = if is_folded { "▸" } else { "▾" };
                if steps > 1 {
                    format!("{fold} step {number} · ")
                } else {
                    format!("{fold} ")
                }
            }
        };
        cursor + Span::styled(text, theme::KEY)
    }

    fn step_text(&self, step: usize) -> (String, Style) {
        let request = &self.detail.reviews[step].request;
        let summary = safe(&request.summary);
        let state = match request.phase {
            Phase::Deciding if layout::has_own_vote(request) => "You approved",
            Phase::Deciding if layout::needs_the_page(request) => "Needs a passkey",
            Phase::Deciding if !request.may_approve() => "For others",
            Phase::Deciding if !self.detail.can_be_approved(request) => "After an earlier step",
            Phase::Deciding if self.console.is_left_out(request.id) => "Left out",
            Phase::Deciding if self.console.awaits_outcome(request.id) => "Decided",
            Phase::Deciding => return (summary, theme::STRONG),
            _ => layout::status(request).label,
        };
        (format!("{state} · {summary}"), theme::PLAIN)
    }

    fn file(&self, step: usize, file: usize) -> &FileDiff {
        &self.detail.layout.steps[step].diff[file]
    }
}
