//! A QR code down the left of the screen. It takes the whole height, since at 24 lines it needs it.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use super::{put, wrap};
use crate::review::console::state::{Console, Mode};
use crate::review::qr;

/// What the rest of the console needs beside it.
const BESIDE: u16 = 34;
const INK: Style = Style::new()
    .fg(Color::Indexed(qr::WHITE))
    .bg(Color::Indexed(qr::BLACK));

pub struct Picture {
    rows: Vec<String>,
    area: Rect,
    pub rest: Rect,
}

impl Picture {
    /// None if this mode has no code to show, or the screen no room for it.
    pub fn of(console: &Console, screen: Rect) -> Option<Self> {
        let text = match &console.mode {
            Mode::Enrol(enrolling) => &*enrolling.shown()?.uri,
            Mode::Address => console.address.as_ref()?,
            _ => return None,
        };
        let rows = qr::rows(
            text,
            screen.width.saturating_sub(BESIDE + 1).into(),
            screen.height.into(),
        )?;
        let width = wrap::width(rows.first()?) as u16;
        let [area, rest] = screen.layout(&Layout::horizontal([Length(width), Fill(1)]).spacing(1));
        Some(Self { rows, area, rest })
    }

    pub fn draw(self, buffer: &mut Buffer) {
        put(
            buffer,
            self.area,
            &self
                .rows
                .into_iter()
                .map(|row| Line::styled(row, INK))
                .collect::<Vec<_>>(),
        );
    }
}
