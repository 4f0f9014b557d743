//! Keeps a list of requests whose selection stays on the same request as rows come and go.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Summary;

#[derive(Default)]
pub struct List {
    pub rows: Vec<Summary>,
    selected: Option<RequestId>,
}

impl List {
    pub fn position(&self) -> Option<usize> {
        self.rows
            .iter()
            .position(|row| Some(row.id) == self.selected)
    }

    pub fn current(&self) -> Option<&Summary> {
        self.rows.get(self.position()?)
    }

    pub fn is_selected(&self, id: RequestId) -> bool {
        self.selected == Some(id)
    }

    pub fn select(&mut self, id: RequestId) {
        self.selected = Some(id);
    }

    /// Replaces the rows. If the selected request is no longer among them, the first row is
    /// selected.
    pub fn replace(&mut self, rows: Vec<Summary>) {
        self.rows = rows;
        self.select_at(self.position().unwrap_or(0));
    }

    pub fn step(&mut self, by: isize) {
        self.select_at(self.position().unwrap_or(0).saturating_add_signed(by));
    }

    /// Removes a row. If it was selected, the selection moves to the row that takes its place.
    pub fn remove(&mut self, id: RequestId) {
        let was_at = self.position();
        self.rows.retain(|row| row.id != id);
        self.select_at(self.position().or(was_at).unwrap_or(0));
    }

    pub fn update(&mut self, newer: &Summary) {
        if let Some(row) = self
            .rows
            .iter_mut()
            .find(|row| row.id == newer.id && row.revision <= newer.revision)
        {
            row.clone_from(newer);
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
