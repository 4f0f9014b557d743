//! Defines the console's styles.
//!
//! They use the terminal's own palette, and nothing is conveyed by colour alone.

use ratatui::style::Style;

use crate::layout::{Frame, StatusKind, Tone};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const KEY: Style = Style::new().cyan().bold();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

/// Returns the styles of a row's label and of its text.
pub fn for_tone(tone: Tone) -> (Style, Style) {
    match tone {
        Tone::Headline => (STRONG, STRONG),
        Tone::Plain | Tone::Context | Tone::Prose => (QUIET, PLAIN),
        Tone::Claim | Tone::Fetched => (QUIET, PLAIN.italic()),
        Tone::Warning => (WARNING.bold(), WARNING),
        Tone::Exact | Tone::Added => (QUIET, GOOD),
        Tone::Removed => (QUIET, BAD),
        Tone::Marker => (QUIET, KEY),
        Tone::Quiet | Tone::Link => (QUIET, QUIET),
    }
}

pub fn for_frame(frame: Frame) -> Style {
    match frame {
        Frame::Content => ACCENT,
        Frame::Fetched => QUIET,
    }
}

pub fn for_status(kind: StatusKind) -> Style {
    match kind {
        StatusKind::Waiting => WARNING,
        StatusKind::Busy => ACCENT,
        StatusKind::Urgent => BAD.bold(),
        StatusKind::Good => GOOD,
        StatusKind::Bad => BAD,
        StatusKind::Quiet => QUIET,
    }
}
