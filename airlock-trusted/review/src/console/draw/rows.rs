//! Turns the rows of a layout into lines of one width, with nothing left out.

use jiff::ZonedDateTime;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme;
use crate::layout::wrap::{self, CONTINUATION_MARK};
use crate::layout::{Part, Row, Section, Tone};

/// A longer label gets a line of its own.
const WIDEST_LABEL: usize = 12;

/// Wraps rows so that their labels line up.
pub struct RowWrapper<'a> {
    width: usize,
    label_width: usize,
    clock: &'a ZonedDateTime,
}

impl<'a> RowWrapper<'a> {
    pub fn for_sections<'s>(
        sections: impl IntoIterator<Item = &'s Section>,
        width: usize,
        clock: &'a ZonedDateTime,
    ) -> Self {
        let rows = sections.into_iter().flat_map(|section| &section.rows);
        let labels = rows.map(|row| wrap::width(&row.label));
        let fitting = labels.filter(|&label| label <= WIDEST_LABEL.min(width / 3));
        Self {
            width,
            label_width: fitting.max().unwrap_or(0).max(1),
            clock,
        }
    }

    /// Wraps some of the rows of a section of this part.
    pub fn lines(&self, part: Part, rows: &[Row]) -> Vec<Line<'static>> {
        rows.iter()
            .flat_map(|row| self.row_lines(part, row))
            .collect()
    }

    fn row_lines(&self, part: Part, row: &Row) -> Vec<Line<'static>> {
        let (label_style, text_style) = theme::for_tone(row.tone);
        if row.tone == Tone::Headline {
            let text = row.text_with_time(self.clock);
            return headline(Line::default(), &text, text_style, self.width);
        }
        let mut lines = Vec::new();
        let mut label = row.label.as_str();
        if wrap::width(label) > self.label_width {
            let parts = wrap::exact(label, self.width).into_iter();
            lines.extend(parts.map(|part| Line::styled(part, label_style)));
            label = "";
        }
        let edge = row
            .frame
            .map(|frame| Span::styled(format!("{} ", frame.edge()), theme::for_frame(frame)));
        let edge = edge.unwrap_or_default();
        let room = self
            .width
            .saturating_sub(self.label_width + 1 + edge.width());
        let parts = row.wrapped(part, self.clock, room);
        let continuations = std::iter::repeat((CONTINUATION_MARK, theme::QUIET));
        let leads = std::iter::once((label, label_style)).chain(continuations);
        for ((lead, lead_style), text) in leads.zip(parts) {
            let padding = " ".repeat(self.label_width - wrap::width(lead));
            let lead = Span::styled(format!("{padding}{lead} "), lead_style);
            lines.push(lead + edge.clone() + Span::styled(text, text_style));
        }
        lines
    }
}

/// Wraps a text that stands outside the column of labels, after whatever marks it.
pub fn headline(lead: Line<'static>, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let indent = lead.width().max(2);
    let continuation = format!("{}{CONTINUATION_MARK} ", " ".repeat(indent - 2));
    let continuation = Line::from(Span::styled(continuation, theme::QUIET));
    let leads = std::iter::once(lead).chain(std::iter::repeat(continuation));
    let parts = leads.zip(wrap::words(text, width.saturating_sub(indent)));
    parts
        .map(|(lead, part)| lead + Span::styled(part, style))
        .collect()
}

pub fn heading(title: &str, width: usize) -> Line<'static> {
    let rule = "─".repeat(width.saturating_sub(wrap::width(title) + 1));
    Span::styled(title.to_owned(), theme::KEY) + Span::styled(format!(" {rule}"), theme::QUIET)
}

/// Returns the lines of sections that are read by themselves, each under its heading.
pub fn page(sections: &[Section], width: usize, clock: &ZonedDateTime) -> Vec<Line<'static>> {
    let wrapper = RowWrapper::for_sections(sections, width, clock);
    let mut lines = Vec::new();
    for section in sections {
        if !section.title.is_empty() {
            lines.push(heading(section.title, width));
        } else if !lines.is_empty() {
            lines.push(Line::default());
        }
        lines.extend(wrapper.lines(section.part, &section.rows));
    }
    lines
}
