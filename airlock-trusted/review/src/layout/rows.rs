//! Defines the sections and rows that a layout is made of.

use airlock_proto::reviewer::Condition;
use airlock_proto::text::safe;
use jiff::{Timestamp, ZonedDateTime};

use super::times::local_time;
use super::wrap;

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub part: Part,
    /// This is empty for a section that never has a heading.
    pub title: &'static str,
    pub rows: Vec<Row>,
}

/// What a section holds. A review shows them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The headline and, once there is one, the outcome.
    Summary,
    Warnings,
    /// Who has approved and who still can. It changes while a reviewer reads, and the plan doesn't.
    Approvals,
    /// What the request points at on GitHub. It arrives after the rest, and starts with its own warnings.
    Subject,
    /// What the plan is tied to, such as a push's base or a command's sandbox.
    Conditions,
    Content,
    Tag,
    CommitsThatGo,
    Commits,
    /// Its rows are in the order of [`super::Step::diff`]. There are more of them if the diff was cut.
    Files,
    /// Who asks and why.
    Asker,
    Attempts,
    History,
    Command,
    Diff,
    Messages,
    InheritedCommits,
    RawCommand,
    RawBody,
}

impl Part {
    pub fn must_be_seen(self) -> bool {
        self <= Self::Command && !matches!(self, Self::Approvals | Self::Subject)
    }

    /// Whether its labels alone make it clear, so that a view which is short of room may leave its heading out.
    pub fn heading_is_optional(self) -> bool {
        matches!(
            self,
            Self::Subject | Self::Conditions | Self::Content | Self::Asker | Self::Command
        )
    }

    fn title(self) -> &'static str {
        match self {
            Self::Summary | Self::Warnings | Self::Approvals => "",
            Self::Subject => "On GitHub",
            Self::Conditions => "Bound to",
            Self::Content => "Content",
            Self::Tag => "Tag",
            Self::CommitsThatGo => "Commits that go",
            Self::Commits => "Commits",
            Self::Files => "Files",
            Self::Asker => "Who asks",
            Self::Attempts => "Attempts",
            Self::History => "History",
            Self::Command => "Exact command",
            Self::Diff => "Diff",
            Self::Messages => "Messages",
            Self::InheritedCommits => "Inherited commits",
            Self::RawCommand => "Command, word by word",
            Self::RawBody => "Raw body",
        }
    }
}

impl Section {
    pub fn new(part: Part, rows: Vec<Row>) -> Self {
        Self {
            part,
            title: part.title(),
            rows,
        }
    }
}

pub(super) fn without_empty(mut sections: Vec<Section>) -> Vec<Section> {
    sections.retain(|section| !section.rows.is_empty());
    sections
}

/// One labelled row, whose text is safe to show and has no line breaks. A view wraps the text and
/// never cuts it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub label: String,
    pub text: String,
    pub tone: Tone,
    /// If this is set, the row is one line of a longer text, and may be empty. A view draws the frame's edge beside
    /// every line that it wraps to. A row with a label starts a new frame.
    pub frame: Option<Frame>,
    /// A time that ends the row. A view writes it after the text and a space, in the reviewer's own time zone.
    pub at: Option<Timestamp>,
}

/// Whose text a frame holds. The two must not look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// What the request would post or write.
    Content,
    /// What others wrote on GitHub, or how an edit differs from that.
    Fetched,
}

impl Frame {
    /// The edge that a terminal draws.
    pub fn edge(self) -> &'static str {
        match self {
            Self::Content => "│",
            Self::Fetched => "┆",
        }
    }
}

/// What kind of text a row holds. Each view chooses a style from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Headline,
    Plain,
    /// Text that the agent wrote, which nobody has checked.
    Claim,
    /// Text that others wrote on GitHub. Outside a frame, each piece of it is in quotes.
    Fetched,
    /// A line of a title or a body. A view keeps its spaces, and may wrap it between words.
    Prose,
    Warning,
    /// Text in which every character matters, including spaces.
    Exact,
    Quiet,
    /// An `https` address that the daemon built. No other row may be drawn as a link.
    Link,
    /// A line that a diff adds. Spaces matter in this and the next two tones.
    Added,
    Removed,
    Context,
    /// A header that names a commit, a file or a part of a file.
    Marker,
}

impl Tone {
    fn keeps_spaces(self) -> bool {
        matches!(
            self,
            Self::Exact | Self::Added | Self::Removed | Self::Context
        )
    }
}

impl Row {
    /// The text with its time, in the time zone of `now`.
    pub fn text_with_time(&self, now: &ZonedDateTime) -> String {
        match self.at {
            Some(at) => format!("{} {}", self.text, local_time(at, now)),
            None => self.text.clone(),
        }
    }

    /// The text with its time, in lines for a terminal. A command reads better with its words whole.
    pub fn wrapped(&self, part: Part, now: &ZonedDateTime, columns: usize) -> Vec<String> {
        let text = self.text_with_time(now);
        if self.tone.keeps_spaces() && part != Part::Command {
            wrap::exact(&text, columns)
        } else {
            wrap::words(&text, columns)
        }
    }

    pub(super) fn at(self, at: Timestamp) -> Self {
        Self {
            at: Some(at),
            ..self
        }
    }

    pub(super) fn inside(self, frame: Frame) -> Self {
        Self {
            frame: Some(frame),
            ..self
        }
    }
}

pub(super) fn row(label: &str, text: impl AsRef<str>, tone: Tone) -> Row {
    Row {
        label: safe(label),
        text: safe(text.as_ref()),
        tone,
        frame: None,
        at: None,
    }
}

pub(super) fn plain_rows(list: &[Condition]) -> Vec<Row> {
    list.iter()
        .map(|item| row(&item.label, &item.text, Tone::Plain))
        .collect()
}

/// Writes a number with its noun, such as `1 file` or `2 files`.
pub(super) fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}
