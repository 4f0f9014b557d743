//! Draws the bottom of the screen: the status message and the text being typed.

use airlock_proto::text::safe;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::theme;
use crate::console::state::{BypassForm, Console, Message, MessageKind, Mode, TextField};
use crate::layout::wrap;

const MESSAGE_LINES: usize = 3;

/// Returns the lines above the key hints: the status message, then the current mode's prompt.
pub fn prompt(console: &Console, width: usize) -> Vec<Line<'static>> {
    let mut lines = match (&console.message, &console.last_ending) {
        (Some(status), _) => message(status, width),
        (None, Some(ending)) if matches!(console.mode, Mode::Browse) => {
            vec![last_ending(ending, width)]
        }
        (None, _) => Vec::new(),
    };
    match &console.mode {
        Mode::Browse | Mode::Help | Mode::Raw(_) | Mode::WebAddress => {}
        Mode::Enrol(form) => lines.push(field("Code: ", &form.code, width)),
        Mode::Bypass(form) => lines.extend(bypass_fields(form, width)),
        Mode::Search => lines.push(field("Search: ", &console.history.query, width)),
        Mode::Deny { note } => {
            let chosen = console
                .detail
                .as_ref()
                .map(|detail| console.chosen_to_end(detail).len());
            let label = match chosen {
                Some(count @ 2..) => format!("Deny {count} with one note: "),
                _ => "Deny with a note: ".to_owned(),
            };
            lines.push(field(&label, note, width));
        }
        Mode::Close { note, by_hand } => {
            lines.push(field("Close with a note: ", note, width));
            lines.push(Line::raw(format!(
                "[{}] I did it by hand",
                if *by_hand { 'x' } else { ' ' }
            )));
        }
        Mode::Interrupted => {
            let notice = "Your note was not sent. Typing does nothing until you press Enter.";
            lines.extend(warning(notice, width));
        }
        Mode::ConfirmRetry => {
            let question = "The last attempt may have taken effect, and a retry could do it twice. \
                            Have you checked that it had no effect?";
            lines.extend(warning(question, width));
        }
    }
    lines
}

fn warning(text: &str, width: usize) -> Vec<Line<'static>> {
    wrap::words(text, width)
        .into_iter()
        .map(|part| Line::styled(part, theme::WARNING.bold()))
        .collect()
}

fn bypass_fields(form: &BypassForm, width: usize) -> impl Iterator<Item = Line<'static>> {
    ["Seconds: ", "   Uses: ", "   Code: "]
        .into_iter()
        .zip(&form.fields)
        .enumerate()
        .map(move |(index, (label, value))| {
            if index == form.focus {
                field(label, value, width)
            } else {
                Span::styled(label, theme::QUIET) + Span::raw(safe(value.text()))
            }
        })
}

/// It is one line, and not bold, so that it isn't taken for news about the request on screen.
fn last_ending(ending: &Message, width: usize) -> Line<'static> {
    let (mark, style) = mark_and_style(ending.kind);
    let text = format!("{mark}Last: {}", ending.text);
    Line::styled(wrap::keep_start(&text, width), style)
}

fn mark_and_style(kind: MessageKind) -> (&'static str, Style) {
    match kind {
        MessageKind::Success => ("✓ ", theme::GOOD),
        MessageKind::Info => ("· ", theme::ACCENT),
        MessageKind::Error => ("✗ ", theme::BAD),
    }
}

fn message(message: &Message, width: usize) -> Vec<Line<'static>> {
    let (mark, style) = mark_and_style(message.kind);
    let room = width.saturating_sub(2);
    // Only an error gets several lines. Other messages repeat a summary that was just on screen, so
    // their start is enough.
    let parts = match message.kind {
        MessageKind::Error => wrap::words(&message.text, room),
        _ => vec![wrap::keep_start(&message.text, room)],
    };
    let marks = std::iter::once(mark).chain(std::iter::repeat("  "));
    marks
        .zip(parts)
        .take(MESSAGE_LINES)
        .map(|(mark, part)| Line::styled(format!("{mark}{part}"), style.bold()))
        .collect()
}

fn field(label: &str, field: &TextField, width: usize) -> Line<'static> {
    let (before, after) = field.split_at_cursor();
    let before = wrap::keep_end(&safe(before), width.saturating_sub(label.len() + 2));
    let after = safe(after);
    let cursor = after.graphemes(true).next().unwrap_or(" ");
    Line::from(vec![
        Span::styled(label.to_owned(), theme::KEY),
        Span::raw(before),
        Span::styled(cursor.to_owned(), theme::PLAIN.reversed()),
        Span::raw(after.get(cursor.len()..).unwrap_or_default().to_owned()),
    ])
}
