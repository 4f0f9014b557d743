//! Draws the rows of the queue and of the history.

use airlock_proto::reviewer::Summary;
use airlock_proto::text::{duration, safe};
use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{theme, wrap};
use crate::console::state::{Console, Tab};
use crate::layout::{self, StatusKind};

/// Returns as many rows as fit around the selected one. With `tall`, each row takes three lines and
/// a gap. Otherwise it takes one line.
pub fn lines(
    console: &Console,
    width: usize,
    height: usize,
    tall: bool,
    clock: Timestamp,
) -> Vec<Line<'static>> {
    let list = console.list();
    let shown = if tall { (height + 1) / 4 } else { height }.max(1);
    let selected = list.position().unwrap_or(0);
    let first = selected
        .saturating_sub(shown / 2)
        .min(list.rows.len().saturating_sub(shown));
    let rows = list.rows.iter().enumerate().skip(first).take(shown);
    rows.flat_map(|(position, row)| {
        let is_selected = position == selected;
        let mark = Span::styled(if is_selected { "▌" } else { " " }, theme::ACCENT);
        let text_style = if is_selected {
            theme::STRONG
        } else {
            theme::PLAIN
        };
        let (status, status_style) = status(row);
        let time = match console.tab {
            Tab::Queue => time_left(row, clock).unwrap_or_default(),
            Tab::History => {
                // A list of tall rows is narrow, so the time zone is in its title instead.
                let format = if tall {
                    " %b %e %H:%M"
                } else {
                    "%b %e %H:%M UTC"
                };
                Span::styled(row.created_at.strftime(format).to_string(), theme::QUIET)
            }
        };
        let verdict = row
            .verification
            .map(|verdict| format!("[{verdict}] "))
            .unwrap_or_default();
        let summary = verdict + &safe(&row.summary);
        let room = width.saturating_sub(2);
        if !tall {
            let status = Span::styled(wrap::pad_or_cut(status, 10), status_style);
            let summary = wrap::pad_or_cut(&summary, room.saturating_sub(11 + time.width()));
            return vec![Line::from(vec![
                mark,
                status,
                Span::styled(summary + " ", text_style),
                time,
            ])];
        }
        let first = wrap::words(&summary, room).swap_remove(0);
        let second = wrap::keep_start(
            summary
                .strip_prefix(&first)
                .unwrap_or_default()
                .trim_start(),
            room,
        );
        let agent = wrap::pad_or_cut(
            &format!(" {}", safe(&row.agent)),
            room.saturating_sub(status.len() + time.width()),
        );
        vec![
            mark.clone()
                + Span::styled(status, status_style)
                + Span::styled(agent, theme::QUIET)
                + time,
            mark.clone() + Span::styled(first, text_style),
            mark + Span::styled(second, text_style),
            Line::default(),
        ]
    })
    .collect()
}

/// Returns a request's status, in at most nine characters, and its style.
pub fn status(row: &Summary) -> (&'static str, Style) {
    let status = layout::status(row);
    let style = match status.kind {
        StatusKind::Waiting => theme::WARNING,
        StatusKind::Busy => theme::ACCENT,
        StatusKind::Urgent => theme::BAD.bold(),
        StatusKind::Good => theme::GOOD,
        StatusKind::Bad => theme::BAD,
        StatusKind::Quiet => theme::QUIET,
    };
    (status.word, style)
}

pub fn time_left(row: &Summary, clock: Timestamp) -> Option<Span<'static>> {
    let seconds = row.deadline().duration_since(clock).as_secs();
    let style = if seconds < 60 && row.closes_at.is_none() {
        theme::BAD.bold()
    } else {
        theme::QUIET
    };
    row.phase
        .awaits_reviewer()
        .then(|| Span::styled(format!("{} left", duration(seconds)), style))
}
