//! Lays out the commits, the files and the messages of a push.

use airlock_proto::reviewer::{Changes, Condition};

use super::content::framed;
use super::rows::{Frame, Part, Row, Section, Tone, row, without_empty};

pub(super) fn summary(changes: &Changes) -> [Section; 4] {
    let annotation = changes.annotation.as_deref();
    let annotation = annotation.map(|text| framed("Tag", text, Frame::Content, Tone::Prose));
    [
        Section::new(Part::Tag, annotation.unwrap_or_default()),
        Section::new(Part::CommitsThatGo, rows(&changes.removed)),
        Section::new(Part::Commits, rows(&changes.commits)),
        Section::new(Part::Files, rows(&changes.files)),
    ]
}

fn rows(list: &[Condition]) -> Vec<Row> {
    list.iter()
        .map(|item| row(&item.label, &item.text, Tone::Plain))
        .collect()
}

pub(super) fn appendix(changes: &Changes) -> Vec<Section> {
    // Git indents the lines of a message, so none of them can pass for the start of a commit.
    let messages = changes.messages.split_terminator('\n').map(|line| {
        let tone = if line.starts_with("commit ") {
            Tone::Marker
        } else {
            Tone::Context
        };
        row("", line.replace('\t', "    "), tone)
    });
    without_empty(vec![
        Section::new(Part::Messages, messages.collect()),
        Section::new(Part::InheritedCommits, rows(&changes.inherited)),
    ])
}
