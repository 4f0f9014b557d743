//! Edits one line of text with the usual editing keys.

use airlock_proto::limits::NOTE_BYTES;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

#[derive(Default)]
pub struct TextField {
    text: String,
    /// The cursor is a byte offset into `text`.
    cursor: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("That would exceed the limit of {NOTE_BYTES} bytes, so it was left out. Write less.")]
pub struct TooLong;

impl TextField {
    pub fn with_text(text: String) -> Self {
        Self {
            cursor: text.len(),
            text,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the text before the cursor and the text after it.
    pub fn split_at_cursor(&self) -> (&str, &str) {
        self.text.split_at(self.cursor)
    }

    /// Returns the text without surrounding spaces, or `None` if it is blank.
    pub fn trimmed(&self) -> Option<String> {
        Some(self.text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn edit(&mut self, event: &Event) -> Result<(), TooLong> {
        match event {
            Event::Paste(text) => {
                let lines = text
                    .trim_start_matches('\u{feff}')
                    .split(['\r', '\n'])
                    .filter(|line| !line.is_empty());
                self.insert(&lines.collect::<Vec<_>>().join(" "))
            }
            Event::Key(key) => self.press(key),
            _ => Ok(()),
        }
    }

    fn press(&mut self, key: &KeyEvent) -> Result<(), TooLong> {
        let (before, after) = self.split_at_cursor();
        let left = self.cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let right = self.cursor + after.graphemes(true).next().map_or(0, str::len);
        let word = before
            .trim_end()
            .trim_end_matches(|c: char| !c.is_whitespace())
            .len();
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Left, _) => self.cursor = left,
            (KeyCode::Right, _) => self.cursor = right,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.cursor = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.cursor = self.text.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.delete(left, self.cursor),
            (KeyCode::Delete, _) => self.delete(self.cursor, right),
            (KeyCode::Char('w'), true) => self.delete(word, self.cursor),
            (KeyCode::Char('u'), true) => self.delete(0, self.cursor),
            (KeyCode::Char('k'), true) => self.delete(self.cursor, self.text.len()),
            (KeyCode::Char(c), false) => return self.insert(c.encode_utf8(&mut [0; 4])),
            _ => {}
        }
        Ok(())
    }

    fn insert(&mut self, text: &str) -> Result<(), TooLong> {
        if self.text.len() + text.len() > NOTE_BYTES {
            return Err(TooLong);
        }
        self.text.insert_str(self.cursor, text);
        self.cursor += text.len();
        Ok(())
    }

    fn delete(&mut self, from: usize, to: usize) {
        self.text.replace_range(from..to, "");
        self.cursor = from;
    }
}
