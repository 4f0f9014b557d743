//! Draws a QR code on the left of the screen.
//!
//! It gets the whole height, because on a 24-line terminal it needs every line.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use super::draw_lines;
use crate::console::state::{Console, Mode};
use crate::layout::wrap;
use crate::qr;

/// How many columns the rest of the console needs beside the code.
const MIN_COLUMNS_BESIDE: u16 = 34;
const WHITE_ON_BLACK: Style = Style::new()
    .fg(Color::Indexed(qr::WHITE))
    .bg(Color::Indexed(qr::BLACK));

pub struct QrPanel {
    rows: Vec<String>,
    area: Rect,
    pub rest: Rect,
}

impl QrPanel {
    /// Returns `None` if the current mode has no code to show, or if the screen is too small for
    /// it.
    pub fn of(console: &Console, screen: Rect) -> Option<Self> {
        let text = match &console.mode {
            Mode::Enrol(form) => &*form.visible_secret()?.uri,
            Mode::WebAddress => console.web_address.as_ref()?,
            _ => return None,
        };
        let rows = qr::rows(
            text,
            screen.width.saturating_sub(MIN_COLUMNS_BESIDE + 1).into(),
            screen.height.into(),
        )?;
        let width = wrap::width(rows.first()?) as u16;
        let [area, rest] = screen.layout(&Layout::horizontal([Length(width), Fill(1)]).spacing(1));
        Some(Self { rows, area, rest })
    }

    pub fn draw(self, buffer: &mut Buffer) {
        let lines: Vec<_> = self
            .rows
            .into_iter()
            .map(|row| Line::styled(row, WHITE_ON_BLACK))
            .collect();
        draw_lines(buffer, self.area, &lines);
    }
}
