//! Draws the top of the screen: the tabs, the active bypasses, and a banner for set-up problems.

use airlock_proto::reviewer::{Bypass, Phase};
use airlock_proto::text::safe;
use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::{WIDE, draw_lines, inset, theme};
use crate::console::state::{Console, Tab};
use crate::layout::wrap;

/// Draws the header. The banner or the pane's title shares the top line with the tabs where it
/// fits, because one line less often avoids scrolling.
///
/// Returns the area that is left, and the pane's title unless it was drawn here.
pub fn draw(
    buffer: &mut Buffer,
    top: Rect,
    body: Rect,
    console: &Console,
    title: Line<'static>,
) -> (Rect, Option<Line<'static>>) {
    let tabs = tabs(console);
    let room = usize::from(top.width).saturating_sub(tabs.width() + 2);
    let reviewer = Line::styled(
        wrap::keep_start(&console.setup.reviewer, room) + " ",
        theme::QUIET,
    );
    draw_lines(buffer, top, &[tabs]);
    let banner = match banner(console, room + 1, inset(top).width.into()) {
        Some(banner) if banner.width() > room + 1 => banner,
        fitting => {
            fitting
                .unwrap_or(reviewer)
                .right_aligned()
                .render(right_of(top, room + 1), buffer);
            return (body, Some(title));
        }
    };
    let [below_top, body] = body.layout(&Layout::vertical([Length(1), Fill(1)]));
    draw_lines(buffer, inset(below_top), &[banner]);
    let is_alone = console.tab == Tab::Queue && console.queue.rows.len() == 1;
    if is_alone && top.width < WIDE && title.width() <= room {
        title.right_aligned().render(right_of(top, room), buffer);
        return (body, None);
    }
    (body, Some(title))
}

/// Returns one line for each active bypass, as far as that leaves room for the request. The help
/// page lists them all in full.
pub fn bypasses(console: &Console, screen: Rect, clock: Timestamp) -> Vec<Line<'static>> {
    let width = usize::from(screen.width);
    let shown = usize::from(screen.height / 12);
    let hidden = console.bypasses.len().saturating_sub(shown);
    let line = |(index, bypass): (usize, &Bypass)| {
        let more = if hidden > 0 && index + 1 == shown {
            format!(" (+{hidden})")
        } else {
            String::new()
        };
        let has_key = index == 0 && !console.mode.is_typing() && width >= 60;
        let key = if console.bypasses.len() > 1 {
            " · x Revoke all"
        } else {
            " · x Revoke"
        };
        let end = format!("{more}{} ", if has_key { key } else { "" });
        let text = safe(&format!(
            " Bypass {}: {} {} {}",
            bypass.left(clock),
            bypass.agent,
            bypass.action,
            bypass.covers()
        ));
        Line::styled(
            wrap::pad_or_cut(&text, width.saturating_sub(wrap::width(&end))) + &end,
            theme::WARNING.reversed(),
        )
    };
    console
        .bypasses
        .iter()
        .take(shown)
        .enumerate()
        .map(line)
        .collect()
}

fn right_of(area: Rect, columns: usize) -> Rect {
    let [_, right] = area.layout(&Layout::horizontal([Fill(1), Length(columns as u16)]));
    right
}

fn tabs(console: &Console) -> Line<'static> {
    let open = console
        .queue
        .rows
        .iter()
        .filter(|row| row.phase() != Phase::Final)
        .count();
    let style = |tab| {
        if console.tab == tab {
            theme::STRONG.underlined()
        } else {
            theme::QUIET
        }
    };
    Line::from(vec![
        Span::styled(" Airlock ", theme::KEY.reversed()),
        Span::raw(" "),
        Span::styled(format!("Queue {open}"), style(Tab::Queue)),
        Span::raw("  "),
        Span::styled("History", style(Tab::History)),
    ])
}

/// Returns a banner for the most serious notice. The help page lists them all, with their advice.
///
/// The short form is used if only that fits in `shared_width`, beside the tabs. On a line of its
/// own, which is `own_width` wide, only the headline is ever cut.
fn banner(console: &Console, shared_width: usize, own_width: usize) -> Option<Line<'static>> {
    if !console.online {
        return Some(Line::styled(
            "! The daemon is down. Reconnecting… ",
            theme::BAD.bold(),
        ));
    }
    let notice = console
        .notices
        .iter()
        .min_by_key(|notice| !notice.blocking)?;
    let others = console.notices.len() - 1;
    let more = if others > 0 {
        format!("(+{others}) ")
    } else {
        String::new()
    };
    let style = if notice.blocking {
        theme::BAD.bold()
    } else {
        theme::WARNING
    };
    let headline = safe(&notice.headline);
    let has_advice = console
        .notices
        .iter()
        .any(|notice| !notice.advice.is_empty());
    let end = format!(" {more}{}", if has_advice { "· ? for advice " } else { "" });
    let full = format!(
        "! {}{end}",
        wrap::keep_start(&headline, own_width.saturating_sub(wrap::width(&end) + 2))
    );
    let short = format!("{headline} {more}[?] ");
    let use_short = wrap::width(&full) > shared_width && wrap::width(&short) <= shared_width;
    Some(Line::styled(if use_short { short } else { full }, style))
}
