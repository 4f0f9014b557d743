//! Makes untrusted text safe to show, and formats times and durations.
//!
//! Every view uses [`safe`], so all of them show the same escapes.

use std::fmt::Write;

use unicode_properties::{EmojiStatus, GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};

/// The flags of England, Scotland and Wales, which are the only emoji that are spelt with tag characters.
const TAGGED_FLAGS: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Writes control, invisible and direction-changing characters as escapes, and leaves the rest. An invisible
/// character stays only where an emoji or a script needs it.
///
/// Applying it twice changes nothing. Use [`quoted`] where two values must never look alike.
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if !is_hidden(c) {
            shown.push(c);
            continue;
        }
        let rest = chars.as_str();
        if let Some(after_flag) = skip_flag_tags(&shown, c, rest) {
            shown.push(c);
            shown.push_str(&rest[..rest.len() - after_flag.len()]);
            chars = after_flag.chars();
        } else if shapes_neighbours(&shown, c, rest.chars().next()) {
            shown.push(c);
        } else {
            push_escape(&mut shown, c);
        }
    }
    shown
}

/// Writes every hidden character as an escape, even one that belongs to an emoji or a script.
pub fn strictly_safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            push_escape(&mut shown, c);
        } else {
            shown.push(c);
        }
    }
    shown
}

fn push_escape(shown: &mut String, c: char) {
    match c {
        '\n' => shown.push_str("\\n"),
        '\r' => shown.push_str("\\r"),
        '\t' => shown.push_str("\\t"),
        c => drop(write!(shown, "\\u{{{:04x}}}", u32::from(c))),
    }
}

/// If `c` is the first tag of a flag, returns what follows that flag.
fn skip_flag_tags<'a>(before: &str, c: char, rest: &'a str) -> Option<&'a str> {
    let flag = before.chars().next_back()?;
    TAGGED_FLAGS
        .iter()
        .find_map(|known| rest.strip_prefix(known.strip_prefix(flag)?.strip_prefix(c)?))
}

/// Whether a hidden character is part of an emoji or of a word, where it changes how that is drawn.
fn shapes_neighbours(before: &str, c: char, after: Option<char>) -> bool {
    let Some(last) = before.chars().next_back() else {
        return false;
    };
    let is_picture = |c: char| !c.is_ascii() && c.is_emoji_char();
    let is_arabic = |c: char| c.is_alphabetic() && matches!(c, '\u{0620}'..='\u{06ff}');
    let is_after_virama = matches!(
        last,
        '\u{094d}'
            | '\u{09cd}'
            | '\u{0a4d}'
            | '\u{0acd}'
            | '\u{0b4d}'
            | '\u{0bcd}'
            | '\u{0c4d}'
            | '\u{0ccd}'
            | '\u{0d4d}'
            | '\u{0dca}'
    );
    match c {
        // This selector draws a symbol as an emoji, or a digit as a key.
        '\u{fe0f}' if last.is_ascii() => last.is_emoji_char() && after == Some('\u{20e3}'),
        '\u{fe0f}' => matches!(
            last.emoji_status(),
            EmojiStatus::EmojiOther | EmojiStatus::EmojiModifierBase
        ),
        // The joiner makes one emoji of several, and the non-joiner parts a Persian word.
        '\u{200d}' => {
            is_after_virama
                || (is_picture(last) || last == '\u{fe0f}') && after.is_some_and(is_picture)
        }
        '\u{200c}' => is_after_virama || is_arabic(last) && after.is_some_and(is_arabic),
        // These choose the form of a Mongolian letter.
        '\u{180b}'..='\u{180f}' => matches!(last, '\u{1820}'..='\u{18aa}'),
        // This is the space of Chinese and Japanese.
        '\u{3000}' => {
            let is_wide = |c: char| matches!(c, '\u{3001}'..='\u{9fff}') && !is_hidden(c);
            is_wide(last) && after.is_some_and(is_wide)
        }
        _ => false,
    }
}

/// Puts a value in double quotes, escaped so that different values never look the same.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", safe(&escape_quotes(text)))
}

/// Quotes a value with the escapes of [`strictly_safe`].
pub fn strictly_quoted(text: &str) -> String {
    format!("\"{}\"", strictly_safe(&escape_quotes(text)))
}

fn escape_quotes(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Writes one word of a command. It is quoted unless it is made of plain ASCII characters alone.
pub fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=@%+,".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        strictly_quoted(text)
    }
}

/// Writes one line of a text that is shown in a frame, with its quotes and backslashes as they are.
///
/// A tab, a carriage return and a space at the end get a visible mark. Whatever would pass for such a mark, or
/// for an escape, is itself escaped.
pub fn framed_line(line: &str) -> String {
    let line = line.replace("\\u{", "\\u{005c}u{");
    let end_of_text = line.trim_end_matches([' ', '\t', '\r']).len();
    let mut marked = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        match c {
            '\t' => marked.push_str("⇥   "),
            '\r' => marked.push('␍'),
            ' ' if at >= end_of_text => marked.push('␣'),
            '⇥' | '␍' | '␣' => push_escape(&mut marked, c),
            c => marked.push(c),
        }
    }
    safe(&marked)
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
    fn emoji_and_words_keep_the_invisible_characters_that_shape_them() {
        let flag = TAGGED_FLAGS[1];
        let text = format!(
            "❤\u{fe0f} 👩\u{200d}💻 🏳\u{fe0f}\u{200d}🌈 1\u{fe0f}\u{20e3} {flag} می\u{200c}خواهم क्\u{200d}ष"
        );
        assert_eq!(safe(&text), text);
        assert!(!strictly_safe(&text).contains(is_hidden));
    }

    #[test]
    fn the_same_characters_are_escapes_anywhere_else() {
        assert_eq!(
            safe("a\u{200d}b 1\u{fe0f} ❤\u{fe0f}\u{fe0f} 🏴\u{e0067}\u{e007f} 🎉\u{200d}"),
            "a\\u{200d}b 1\\u{fe0f} ❤\u{fe0f}\\u{fe0f} 🏴\\u{e0067}\\u{e007f} 🎉\\u{200d}"
        );
    }

    #[test]
    fn any_character_may_stand_beside_a_joiner() {
        for c in '\0'..=char::MAX {
            let shown = safe(&format!("{c}\u{200d}{c}"));
            assert_eq!(safe(&shown), shown);
        }
    }

    #[test]
    fn a_framed_line_reads_as_it_was_written_and_has_no_double() {
        let code = r#"print("a\tb\r\n", 'C:\users')"#;
        assert_eq!(framed_line(code), code);
        for (one, other) in [
            ("a\u{202e}", r"a\u{202e}"),
            ("a ", "a"),
            ("a ", "a␣"),
            ("\ta", "⇥   a"),
            ("a\r", "a␍"),
        ] {
            assert_ne!(framed_line(one), framed_line(other).trim_end());
        }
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
