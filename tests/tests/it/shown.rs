//! Checks that text which Airlock shows is safe and unambiguous.
//!
//! The `display` fuzz target includes this file too.

/// The characters are listed here, so that the check doesn't depend on the table that it checks. The two joiners
/// are not among them, since emoji and some scripts need those.
pub fn steers_a_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Reads quoted text back, as a careful reviewer would.
pub fn unquoted(shown: &str) -> Option<String> {
    let mut read = String::new();
    let mut rest = shown.strip_prefix('"')?.strip_suffix('"')?.chars();
    while let Some(c) = rest.next() {
        read.push(match c {
            '"' => return None,
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => {
                    let digits: String = rest.by_ref().skip(1).take_while(|c| *c != '}').collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                escaped => escaped,
            },
            c => c,
        });
    }
    Some(read)
}
