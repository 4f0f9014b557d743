//! Turns the sections of a review into lines of one width, with nothing left out.

use ratatui::text::{Line, Span};

use super::{theme, wrap};
use crate::layout::{Row, Section, Tone};

/// This mark replaces the label on a line that continues the row above.
const CONTINUATION_MARK: &str = "↳";
const WIDEST_LABEL: usize = 14;
/// These sections are clear from their labels alone, so their headings are optional.
const OPTIONAL_HEADINGS: [&str; 2] = ["Command", "Body"];

/// Returns the lines of the sections, each under its heading. The optional headings are left out if
/// that makes the plan fit without scrolling.
pub fn lines(sections: &[Section], width: usize, height: usize) -> Vec<Line<'static>> {
    let labels = sections
        .iter()
        .flat_map(|section| &section.rows)
        .map(|row| wrap::width(&row.label));
    let label_width = labels
        .filter(|&label| label <= WIDEST_LABEL.min(width / 3))
        .max()
        .unwrap_or(0)
        .max(1);
    let bodies: Vec<Vec<Line>> = sections
        .iter()
        .map(|section| {
            section
                .rows
                .iter()
                .flat_map(|row| row_lines(row, label_width, width))
                .collect()
        })
        .collect();
    let spare = height.checked_sub(bodies.iter().map(Vec::len).sum());
    let headings = sections
        .iter()
        .filter(|section| !section.title.is_empty())
        .count();
    let optional = sections
        .iter()
        .filter(|section| OPTIONAL_HEADINGS.contains(&section.title))
        .count();
    let is_compact = spare.is_some_and(|spare| (headings - optional..headings).contains(&spare));
    let mut lines = Vec::new();
    for (Section { title, .. }, body) in sections.iter().zip(bodies) {
        let omits_heading = title.is_empty() || (is_compact && OPTIONAL_HEADINGS.contains(title));
        if !omits_heading {
            if spare >= Some(2 * headings) {
                lines.push(Line::default());
            }
            let rule = "─".repeat(width.saturating_sub(title.len() + 1));
            lines.push(
                Span::styled(*title, theme::KEY) + Span::styled(format!(" {rule}"), theme::QUIET),
            );
        }
        lines.extend(body);
    }
    lines
}

fn row_lines(row: &Row, label_width: usize, width: usize) -> Vec<Line<'static>> {
    let (label_style, text_style) = theme::for_tone(row.tone);
    if row.tone == Tone::Headline {
        let leads = std::iter::once(String::new())
            .chain(std::iter::repeat(format!("{CONTINUATION_MARK} ")));
        let parts = leads.zip(wrap::words(&row.text, width.saturating_sub(2)));
        return parts
            .map(|(lead, part)| Span::styled(lead, theme::QUIET) + Span::styled(part, text_style))
            .collect();
    }
    let mut lines = Vec::new();
    let mut label = Some(row.label.as_str());
    if let Some(long) = label.take_if(|label| wrap::width(label) > label_width) {
        lines.extend(
            wrap::exact(long, width)
                .into_iter()
                .map(|part| Line::styled(part, label_style)),
        );
    }
    let room = width.saturating_sub(label_width + 1);
    let parts = if row.tone.keeps_spaces() {
        wrap::exact(&row.text, room)
    } else {
        wrap::words(&row.text, room)
    };
    for part in parts {
        let (lead, style) = label
            .take()
            .map_or((CONTINUATION_MARK, theme::QUIET), |label| {
                (label, label_style)
            });
        let lead = format!("{}{lead} ", " ".repeat(label_width - wrap::width(lead)));
        lines.push(Span::styled(lead, style) + Span::styled(part, text_style));
    }
    lines
}
