//! Keeps a list whose selection stays on the same request or batch as rows come and go.

use airlock_proto::batch::AnyId;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Summary};

use super::Entry;

#[derive(Default)]
pub struct List {
    pub rows: Vec<Entry>,
    selected: Option<AnyId>,
}

impl List {
    pub fn position(&self) -> Option<usize> {
        self.rows
            .iter()
            .position(|row| Some(row.id) == self.selected)
    }

    pub fn current(&self) -> Option<&Entry> {
        self.rows.get(self.position()?)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Summary> {
        self.rows.iter().flat_map(Entry::requests)
    }

    /// Finds the row of a request, which for a step may be that of its batch.
    pub fn row_of(&self, id: RequestId) -> Option<AnyId> {
        let holds_it = |row: &&Entry| row.requests.iter().any(|request| request.id == id);
        self.rows.iter().find(holds_it).map(|row| row.id)
    }

    pub fn select(&mut self, id: AnyId) {
        self.selected = Some(id);
    }

    /// Selects a request's own row, and adds that row if the daemon has yet to list it.
    pub fn select_alone(&mut self, request: &Summary) {
        let id = AnyId::Request(request.id);
        if self.rows.iter().all(|row| row.id != id) {
            let at = self.position().unwrap_or(0);
            self.rows.insert(at, Entry::single(request.clone()));
        }
        self.select(id);
    }

    /// The first row after the selected one that waits for this reviewer, going round at the end.
    pub fn next_waiting(&self) -> Option<AnyId> {
        let (before, from_selected) = self.rows.split_at(self.position()?);
        let mut others = from_selected.iter().skip(1).chain(before);
        let next = others.find(|row| row.awaits_this_reviewer());
        next.map(|row| row.id)
    }

    /// Replaces the rows. If the selected one is no longer among them, the first is selected.
    pub fn replace(&mut self, rows: Vec<Entry>) {
        self.rows = rows;
        self.select_at(self.position().unwrap_or(0));
    }

    pub fn step(&mut self, by: isize) {
        self.select_at(self.position().unwrap_or(0).saturating_add_signed(by));
    }

    /// Removes a row. If it was selected, the selection moves to the row that takes its place.
    pub fn remove(&mut self, id: AnyId) {
        let was_at = self.position();
        self.rows.retain(|row| row.id != id);
        self.select_at(self.position().or(was_at).unwrap_or(0));
    }

    /// Removes a request, and with it the row of its batch if no other step there is open.
    pub fn remove_request(&mut self, id: RequestId) {
        self.remove(AnyId::Request(id));
        let batch = self.row_of(id);
        if let Some(row) = self.rows.iter_mut().find(|row| Some(row.id) == batch) {
            row.requests.retain(|request| request.id != id);
            if row.phase() == Phase::Final {
                let ended = row.id;
                self.remove(ended);
            }
        }
    }

    pub fn update(&mut self, newer: &Summary) {
        for request in self.rows.iter_mut().flat_map(|row| &mut row.requests) {
            if request.id == newer.id && request.revision <= newer.revision {
                request.clone_from(newer);
            }
        }
    }

    fn select_at(&mut self, position: usize) {
        self.selected = self
            .rows
            .get(position)
            .or(self.rows.last())
            .map(|row| row.id);
    }
}
