//! Lays out how a request would change its subject: the labels that go, and the lines that differ.

use std::time::Duration;

use airlock_proto::reviewer::Edit;
use airlock_proto::text::{framed_line, quoted};
use similar::{ChangeTag, TextDiff};

use super::rows::{Frame, Row, Tone, row};
use super::subject::all_names;

const CONTEXT_LINES: usize = 1;
/// After this long, the comparison settles for a longer diff, which is still a correct one.
const COMPARISON_TIME: Duration = Duration::from_millis(100);

pub(super) fn rows(edit: &Edit) -> Vec<Row> {
    match edit {
        Edit::List {
            field,
            removed,
            added,
            kept,
        } => {
            let mut rows = Vec::new();
            for (label, names, tone) in [
                ("Removes", removed, Tone::Removed),
                ("Adds", added, Tone::Added),
                ("Keeps", kept, Tone::Fetched),
            ] {
                if !names.is_empty() {
                    rows.push(row(label, format!("{field} {}", all_names(names)), tone));
                }
            }
            rows
        }
        Edit::Text { field, old, new } => text_rows(field, old.as_str(), new),
    }
}

fn text_rows(field: &str, old: &str, new: &str) -> Vec<Row> {
    // GitHub's own editor ends lines with CR LF, which would make every line differ.
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old == new {
        let text = format!("The {field} already reads like this.");
        return vec![row("No change", text, Tone::Plain)];
    }
    if old.is_empty() {
        return vec![row("Replaces", format!("an empty {field}"), Tone::Plain)];
    }
    if !old.contains('\n') {
        let text = format!("the {field} {}", quoted(&old));
        return vec![row("Replaces", text, Tone::Fetched)];
    }
    let mut rows = differing_lines(&old, &new);
    if let Some(first) = rows.first_mut() {
        first.label = format!("{field} diff");
    }
    rows
}

fn differing_lines(old: &str, new: &str) -> Vec<Row> {
    let old: Vec<&str> = old.split('\n').collect();
    let new: Vec<&str> = new.split('\n').collect();
    let diff = TextDiff::configure()
        .timeout(COMPARISON_TIME)
        .diff_slices(&old, &new);
    let mut rows = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        if !rows.is_empty() {
            rows.push(row("", "⋯", Tone::Quiet).inside(Frame::Fetched));
        }
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let (sign, tone) = match change.tag() {
                ChangeTag::Delete => ('-', Tone::Removed),
                ChangeTag::Insert => ('+', Tone::Added),
                ChangeTag::Equal => (' ', Tone::Context),
            };
            let text = format!("{sign} {}", framed_line(change.value()));
            rows.push(row("", text, tone).inside(Frame::Fetched));
        }
    }
    rows
}
