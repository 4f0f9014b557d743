//! Finds the Git LFS pointers that a patch adds or changes. The files that they stand for are not pushed.

use std::collections::BTreeMap;

use super::history::MAX_ROWS;

const FIRST_LINE: &str = "version https://git-lfs.github.com/spec/";

#[derive(Default)]
pub struct PointerSearch {
    /// The id of each pointer's blob, with the size of the file that it stands for.
    pub pointers: BTreeMap<String, u64>,
    /// The blob whose patch is being read.
    blob: String,
    progress: Progress,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Elsewhere,
    AtFirstLine,
    InPointer,
}

impl PointerSearch {
    /// Takes the next line of a patch that was made with `--full-index`.
    pub fn take_line(&mut self, line: &str) {
        if let Some(ids) = line.strip_prefix("index ") {
            self.blob = ids.get(42..82).unwrap_or_default().to_owned();
            self.progress = Progress::Elsewhere;
        } else if line.starts_with("@@ ") {
            let new_lines = line.split(' ').nth(2).unwrap_or_default();
            self.progress = if new_lines.starts_with("+1,") {
                Progress::AtFirstLine
            } else {
                Progress::Elsewhere
            };
        } else if let Some(content) = line.strip_prefix(['+', ' ']) {
            self.take_content(content);
        }
    }

    fn take_content(&mut self, content: &str) {
        match self.progress {
            Progress::AtFirstLine if content.starts_with(FIRST_LINE) => {
                self.progress = Progress::InPointer;
            }
            Progress::InPointer => {
                let size = content.strip_prefix("size ");
                if let Some(size) = size.and_then(|size| size.trim().parse().ok())
                    && self.pointers.len() < MAX_ROWS
                {
                    self.pointers.insert(self.blob.clone(), size);
                }
            }
            Progress::AtFirstLine | Progress::Elsewhere => self.progress = Progress::Elsewhere,
        }
    }
}
