//! Tells the owner where a tool will behave differently inside the sandbox.

use std::io::{self, Write};

use airlock_proto::text::safe;

const MAX_LISTED: usize = 8;

/// The text is escaped, since the agent may have chosen the names in it.
pub fn warn(text: String) {
    let _ = writeln!(io::stderr(), "airlock-trusted: warning: {}", safe(&text));
}

/// Names the first few, and counts the rest.
pub fn list_some<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let listed = Vec::from_iter(names.by_ref().take(MAX_LISTED)).join(", ");
    match names.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
