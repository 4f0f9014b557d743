//! Lays out the commits, the files and the diff of a push.

use airlock_proto::reviewer::{Changes, Condition, Review};
use airlock_proto::text::quoted;

use super::{Row, Section, Tone, row};

pub(super) fn summary(changes: &Changes) -> [Section; 4] {
    // Each line is quoted, so that a tag's message can't be mistaken for a part of the review.
    let annotation = changes.annotation.iter().flat_map(|text| text.split('\n'));
    let annotation = annotation.map(|line| row("", quoted(line), Tone::Exact));
    [
        Section {
            title: "Tag",
            rows: annotation.collect(),
        },
        Section {
            title: "Commits that go",
            rows: rows(&changes.removed),
        },
        Section {
            title: "Commits",
            rows: rows(&changes.commits),
        },
        Section {
            title: "Files",
            rows: rows(&changes.files),
        },
    ]
}

fn rows(list: &[Condition]) -> Vec<Row> {
    list.iter()
        .map(|item| row(&item.label, &item.text, Tone::Plain))
        .collect()
}

/// Returns the diff, the messages and the inherited commits, which views show after the plan. A reviewer can
/// approve without having scrolled through them.
pub fn appendix(review: &Review) -> Vec<Section> {
    let Some(changes) = &review.changes else {
        return Vec::new();
    };
    let messages = changes.messages.split_terminator('\n');
    let messages = messages.map(|line| {
        let tone = if line.starts_with("commit ") {
            Tone::Marker
        } else {
            Tone::Context
        };
        text(line, tone)
    });
    let sections = [
        Section {
            title: "Diff",
            rows: diff(&changes.diff),
        },
        Section {
            title: "Messages",
            rows: messages.collect(),
        },
        Section {
            title: "Inherited commits",
            rows: rows(&changes.inherited),
        },
    ];
    sections
        .into_iter()
        .filter(|section| !section.rows.is_empty())
        .collect()
}

/// Lays out a diff. A line from a file always starts with a space, `+` or `-`, so it can't be
/// mistaken for a header.
fn diff(diff: &str) -> Vec<Row> {
    let mut in_hunk = false;
    let line = |line: &str| {
        in_hunk = line.starts_with("@@") || in_hunk && !line.starts_with("diff ");
        let tone = match line.chars().next() {
            Some('+') if in_hunk => Tone::Added,
            Some('-') if in_hunk => Tone::Removed,
            Some(' ') if in_hunk => Tone::Context,
            // These headers are left out, because the `diff` line above already names the file.
            _ if ["index ", "--- ", "+++ "]
                .iter()
                .any(|start| line.starts_with(start)) =>
            {
                return None;
            }
            _ => Tone::Marker,
        };
        Some(text(line, tone))
    };
    diff.split_terminator('\n').filter_map(line).collect()
}

fn text(line: &str, tone: Tone) -> Row {
    row("", line.replace('\t', "    "), tone)
}
