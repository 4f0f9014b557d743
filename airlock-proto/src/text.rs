//! Makes untrusted text safe to show.
//!
//! Every view uses [`safe`], so all of them show the same escapes.

use std::fmt::Write;

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// Writes control, invisible and direction-changing characters as escapes, and leaves the rest.
///
/// Applying it twice changes nothing. Use [`quoted`] where two values must never look alike.
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            c if is_hidden(c) => drop(write!(shown, "\\u{{{:04x}}}", u32::from(c))),
            c => shown.push(c),
        }
    }
    shown
}

/// Puts a value in double quotes, escaped so that different values never look the same.
pub fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        safe(&text.replace('\\', "\\\\").replace('"', "\\\""))
    )
}

/// Quotes the start of a value, for a summary or a message that must stay short.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", quoted(&text[..end])),
        None => quoted(text),
    }
}

/// Writes a value as one line of JSON that is safe to show. Hidden characters become JSON escapes,
/// so the line still parses to the same value.
pub fn safe_json(value: &serde_json::Value) -> String {
    let mut shown = String::new();
    for c in value.to_string().chars() {
        if is_hidden(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                shown.push_str(&format!("\\u{unit:04x}"));
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Whether a character is invisible, looks like a space, or changes how its neighbours are drawn.
pub fn is_hidden(c: char) -> bool {
    use GeneralCategory::*;
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    let by_category = matches!(
        c.general_category(),
        Control
            | Format
            | PrivateUse
            | Unassigned
            | SpaceSeparator
            | LineSeparator
            | ParagraphSeparator
    );
    // Unicode counts these as letters, marks or symbols, but they are blank. They include fillers,
    // variation selectors and the empty braille pattern.
    by_category
        || matches!(c,
            '\u{034f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{fffc}'
            | '\u{1d159}' | '\u{e0100}'..='\u{e01ef}')
}

/// Formats a time as RFC 3339, to the second.
pub fn time(at: jiff::Timestamp) -> String {
    format!("{at:.0}")
}

/// Formats a duration in its two largest units, such as `23h 59m`.
pub fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        s @ ..60 => format!("{s}s"),
        s @ ..3_600 => format!("{}m {:02}s", s / 60, s % 60),
        s @ ..86_400 => format!("{}h {:02}m", s / 3_600, s % 3_600 / 60),
        s => format!("{}d {:02}h", s / 86_400, s % 86_400 / 3_600),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_become_escapes() {
        assert_eq!(
            safe("a\u{202e}b\u{200b}\r\x1b[2K\u{3164}\u{a0}"),
            r"a\u{202e}b\u{200b}\r\u{001b}[2K\u{3164}\u{00a0}"
        );
    }

    #[test]
    fn ordinary_text_in_any_script_stays_readable() {
        let text = "naïve 日本語 Привет مرحبا हिन्दी 🎉 <b>x</b>";
        assert_eq!(safe(text), text);
    }

    #[test]
    fn a_typed_escape_does_not_pass_for_the_character() {
        assert_ne!(quoted("\n"), quoted("\\n"));
        assert_eq!(quoted(r#"a" "b"#), r#""a\" \"b""#);
    }

    #[test]
    fn an_excerpt_ends_on_a_character() {
        assert_eq!(excerpt(&"é".repeat(61)), format!("\"{}\"…", "é".repeat(60)));
    }
}
