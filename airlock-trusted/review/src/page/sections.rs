//! Draws the sections of a layout, and the files of a push.

use askama::Template;

use crate::layout::{FileDiff, Frame, Part, Row, Section, Tone};

/// A diff of more lines than this starts with its files folded.
const MAX_UNFOLDED_LINES: usize = 40;

#[derive(Template)]
#[template(path = "lines.html")]
pub struct Lines<'a>(pub &'a [Row]);

impl Lines<'_> {
    /// Each block is one row, or all the lines of one frame.
    fn blocks(&self) -> impl Iterator<Item = &[Row]> {
        self.0.chunk_by(|row, next| {
            row.frame.is_some() && row.frame == next.frame && next.label.is_empty()
        })
    }
}

#[derive(Template)]
#[template(path = "section.html")]
pub struct SectionView<'a> {
    section: &'a Section,
    diff: &'a [FileDiff],
}

impl<'a> SectionView<'a> {
    pub fn of(section: &'a Section) -> Self {
        Self { section, diff: &[] }
    }

    /// The list of files gets their diffs, so that the plan ends after them and Approve is never far above.
    pub fn with_diff(section: &'a Section, diff: &'a [FileDiff]) -> Self {
        match section.part {
            Part::Files => Self { section, diff },
            _ => Self::of(section),
        }
    }

    fn files(&self) -> Vec<File<'a>> {
        let mut rows = self.section.rows.iter();
        let file = |diff| File {
            row: rows.next(),
            diff,
        };
        self.diff.iter().map(file).collect()
    }

    /// The rows that are neither a file with a diff nor the headline, which has a place of its own.
    fn lines(&self) -> Lines<'a> {
        let rows = self.section.rows.get(self.diff.len()..);
        match rows.unwrap_or_default() {
            [first, rest @ ..] if first.tone == Tone::Headline => Lines(rest),
            rows => Lines(rows),
        }
    }

    fn starts_unfolded(&self) -> bool {
        let hunks = self.diff.iter().flat_map(|file| &file.hunks);
        hunks.map(|hunk| hunk.lines.len()).sum::<usize>() <= MAX_UNFOLDED_LINES
    }
}

struct File<'a> {
    /// The list of files may have been cut before this one.
    row: Option<&'a Row>,
    diff: &'a FileDiff,
}

impl File<'_> {
    fn counts(&self) -> String {
        match self.row {
            Some(row) => row.label.clone(),
            None => format!("+{} -{}", self.diff.added, self.diff.removed),
        }
    }

    /// What the list of files says before the path and after it, such as an old name and a size.
    fn notes(&self) -> (&str, &str) {
        let text = self.row.map_or("", |row| &row.text);
        let path = &self.diff.path;
        match text
            .strip_prefix(path)
            .filter(|_| self.diff.old_path.is_none())
        {
            Some(after) => ("", after),
            None => text.rsplit_once(path).unwrap_or(("", text)),
        }
    }

    /// The marks that the list of files doesn't already give.
    fn marks(&self) -> Vec<String> {
        let is_said = |word: &str| self.notes().1.contains(word) || self.counts() == word;
        let marks = self.diff.marks.iter();
        marks
            .filter(|mark| !is_said(mark.word()))
            .map(|mark| self.diff.describe(*mark))
            .collect()
    }
}

fn frame_class(frame: &Frame) -> &'static str {
    match frame {
        Frame::Content => "content",
        Frame::Fetched => "others",
    }
}

fn class(tone: &Tone) -> &'static str {
    match tone {
        Tone::Headline | Tone::Plain | Tone::Fetched | Tone::Prose => "plain",
        Tone::Claim => "claim",
        Tone::Warning => "warning",
        Tone::Exact => "exact",
        Tone::Quiet | Tone::Link => "quiet",
        Tone::Added => "added",
        Tone::Removed => "removed",
        Tone::Context => "context",
        Tone::Marker => "marker",
    }
}
