//! Draws one file of a diff: its heading, and its lines with their numbers.

use ratatui::text::{Line, Span};

use super::rows::headline;
use super::theme;
use crate::layout::FileDiff;
use crate::layout::wrap::{self, CONTINUATION_MARK};

/// Returns the counts of lines and what became of the file, such as `+3 -0 · new`.
fn facts(file: &FileDiff) -> String {
    let counts = format!("+{} -{}", file.added, file.removed);
    if file.marks.is_empty() {
        return counts;
    }
    format!("{counts} · {}", file.description())
}

pub fn heading(lead: Line<'static>, file: &FileDiff, width: usize) -> Vec<Line<'static>> {
    let text = format!("{}  {}", file.path, facts(file));
    headline(lead, &text, theme::KEY, width)
}

/// The heading in one line, which is kept in view while the file scrolls. The end of its path says the most.
pub fn short_heading(lead: Line<'static>, file: &FileDiff, width: usize) -> Line<'static> {
    let room = width.saturating_sub(lead.width());
    let path = wrap::keep_end(&file.path, room);
    let text = wrap::keep_start(&format!("{path}  {}", facts(file)), room);
    lead + Span::styled(text, theme::KEY)
}

/// Every line starts with the gutter of numbers, so that none can pass for a heading.
pub fn lines(file: &FileDiff, width: usize) -> Vec<Line<'static>> {
    let all = file.hunks.iter().flat_map(|hunk| &hunk.lines);
    let largest = all
        .flat_map(|line| line.old_number.max(line.new_number))
        .max();
    let digits = largest.unwrap_or(0).to_string().len().max(3);
    let gutter = |old: &str, new: &str| {
        Span::styled(format!("{old:>digits$} {new:>digits$} "), theme::QUIET)
    };
    let number = |number: Option<u64>| number.map(|n| n.to_string()).unwrap_or_default();
    let room = width.saturating_sub(gutter("", "").width() + 1);
    let mut lines = Vec::new();
    let mut add = |first: Span<'static>, sign: char, text: &str, style| {
        let gutters =
            std::iter::once(first).chain(std::iter::repeat(gutter("", CONTINUATION_MARK)));
        for (gutter, part) in gutters.zip(wrap::exact(text, room)) {
            lines.push(gutter + Span::styled(format!("{sign}{part}"), style));
        }
    };
    for hunk in &file.hunks {
        add(gutter("⋯", "⋯"), ' ', &hunk.header, theme::QUIET);
        for line in &hunk.lines {
            let numbers = gutter(&number(line.old_number), &number(line.new_number));
            let (_, style) = theme::for_tone(line.kind.tone());
            add(numbers, line.kind.sign(), &line.text, style);
        }
    }
    lines
}
