//! Handles scrolling, the selection, the tabs and the search.

use airlock_proto::reviewer::Phase;

use super::{Console, Mode, Tab, TextField};

impl Console {
    /// Returns how far a page key scrolls. It is one line less than the pane, so that the reader
    /// keeps their place.
    pub(super) fn page_step(&self) -> isize {
        self.viewport
            .map_or(1, |viewport| viewport.height.max(2) - 1)
            .cast_signed()
    }

    pub(super) fn scroll(&mut self, lines: isize) {
        let Some(viewport) = self.viewport else {
            return;
        };
        let top = match &mut self.detail {
            Some(detail) if !self.mode.is_page() => &mut detail.scroll,
            _ => &mut self.page_scroll,
        };
        let moved = (*top)
            .min(viewport.max_scroll())
            .saturating_add_signed(lines);
        // `usize::MAX` keeps the pane at the end, even if a message or a resize changes its height.
        *top = if lines > 0 && moved >= viewport.max_scroll() {
            usize::MAX
        } else {
            moved
        };
    }

    pub(super) fn move_selection(&mut self, by: isize) {
        if self.tab == Tab::Queue
            && self
                .queue
                .current()
                .is_some_and(|row| row.phase == Phase::Final)
        {
            self.drop_ended();
        } else if self.list().rows.len() < 2 {
            self.scroll(by);
        } else if self.tab == Tab::Queue {
            self.queue.step(by);
        } else {
            self.history.list.step(by);
            if let Some((purpose, command)) = self.history.older_if_needed() {
                self.call(purpose, command);
            }
        }
    }

    pub(super) fn drop_ended(&mut self) {
        if let Some(row) = self.queue.current()
            && row.phase == Phase::Final
        {
            self.queue.remove(row.id);
        }
    }

    pub(super) fn show_tab(&mut self, tab: Tab) {
        if std::mem::replace(&mut self.tab, tab) == tab {
            return;
        }
        self.detail = None;
        self.page_scroll = 0;
        if tab == Tab::History {
            self.search();
        }
    }

    pub(super) fn show_in_queue(&mut self) {
        let Some(id) = self
            .history
            .list
            .current()
            .filter(|row| row.phase.awaits_reviewer())
            .map(|row| row.id)
        else {
            return;
        };
        if self.queue.rows.iter().any(|row| row.id == id) {
            self.drop_ended();
            self.queue.select(id);
            self.show_tab(Tab::Queue);
        }
    }

    pub(super) fn search(&mut self) {
        let (purpose, command) = self.history.search();
        self.call(purpose, command);
    }

    pub(super) fn clear_search(&mut self) {
        self.mode = Mode::Browse;
        self.history.query = TextField::default();
        self.search();
    }
}
