//! Lays out the commits, the files and the messages of a push.

use airlock_proto::reviewer::Changes;

use super::content::framed;
use super::rows::{Frame, Part, Section, Tone, plain_rows, row, without_empty};

pub(super) fn summary(changes: &Changes) -> [Section; 4] {
    let annotation = changes.annotation.as_deref();
    let annotation = annotation.map(|text| framed("Tag", text, Frame::Content, Tone::Prose));
    [
        Section::new(Part::Tag, annotation.unwrap_or_default()),
        Section::new(Part::CommitsThatGo, plain_rows(&changes.removed)),
        Section::new(Part::Commits, plain_rows(&changes.commits)),
        Section::new(Part::Files, plain_rows(&changes.files)),
    ]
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
        Section::new(Part::InheritedCommits, plain_rows(&changes.inherited)),
    ])
}
