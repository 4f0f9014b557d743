//! Reads a push's patch into files, hunks and numbered lines.
//!
//! A line from a file always starts with a space, `+` or `-`, so it can't be mistaken for a header.

use airlock_proto::reviewer::Changes;
use airlock_proto::text::safe;

use super::rows::{Row, Tone, row};

const LFS_FIRST_LINE: &str = "version https://git-lfs.github.com/spec/";

/// One file of a push. All its text is safe to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    /// A path with unusual characters is in quotes, as git writes it.
    pub path: String,
    /// The path that a renamed file had.
    pub old_path: Option<String>,
    /// A file that is merely edited has none.
    pub marks: Vec<FileMark>,
    pub added: u64,
    pub removed: u64,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMark {
    New,
    Deleted,
    Renamed,
    ModeChanged,
    /// This and the next two say what a new file is, or what a change of mode makes it.
    Executable,
    SymbolicLink,
    Submodule,
    Binary,
    LfsPointer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    /// Git's line that starts with `@@`.
    pub header: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiffLine {
    pub kind: LineKind,
    pub old_number: Option<u64>,
    pub new_number: Option<u64>,
    /// The line without its sign, and with spaces for its tabs.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Added,
    Removed,
    Context,
    /// Git's remark that the line above has no line break.
    Note,
}

impl FileMark {
    pub fn word(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
            Self::ModeChanged => "mode changed",
            Self::Executable => "executable",
            Self::SymbolicLink => "symbolic link",
            Self::Submodule => "submodule",
            Self::Binary => "binary",
            Self::LfsPointer => "LFS pointer",
        }
    }

    fn of_mode(mode: &str) -> Option<Self> {
        match mode {
            "100755" => Some(Self::Executable),
            "120000" => Some(Self::SymbolicLink),
            "160000" => Some(Self::Submodule),
            _ => None,
        }
    }
}

impl LineKind {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Context => ' ',
            Self::Note => '\\',
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Added => Tone::Added,
            Self::Removed => Tone::Removed,
            Self::Context => Tone::Context,
            Self::Note => Tone::Quiet,
        }
    }
}

impl FileDiff {
    /// The marks in words, such as `renamed from old.rs, mode changed, executable`.
    pub fn description(&self) -> String {
        let words = self.marks.iter().map(|mark| self.describe(*mark));
        words.collect::<Vec<_>>().join(", ")
    }

    pub fn describe(&self, mark: FileMark) -> String {
        match &self.old_path {
            Some(old) if mark == FileMark::Renamed => format!("renamed from {old}"),
            _ => mark.word().to_owned(),
        }
    }

    /// The whole file as rows, each labelled with its old and its new line number.
    pub fn rows(&self) -> Vec<Row> {
        let mut heading = self.path.clone();
        if !self.hunks.is_empty() {
            heading += &format!("  +{} -{}", self.added, self.removed);
        }
        if !self.marks.is_empty() {
            heading += &format!("  {}", self.description());
        }
        let number = |number: Option<u64>| number.map(|n| n.to_string()).unwrap_or_default();
        let mut rows = vec![row("", heading, Tone::Marker)];
        for hunk in &self.hunks {
            rows.push(row("", &hunk.header, Tone::Quiet));
            for line in &hunk.lines {
                let old = number(line.old_number);
                let new = number(line.new_number);
                let text = format!("{}{}", line.kind.sign(), line.text);
                rows.push(row(&format!("{old:>4} {new:>4}"), text, line.kind.tone()));
            }
        }
        rows
    }

    fn take_header(&mut self, line: &str) {
        if let Some(mode) = line.strip_prefix("new file mode ") {
            // Git shows a file that becomes another kind of thing as deleted, and then as new.
            let was_deleted = self.marks.contains(&FileMark::Deleted);
            self.marks.retain(|mark| *mark != FileMark::Deleted);
            self.marks.push(if was_deleted {
                FileMark::ModeChanged
            } else {
                FileMark::New
            });
            self.marks.extend(FileMark::of_mode(mode));
        } else if line.starts_with("deleted file mode ") {
            self.marks.push(FileMark::Deleted);
        } else if let Some(mode) = line.strip_prefix("new mode ") {
            self.marks.push(FileMark::ModeChanged);
            self.marks.extend(FileMark::of_mode(mode));
        } else if let Some(path) = line.strip_prefix("rename from ") {
            self.marks.insert(0, FileMark::Renamed);
            self.old_path = Some(safe(path));
        } else if let Some(path) = line.strip_prefix("rename to ") {
            self.path = safe(path);
        } else if line.starts_with("Binary files ") && !self.marks.contains(&FileMark::Binary) {
            self.marks.push(FileMark::Binary);
        }
    }

    fn take_line(&mut self, line: &str, next: &mut NextNumbers) {
        let mut chars = line.chars();
        let kind = match chars.next() {
            Some('+') => LineKind::Added,
            Some('-') => LineKind::Removed,
            Some('\\') => LineKind::Note,
            _ => LineKind::Context,
        };
        let take = |number: &mut u64| std::mem::replace(number, number.saturating_add(1));
        let is_old = matches!(kind, LineKind::Removed | LineKind::Context);
        let is_new = matches!(kind, LineKind::Added | LineKind::Context);
        let line = DiffLine {
            kind,
            old_number: is_old.then(|| take(&mut next.old)),
            new_number: is_new.then(|| take(&mut next.new)),
            text: safe(&chars.as_str().replace('\t', "    ")),
        };
        self.added += u64::from(kind == LineKind::Added);
        self.removed += u64::from(kind == LineKind::Removed);
        if line.new_number == Some(1) && line.text.starts_with(LFS_FIRST_LINE) {
            self.marks.push(FileMark::LfsPointer);
        }
        if let Some(hunk) = self.hunks.last_mut() {
            hunk.lines.push(line);
        }
    }
}

struct NextNumbers {
    old: u64,
    new: u64,
}

impl NextNumbers {
    /// Reads a header such as `@@ -3,7 +3,8 @@`.
    fn at_start_of(header: &str) -> Self {
        let start = |place: usize| {
            let range = header.split(' ').nth(place)?.get(1..)?;
            range.split(',').next()?.parse().ok()
        };
        Self {
            old: start(1).unwrap_or(0),
            new: start(2).unwrap_or(0),
        }
    }
}

pub(super) fn files(changes: &Changes) -> Vec<FileDiff> {
    let mut files: Vec<FileDiff> = Vec::new();
    let mut last_names = None;
    let mut in_hunk = None;
    for line in changes.diff.split_terminator('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            in_hunk = None;
            if last_names.replace(names) != Some(names) {
                files.push(FileDiff {
                    path: safe(&path_in(names)),
                    ..FileDiff::default()
                });
            }
        } else if let Some(file) = files.last_mut() {
            if line.starts_with("@@ ") {
                in_hunk = Some(NextNumbers::at_start_of(line));
                file.hunks.push(Hunk {
                    header: safe(&line.replace('\t', "    ")),
                    lines: Vec::new(),
                });
            } else if let Some(next) = &mut in_hunk {
                file.take_line(line, next);
            } else {
                file.take_header(line);
            }
        }
    }
    files
}

/// Finds the path in `a/PATH b/PATH`, whose halves are alike unless a later header names a rename.
fn path_in(names: &str) -> String {
    match names.get(names.len() / 2 + 1..) {
        Some(second) => second.replacen("b/", "", 1),
        None => names.to_owned(),
    }
}
