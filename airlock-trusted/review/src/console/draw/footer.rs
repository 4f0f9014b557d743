//! Draws the bottom of the screen: the status message, the text being typed, and the key hints.

use std::time::Instant;

use airlock_proto::reviewer::Phase;
use airlock_proto::text::safe;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::{theme, wrap};
use crate::console::state::{
    BypassForm, Console, Message, MessageKind, Mode, Tab, TextField, Viewport,
};

const MESSAGE_LINES: usize = 3;

/// Returns the lines above the key hints: the status message, then the current mode's prompt.
pub fn prompt(console: &Console, width: usize) -> Vec<Line<'static>> {
    let mut lines = console
        .message
        .as_ref()
        .map(|status| message(status, width))
        .unwrap_or_default();
    match &console.mode {
        Mode::Browse | Mode::Help | Mode::WebAddress => {}
        Mode::Enrol(form) => lines.push(field("Code: ", &form.code, width)),
        Mode::Bypass(form) => lines.extend(bypass_fields(form, width)),
        Mode::Search => lines.push(field("Search: ", &console.history.query, width)),
        Mode::Deny { note } => lines.push(field("Deny with a note: ", note, width)),
        Mode::Close { note, by_hand } => {
            lines.push(field("Close with a note: ", note, width));
            lines.push(Line::raw(format!(
                "[{}] I did it by hand",
                if *by_hand { 'x' } else { ' ' }
            )));
        }
        Mode::Interrupted => {
            let notice = "Your note was not sent. Typing does nothing until you press Enter.";
            lines.extend(
                wrap::words(notice, width)
                    .into_iter()
                    .map(|part| Line::styled(part, theme::WARNING.bold())),
            );
        }
        Mode::ConfirmRetry => {
            let question = "The last attempt may have taken effect, and a retry could do it twice. \
                            Have you checked that it had no effect?";
            lines.extend(
                wrap::words(question, width)
                    .into_iter()
                    .map(|part| Line::styled(part, theme::WARNING.bold())),
            );
        }
    }
    lines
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

fn message(message: &Message, width: usize) -> Vec<Line<'static>> {
    let (mark, style) = match message.kind {
        MessageKind::Success => ("✓ ", theme::GOOD),
        MessageKind::Info => ("· ", theme::ACCENT),
        MessageKind::Error => ("✗ ", theme::BAD),
    };
    let room = width.saturating_sub(2);
    // Only errors are shown in full. Other messages repeat a summary that was just on screen, so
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

fn field(label: &'static str, field: &TextField, width: usize) -> Line<'static> {
    let (before, after) = field.split_at_cursor();
    let before = wrap::keep_end(&safe(before), width.saturating_sub(label.len() + 2));
    let after = safe(after);
    let cursor = after.graphemes(true).next().unwrap_or(" ");
    Line::from(vec![
        Span::styled(label, theme::KEY),
        Span::raw(before),
        Span::styled(cursor.to_owned(), theme::PLAIN.reversed()),
        Span::raw(after.get(cursor.len()..).unwrap_or_default().to_owned()),
    ])
}

struct Hint {
    key: &'static str,
    meaning: String,
    styles: (Style, Style),
}

fn hint(key: &'static str, meaning: impl Into<String>) -> Hint {
    Hint {
        key,
        meaning: meaning.into(),
        styles: (theme::KEY, theme::PLAIN),
    }
}

/// Returns the line of key hints. The most useful come first, and those that don't fit are dropped.
/// The hint for the help is never dropped.
pub fn keys(
    console: &Console,
    viewport: Option<Viewport>,
    width: usize,
    now: Instant,
) -> Line<'static> {
    let below = viewport.map_or(0, Viewport::required_below);
    let more = (below > 0).then(|| hint("Space", format!("↓ {below} more")));
    let page_down = (below > 0).then(|| hint("PgDn", format!("↓ {below} more")));
    let mut last = Vec::new();
    let mut hints = match &console.mode {
        Mode::Help | Mode::WebAddress => [hint("Esc", "Back")].into_iter().chain(more).collect(),
        Mode::Enrol(_) => [hint("Enter", "Confirm"), hint("Esc", "Cancel")]
            .into_iter()
            .chain(page_down)
            .collect(),
        Mode::Bypass(form) => {
            let grant = guarded_hint(
                hint("Enter", "Grant"),
                form.armed_at().is_some_and(|at| at <= now),
            );
            page_down
                .into_iter()
                .chain([grant, hint("Esc", "Back"), hint("Tab", "Next field")])
                .collect()
        }
        Mode::Search => vec![
            hint("Enter", "Done"),
            hint("Esc", "Clear"),
            hint("↑↓", "Select"),
        ],
        Mode::Deny { .. } => vec![hint("Enter", "Deny"), hint("Esc", "Back")],
        Mode::Close { .. } => vec![
            hint("Enter", "Close"),
            hint("Tab", "Tick the box"),
            hint("Esc", "Back"),
        ],
        Mode::ConfirmRetry => {
            let yes = execute_hint(
                console,
                Phase::Attention,
                hint("y", "I checked: retry"),
                now,
            );
            [yes, hint("n", "Back")].into_iter().chain(more).collect()
        }
        Mode::Interrupted => vec![hint("Enter", "Move on")],
        Mode::Browse => {
            last.push(hint("?", "Help"));
            browse_hints(console, more, now)
        }
    };
    let columns = |hint: &Hint| wrap::width(hint.key) + wrap::width(&hint.meaning) + 3;
    while hints.len() > 1 && hints.iter().chain(&last).map(columns).sum::<usize>() > width + 2 {
        hints.pop();
    }
    let mut line = Line::default();
    for hint in hints.into_iter().chain(last) {
        let (key_style, meaning_style) = hint.styles;
        line.push_span(Span::styled(hint.key, key_style));
        line.push_span(Span::styled(format!(" {}", hint.meaning), meaning_style));
        line.push_span(Span::raw("  "));
    }
    line
}

fn browse_hints(console: &Console, more: Option<Hint>, now: Instant) -> Vec<Hint> {
    let phase = console.list().current().map(|row| row.phase);
    let mut hints = match (console.tab, phase) {
        (Tab::Queue, Some(Phase::Deciding)) => {
            vec![
                execute_hint(
                    console,
                    Phase::Deciding,
                    hint("a", "Approve and execute"),
                    now,
                ),
                hint("d", "Deny"),
            ]
        }
        (Tab::Queue, Some(Phase::Attention)) => {
            vec![
                execute_hint(console, Phase::Attention, hint("r", "Retry"), now),
                hint("c", "Close"),
            ]
        }
        (Tab::Queue, Some(Phase::Final)) => vec![hint("Enter", "Move on")],
        (Tab::Queue, _) => Vec::new(),
        (Tab::History, Some(phase)) if phase.awaits_reviewer() => {
            vec![hint("/", "Search"), hint("Enter", "Review")]
        }
        (Tab::History, _) => vec![hint("/", "Search")],
    };
    let detail = console.detail.as_ref();
    if let Some(detail) = detail {
        if detail.review.denial_holds {
            hints.push(hint("l", "Lift denial"));
        }
        let has_run = !detail.review.attempts.is_empty() && phase != Some(Phase::Running);
        if has_run && console.is_verifying(detail.id()) {
            hints.push(hint("v", "(Checking…)"));
        } else if has_run {
            hints.push(hint("v", "Verify"));
        }
    }
    let is_unread = console.tab == Tab::Queue
        && phase.is_some_and(Phase::awaits_reviewer)
        && detail.is_some_and(|detail| !detail.was_read());
    match more {
        Some(more) if is_unread => hints.insert(
            0,
            Hint {
                styles: (theme::KEY, theme::WARNING.bold()),
                ..more
            },
        ),
        Some(more) => hints.push(more),
        None => {}
    }
    if console.list().rows.len() > 1 {
        hints.push(hint("↑↓", "Select"));
    }
    let other_tab = match console.tab {
        Tab::Queue => "History",
        Tab::History => "Queue",
    };
    hints.push(hint("Tab", other_tab));
    let quit = if console.setup.owns_daemon {
        "Quit and stop daemon"
    } else {
        "Quit"
    };
    hints.push(hint("q", quit));
    if detail.is_some_and(|detail| detail.review.bypass_offer.is_some()) {
        hints.push(hint("p", "Bypass"));
    }
    if console.web_address.is_some() {
        hints.push(hint("w", "Web page"));
    }
    hints
}

fn execute_hint(console: &Console, phase: Phase, hint: Hint, now: Instant) -> Hint {
    guarded_hint(hint, console.may_execute(phase, now).is_ok())
}

/// Shows a hint in brackets until its key would be accepted, so that the difference is visible
/// without colour.
fn guarded_hint(hint: Hint, is_enabled: bool) -> Hint {
    if is_enabled {
        Hint {
            styles: (theme::GOOD.bold(), theme::GOOD.bold()),
            ..hint
        }
    } else {
        Hint {
            meaning: format!("({})", hint.meaning),
            styles: (theme::QUIET, theme::QUIET),
            ..hint
        }
    }
}
