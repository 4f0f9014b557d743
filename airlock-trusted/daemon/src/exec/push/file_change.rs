//! Words one file's row in a review, with what its counts of lines don't say.

use crate::model::ChangeLine;

const ABSENT: &str = "000000";
const PLAIN: &str = "100644";

pub struct FileChange {
    path: String,
    is_renamed: bool,
    old_mode: String,
    new_mode: String,
    /// The id of the new content.
    pub blob: String,
    /// How many lines are added and removed. A binary file has no counts.
    pub lines: Option<(u64, u64)>,
}

impl FileChange {
    /// Takes the start of a record of `git diff-tree --raw`, which is two modes, two ids and a status.
    pub fn new(record: &str, path: String) -> Self {
        let word = |place| record.split(' ').nth(place).unwrap_or_default().to_owned();
        Self {
            path,
            is_renamed: word(4).starts_with('R'),
            old_mode: word(0),
            new_mode: word(1),
            blob: word(3),
            lines: None,
        }
    }

    pub fn is_new_binary(&self) -> bool {
        self.lines.is_none() && self.new_mode != ABSENT
    }

    /// `bytes` is the size of a binary file, and `lfs_bytes` that of the file which a pointer stands for.
    pub fn row(&self, bytes: Option<u64>, lfs_bytes: Option<u64>) -> ChangeLine {
        let mut text = self.path.clone();
        let label = match self.lines {
            Some((added, removed)) => format!("+{added} -{removed}"),
            None => {
                text += ", which the diff does not show";
                "binary".to_owned()
            }
        };
        let pointer = |bytes| format!("a Git LFS pointer to {}, which is not sent", size(bytes));
        let renamed = self.is_renamed.then(|| "renamed".to_owned());
        let notes = [
            renamed,
            self.mode_note(),
            bytes.map(size),
            lfs_bytes.map(pointer),
        ];
        let notes: Vec<String> = notes.into_iter().flatten().collect();
        if !notes.is_empty() {
            text += &format!(" ({})", notes.join("; "));
        }
        ChangeLine::new(&label, text)
    }

    fn mode_note(&self) -> Option<String> {
        match (self.old_mode.as_str(), self.new_mode.as_str()) {
            (_, ABSENT) => Some("deleted".to_owned()),
            (ABSENT, PLAIN) => Some("new".to_owned()),
            (ABSENT, new) => Some(format!("new {}", kind(new))),
            (old, new) if old == new => None,
            (old, new) => Some(format!(
                "mode {old} to {new}, from {} to {}",
                kind(old),
                kind(new)
            )),
        }
    }
}

fn kind(mode: &str) -> &'static str {
    match mode {
        "100755" => "executable",
        "120000" => "symbolic link",
        "160000" => "submodule",
        _ => "plain file",
    }
}

fn size(bytes: u64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.iter().find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None if bytes == 1 => "1 byte".to_owned(),
        None => format!("{bytes} bytes"),
    }
}
