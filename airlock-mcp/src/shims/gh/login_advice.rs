//! Replaces `gh`'s advice to log in, which would send an agent looking for a token.

use std::io::{self, BufRead, BufReader, Read, Write};

pub const READ_TOKEN: &str =
    "The user can give this agent a read-only token with `airlock-trusted agent token`.";

/// A sentence with one of these tells the reader to get or set a token.
const ADVICE_MARKS: [&str; 5] = [
    "gh auth ",
    "the GH_TOKEN environment variable",
    "the GH_ENTERPRISE_TOKEN environment variable",
    "_TOKEN: ${{",
    "Authenticate gh and git",
];

/// Returns the answer to every `gh auth` command.
pub fn status() -> String {
    format!(
        "gh works through Airlock here. A write needs no token: it becomes a request, which the user approves.\nOnly reads need one, and `gh api user` shows whether there is one. {READ_TOKEN}\n"
    )
}

/// Copies what `gh` prints without that advice. Returns whether it showed that a token is missing
/// or not good enough.
pub fn copy_without_advice(from: impl Read, mut to: impl Write) -> io::Result<bool> {
    let mut from = BufReader::new(from);
    let mut needs_token = false;
    let mut line = Vec::new();
    while from.read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        let advice = ADVICE_MARKS.iter().filter_map(|mark| text.find(mark)).min();
        if let Some(start) = advice {
            needs_token = true;
            if let Some(end) = text[..start].rfind(". ") {
                writeln!(to, "{}", &text[..=end])?;
            }
        } else if !(needs_token && text.trim() == "env:") {
            needs_token |= text.contains("HTTP 401");
            to.write_all(&line)?;
        }
        line.clear();
    }
    Ok(needs_token)
}
