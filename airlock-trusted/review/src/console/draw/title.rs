//! Draws the title of the main pane, and the border that carries it.

use airlock_proto::text::quoted;
use jiff::Timestamp;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders};

use super::{list, theme};
use crate::console::state::{Console, Mode, Tab};

pub fn block(boxed: bool, title: Line<'static>) -> Block<'static> {
    let title = std::iter::once(Span::raw("─")).chain(title.spans.into_iter().map(|span| {
        let style = theme::PLAIN.not_dim().patch(span.style);
        span.style(style)
    }));
    Block::new()
        .borders(if boxed { Borders::ALL } else { Borders::TOP })
        .border_type(BorderType::Rounded)
        .border_style(theme::QUIET)
        .title(title.collect::<Line>())
}

/// The main pane's border, with the id of what it shows if there is room for that.
pub fn pane_block(
    console: &Console,
    boxed: bool,
    title: Line<'static>,
    width: u16,
) -> Block<'static> {
    let shows_selected = !console.mode.is_page() && console.reviewed_together.is_none();
    let selected = console.list().current().filter(|_| shows_selected);
    let id = selected.map(|row| Line::raw(format!(" {} ─", row.id)));
    let room = usize::from(width).saturating_sub(title.width() + 3);
    match id.filter(|id| id.width() <= room) {
        Some(id) => block(boxed, title).title(id.right_aligned()),
        None => block(boxed, title),
    }
}

pub fn of_pane(console: &Console, clock: Timestamp) -> Line<'static> {
    let named = |name| Line::from(Span::styled(name, theme::STRONG));
    match console.mode {
        Mode::Help => return named(" Help "),
        Mode::Raw(_) => return named(" Exactly what is sent "),
        Mode::Bypass(_) => return named(" Grant a bypass "),
        Mode::Enrol(_) => return named(" Second factor "),
        Mode::WebAddress => return named(" Web page "),
        _ if console.reviewed_together.is_some() => return named(" Marked requests "),
        _ => {}
    }
    let list = console.list();
    let Some((position, row)) = list.position().zip(list.current()) else {
        return Line::default();
    };
    let status = row.status();
    let in_history = console.tab == Tab::History;
    let more = if in_history && console.history.next.is_some() {
        "+"
    } else {
        ""
    };
    let words = console.history.query.text();
    let mut parts = vec![Span::styled(
        status.label,
        theme::for_status(status.kind).bold(),
    )];
    if !in_history && let Some(time_left) = list::time_left(row.lead(), clock) {
        parts.push(time_left);
    }
    parts.push(Span::raw(format!(
        "{} of {}{more}",
        position + 1,
        list.rows.len()
    )));
    if in_history && !words.is_empty() {
        parts.push(Span::raw(format!("matching {}", quoted(words))));
    }
    let leads = std::iter::once(" ").chain(std::iter::repeat(" · "));
    leads
        .zip(parts)
        .flat_map(|(lead, part)| [Span::styled(lead, theme::QUIET), part])
        .chain([Span::raw(" ")])
        .collect()
}
