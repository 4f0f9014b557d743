//! Reads what differs between two commits, from one run of `git diff-tree`.

use airlock_proto::limits::MIB;

use super::fields::{Bounded, Fields, truncate};
use super::file_change::FileChange;
use super::history::MAX_ROWS;
use super::lfs::PointerSearch;
use super::paths::Paths;
use super::repository::Repository;

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
pub const DIFF_BYTES: usize = MIB / 2;

pub struct Diff {
    /// The first files.
    pub files: Vec<FileChange>,
    pub file_count: usize,
    pub paths: Paths,
    pub patch: Bounded,
    pub lfs: PointerSearch,
}

/// Git prints a record with the modes of each file, then one with the counts of each, an empty field, and the patch.
struct Parser {
    diff: Diff,
    fields: Fields,
    /// The fields of the record that is being read.
    record: Vec<String>,
    counted_files: usize,
    is_in_patch: bool,
}

/// Without a base, every file is new.
pub async fn read(pin: &Repository, base: Option<&str>, commit: &str) -> Option<Diff> {
    let plan = pin.command(&[
        "diff-tree",
        "-r",
        "-M",
        "-z",
        "--no-ext-diff",
        "--no-textconv",
        "--full-index",
        "--raw",
        "--numstat",
        "--patch",
        base.unwrap_or(EMPTY_TREE),
        commit,
        "--",
    ]);
    let mut parser = Parser {
        diff: Diff {
            files: Vec::new(),
            file_count: 0,
            paths: Paths::default(),
            patch: Bounded::new(DIFF_BYTES),
            lfs: PointerSearch::default(),
        },
        fields: Fields::new(DIFF_BYTES),
        record: Vec::new(),
        counted_files: 0,
        is_in_patch: false,
    };
    let has_ended = pin.stream(&plan, |bytes| parser.take(bytes)).await;
    has_ended.then_some(parser.diff)
}

impl Parser {
    fn take(&mut self, mut bytes: &[u8]) {
        while !self.is_in_patch
            && let Some(field) = self.fields.next(&mut bytes, 0)
        {
            self.record.push(field);
            let record = std::mem::take(&mut self.record);
            if !self.take_record(&record) {
                self.record = record;
            }
        }
        while let Some(line) = self.fields.next(&mut bytes, b'\n') {
            self.diff.lfs.take_line(&line);
            self.diff.patch.push_line(&line);
        }
    }

    /// Returns false if the record has more fields to come.
    fn take_record(&mut self, record: &[String]) -> bool {
        let Some((first, paths)) = record.split_first() else {
            return false;
        };
        if first.is_empty() {
            self.is_in_patch = true;
        } else if let Some(modes) = first.strip_prefix(':') {
            let is_rename = modes.contains(" R");
            if paths.len() < if is_rename { 2 } else { 1 } {
                return false;
            }
            self.add_file(modes, paths);
        } else {
            // The counts of a renamed file are followed by its two paths.
            let mut parts = first.splitn(3, '\t');
            let added = parts.next().and_then(|count| count.parse().ok());
            let removed = parts.next().and_then(|count| count.parse().ok());
            if parts.next() == Some("") && paths.len() < 2 {
                return false;
            }
            if let Some(file) = self.diff.files.get_mut(self.counted_files) {
                file.lines = added.zip(removed);
            }
            self.counted_files += 1;
        }
        true
    }

    fn add_file(&mut self, modes: &str, paths: &[String]) {
        for path in paths {
            self.diff.paths.add(path);
        }
        self.diff.file_count += 1;
        if self.diff.files.len() < MAX_ROWS {
            let names: Vec<String> = paths.iter().map(|path| truncate(path)).collect();
            self.diff
                .files
                .push(FileChange::new(modes, names.join(" => ")));
        }
    }
}
