//! Text that is shown steers no terminal, and a careful reader can tell exactly what it was.

#![no_main]

use airlock_proto::table::table;
use airlock_proto::text::{excerpt, quoted, safe, safe_json};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (shown, value) = (safe(text), json!({text: text}));
    for shown in [&shown, &quoted(text), &excerpt(text), &safe_json(&value)] {
        assert!(!shown.chars().any(steers_a_terminal), "{shown:?}");
    }
    assert_eq!(safe(&shown), shown);
    assert_eq!(unquoted(&quoted(text)).as_deref(), Some(text));
    assert!(text.starts_with(&unquoted(excerpt(text).trim_end_matches('…')).unwrap()));
    assert_eq!(safe_json(&value).parse::<Value>().unwrap(), value);
    assert_eq!(table(["A", "B"], [[text.to_owned(), text.to_owned()]]).matches(steers_a_terminal).count(), 2);
});

/// Written out, so that it doesn't rest on the table that it checks.
fn steers_a_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn unquoted(shown: &str) -> Option<String> {
    let (mut read, mut rest) = (String::new(), shown.strip_prefix('"')?.strip_suffix('"')?.chars());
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
