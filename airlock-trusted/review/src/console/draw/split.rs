//! Shares the screen between the list and the main pane.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use crate::console::state::{Console, Stop, Tab};

/// On a screen at least this wide, the list is drawn beside the review.
pub const WIDE: u16 = 116;
/// Beside a list, the main pane keeps the room that it has on a screen of 80 columns, and its borders.
const MIN_PANE_WIDTH: u16 = 84;
const MIN_LIST_WIDTH: u16 = 34;
const MAX_LIST_WIDTH: u16 = 76;

/// Returns the areas of the list and of the main pane. On a narrow screen the list gets the lines that the
/// review doesn't need, where `needed` is what its plans and its title take.
pub fn split(console: &Console, body: Rect, screen: Rect, needed: usize) -> [Rect; 2] {
    if console.list().rows.is_empty() || console.mode.is_page() {
        return [Rect::ZERO, body];
    }
    if screen.width >= WIDE {
        let spare = (body.width - MIN_PANE_WIDTH).min(body.width * 2 / 5);
        let width = spare.clamp(MIN_LIST_WIDTH, MAX_LIST_WIDTH);
        return body.layout(&Layout::horizontal([Length(width), Fill(1)]));
    }
    let height = list_height(console, body.height.into(), screen.height.into(), needed);
    body.layout(&Layout::vertical([Length(height as u16), Fill(1)]))
}

fn list_height(console: &Console, body: usize, screen: usize, needed: usize) -> usize {
    let stops = console
        .detail
        .as_ref()
        .map(|detail| Stop::all(&detail.layout));
    let stops = stops.unwrap_or_default();
    if console.shows_outline() {
        return stops.len().min(body / 3);
    }
    let rows = console.list().rows.len();
    let has_diff = stops.iter().any(|stop| stop.is_file());
    let spare = body.checked_sub(needed);
    let height = match console.tab {
        Tab::History if has_diff => screen / 3,
        Tab::History => spare.unwrap_or(0).max(screen / 3),
        // Nothing is approved while requests are being marked, so the list may crowd the review.
        Tab::Queue if console.is_marking() => spare.unwrap_or(0).max(body / 2),
        // The pane's title says all that a list of one would.
        Tab::Queue if rows == 1 || console.reviewed_together.is_some() => 0,
        Tab::Queue if has_diff => spare.unwrap_or(body).min(screen / 8),
        Tab::Queue => spare.unwrap_or(screen / 8),
    };
    height.min(rows)
}
