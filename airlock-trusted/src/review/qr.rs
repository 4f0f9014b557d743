//! QR codes for a terminal.
//!
//! Views draw them in fixed white on black, even under `NO_COLOR`: in a terminal's own colours, a code would be
//! a negative on either a dark or a light background, which not every camera reads.

use qrcode::{Color, EcLevel, QrCode};

/// In the 256-colour cube, which themes leave alone.
pub const WHITE: u8 = 231;
pub const BLACK: u8 = 16;

/// Rows of half blocks whose ink is the light part, with the widest margin that fits. None if there is too little room.
pub fn rows(text: &str, columns: usize, lines: usize) -> Option<Vec<String>> {
    let code = QrCode::with_error_correction_level(text, EcLevel::L).ok()?;
    let margin = (1..=4)
        .rev()
        .find(|margin| code.width() + 2 * margin <= columns.min(lines.saturating_mul(2)))?;
    let (side, inside) = (code.width() + 2 * margin, margin..margin + code.width());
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
