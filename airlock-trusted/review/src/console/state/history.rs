//! Keeps the pages of the history that have been fetched for the current search.

use airlock_proto::reviewer::{Command, Summary};

use super::{Entry, List, Purpose, TextField};

const PAGE_SIZE: u32 = 50;
/// The next page is fetched when the selection is this close to the last row.
const LOOK_AHEAD: usize = 20;

#[derive(Default)]
pub struct History {
    pub list: List,
    pub query: TextField,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
    /// Whether a new search is unanswered, so that the rows still belong to the previous one.
    pub is_searching: bool,
    /// This counts the searches, so that a late answer to an earlier one can be ignored.
    search: u64,
    is_paging: bool,
}

impl History {
    pub fn search(&mut self) -> (Purpose, Command) {
        self.search += 1;
        self.is_searching = true;
        self.is_paging = false;
        self.newest()
    }

    pub fn newest(&self) -> (Purpose, Command) {
        self.page(None)
    }

    pub fn older_if_needed(&mut self) -> Option<(Purpose, Command)> {
        let is_near_end = self.list.position()? + LOOK_AHEAD >= self.list.rows.len();
        let before = self
            .next
            .filter(|_| is_near_end && !self.is_paging && !self.is_searching)?;
        self.is_paging = true;
        Some(self.page(Some(before)))
    }

    pub fn receive(&mut self, search: u64, older: bool, page: Vec<Summary>, next: Option<u64>) {
        if search != self.search {
            return;
        }
        if std::mem::take(&mut self.is_searching) {
            self.list = List::default();
        }
        let mut page: Vec<Entry> = page.into_iter().map(Entry::single).collect();
        let rows = &self.list.rows;
        if older {
            page.retain(|new| rows.iter().all(|row| row.id != new.id));
            page.splice(..0, rows.iter().cloned());
            self.next = next;
            self.is_paging = false;
        } else if let Some(end) = page
            .last()
            .and_then(|last| rows.iter().position(|row| row.id == last.id))
        {
            // The new first page overlaps the rows that are already loaded, so the older rows are
            // kept.
            page.extend_from_slice(&rows[end + 1..]);
        } else {
            self.next = next;
        }
        self.list.replace(page);
    }

    pub fn on_failure(&mut self) {
        self.is_searching = false;
        self.is_paging = false;
    }

    fn page(&self, before: Option<u64>) -> (Purpose, Command) {
        let purpose = Purpose::History {
            search: self.search,
            older: before.is_some(),
        };
        (
            purpose,
            Command::History {
                search: self.query.text().to_owned(),
                before,
                limit: PAGE_SIZE,
            },
        )
    }
}
