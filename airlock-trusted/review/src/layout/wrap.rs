//! Wraps and truncates safe text, measuring it as ratatui does so that nothing falls off the edge.

use std::borrow::Cow;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

/// This mark replaces the label on a line that continues the row above.
pub const CONTINUATION_MARK: &str = "↳";
/// No script needs more characters than this in one grapheme, and terminals drop the excess.
const GRAPHEME_CHARS: usize = 8;

/// Splits text into graphemes, each with its width. A grapheme that a terminal would not show whole
/// is written as escapes.
fn cells(text: &str) -> Vec<(Cow<'_, str>, usize)> {
    let mut cells = Vec::new();
    for grapheme in text.graphemes(true) {
        if grapheme.chars().nth(GRAPHEME_CHARS).is_none() && grapheme.cell_width() > 0 {
            cells.push((grapheme.into(), grapheme.cell_width().into()));
            continue;
        }
        for c in grapheme.chars() {
            let shown = if c.is_ascii_graphic() {
                c.to_string()
            } else {
                format!("\\u{{{:04x}}}", u32::from(c))
            };
            cells.extend(shown.chars().map(|c| (c.to_string().into(), 1)));
        }
    }
    cells
}

pub fn width(text: &str) -> usize {
    cells(text).iter().map(|(_, width)| width).sum()
}

/// Wraps at the edge and keeps every character, so that a reader can count the spaces.
pub fn exact(text: &str, width: usize) -> Vec<String> {
    wrap(text, width, false)
}

/// Wraps between words where possible.
pub fn words(text: &str, width: usize) -> Vec<String> {
    wrap(text, width, true)
}

fn wrap(text: &str, width: usize, at_spaces: bool) -> Vec<String> {
    let cells = cells(text);
    let mut rest = cells.as_slice();
    let mut lines = Vec::new();
    loop {
        let fit = count_fitting(rest.iter(), width).max(1).min(rest.len());
        let space = if at_spaces && fit < rest.len() {
            space_to_break_at(&rest[..=fit])
        } else {
            None
        };
        let (end, next) = space.map_or((fit, fit), |at| (at, at + 1));
        lines.push(join(&rest[..end]));
        rest = &rest[next..];
        if rest.is_empty() {
            return lines;
        }
    }
}

/// Finds the last space that a line break can stand for without hiding anything. `cells` is one more than fit.
///
/// It is the first space of its run, so the others stay in sight on the next line. It doesn't follow a word that
/// fills the line alone, which would look like a longer word that was split.
fn space_to_break_at(cells: &[(Cow<'_, str>, usize)]) -> Option<usize> {
    let is_space = |at: usize| cells[at].0 == " ";
    let mut ends_of_words = (1..cells.len()).filter(|&at| is_space(at) && !is_space(at - 1));
    let first = ends_of_words.next().filter(|at| at + 1 < cells.len())?;
    ends_of_words.next_back().or(Some(first))
}

/// Keeps the start of a text, with an ellipsis where it was cut. Use this for lists and titles, and
/// never for a plan.
pub fn keep_start(text: &str, width: usize) -> String {
    let cells = cells(text);
    if count_fitting(cells.iter(), width) == cells.len() {
        return join(&cells);
    }
    join(&cells[..count_fitting(cells.iter(), width.saturating_sub(1))])
        + if width > 0 { "…" } else { "" }
}

/// Keeps the end of a text, with an ellipsis where it was cut.
pub fn keep_end(text: &str, width: usize) -> String {
    let cells = cells(text);
    if count_fitting(cells.iter(), width) == cells.len() {
        return join(&cells);
    }
    format!(
        "…{}",
        join(&cells[cells.len() - count_fitting(cells.iter().rev(), width.saturating_sub(1))..])
    )
}

/// Truncates a text or pads it with spaces, so that it is exactly `columns` wide.
pub fn pad_or_cut(text: &str, columns: usize) -> String {
    let text = keep_start(text, columns);
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(&text))))
}

/// Counts how many of the cells fit in `width`.
fn count_fitting<'a>(
    cells: impl Iterator<Item = &'a (Cow<'a, str>, usize)>,
    width: usize,
) -> usize {
    let mut used = 0;
    cells
        .take_while(|(_, cell)| {
            used += cell;
            used <= width
        })
        .count()
}

fn join(cells: &[(Cow<'_, str>, usize)]) -> String {
    cells.iter().map(|(cell, _)| cell.as_ref()).collect()
}

#[cfg(test)]
mod tests {
    use airlock_proto::text::quoted;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn exact_lines_fit_and_keep_every_character(text in "[a \"\\\\日本éｶ🎉\u{202e}\n]{0,200}", columns in 8..90_usize) {
            let text = quoted(&text);
            let lines = exact(&text, columns);
            prop_assert!(lines.iter().all(|line| width(line) <= columns));
            prop_assert_eq!(lines.concat(), text);
        }
    }

    #[test]
    fn prose_breaks_between_words_and_inside_only_long_ones() {
        assert_eq!(
            words("one two three abcdefghijkl", 8),
            ["one two", "three", "abcdefgh", "ijkl"]
        );
    }

    #[test]
    fn texts_that_differ_only_in_their_spaces_are_wrapped_differently() {
        let mut seen = std::collections::HashSet::new();
        for length in 0..11 {
            for spaces in 0..1_u32 << length {
                let chars = (0..length).map(|at| if spaces >> at & 1 == 1 { ' ' } else { 'a' });
                let text: String = chars.chain(['a']).collect();
                let lines = words(&text, 4);
                let visible: Vec<String> =
                    lines.iter().map(|line| line.trim_end().into()).collect();
                assert!(seen.insert(visible), "{text:?} looks like another text");
            }
        }
    }

    #[test]
    fn marks_that_a_terminal_would_drop_become_escapes() {
        assert_eq!(exact("\u{301}e\u{301}", 20), ["\\u{0301}e\u{301}"]);
        assert_eq!(
            exact(&format!("x{}", "\u{301}".repeat(9)), 99),
            [format!("x{}", "\\u{0301}".repeat(9))]
        );
    }
}
