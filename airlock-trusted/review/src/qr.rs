//! Renders QR codes as text for a terminal.
//!
//! Views draw them in white on black, even under `NO_COLOR`. In the terminal's own colours a code
//! would be inverted on either a dark or a light background, and not every camera can read that.

use qrcode::{Color, EcLevel, QrCode};

/// These two indexes are in the 256-colour cube, which terminal themes don't change.
pub const WHITE: u8 = 231;
pub const BLACK: u8 = 16;

/// Renders `text` as rows of half-block characters, with the widest margin that fits. The
/// foreground colour draws the light parts. Returns `None` if there is too little room.
pub fn rows(text: &str, columns: usize, lines: usize) -> Option<Vec<String>> {
    let code = QrCode::with_error_correction_level(text, EcLevel::L).ok()?;
    let margin = (1..=4)
        .rev()
        .find(|margin| code.width() + 2 * margin <= columns.min(lines.saturating_mul(2)))?;
    let side = code.width() + 2 * margin;
    let inside = margin..margin + code.width();
    let is_light = |x, y| {
        !(inside.contains(&x)
            && inside.contains(&y)
            && code[(x - margin, y - margin)] == Color::Dark)
    };
    let cell = |x, y| match (is_light(x, y), is_light(x, y + 1)) {
        (true, true) => '█',
        (true, false) => '▀',
        (false, true) => '▄',
        (false, false) => ' ',
    };
    Some(
        (0..side)
            .step_by(2)
            .map(|y| (0..side).map(|x| cell(x, y)).collect())
            .collect(),
    )
}

/// Joins the rows into lines that set their own colours.
pub fn in_white_on_black(rows: &[String]) -> String {
    rows.iter()
        .map(|row| format!("\x1b[38;5;{WHITE};48;5;{BLACK}m{row}\x1b[0m\n"))
        .collect()
}
