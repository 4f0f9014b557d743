//! Text that is shown steers no terminal, and a careful reader can tell exactly what it was.

#![no_main]

#[path = "../../tests/it/shown.rs"]
mod shown;

use airlock_proto::table::table;
use airlock_proto::text::{excerpt, quoted, safe, safe_json};
use serde_json::{Value, json};

use crate::shown::{steers_a_terminal, unquoted};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let shown = safe(text);
    let value = json!({text: text});
    for shown in [&shown, &quoted(text), &excerpt(text), &safe_json(&value)] {
        assert!(!shown.chars().any(steers_a_terminal), "{shown:?}");
    }
    assert_eq!(safe(&shown), shown);
    assert_eq!(unquoted(&quoted(text)).as_deref(), Some(text));
    assert!(text.starts_with(&unquoted(excerpt(text).trim_end_matches('…')).unwrap()));
    assert_eq!(safe_json(&value).parse::<Value>().unwrap(), value);
    assert_eq!(
        table(["A", "B"], [[text.to_owned(), text.to_owned()]])
            .matches(steers_a_terminal)
            .count(),
        2
    );
});
