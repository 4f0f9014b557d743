//! Handles scrolling, the selection, the tabs and the search.

use airlock_proto::reviewer::Phase;

use super::{Console, Entry, Mode, Tab, TextField};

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
        if let Some(detail) = self.detail.as_mut().filter(|_| !self.mode.is_page()) {
            return detail.reading.scroll_by(lines);
        }
        let top = &mut self.page_scroll;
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
        if self.shows_outline() {
            self.move_cursor(by);
        } else if self.reviewed_together.is_some() {
            self.scroll(by);
        } else if self.tab == Tab::Queue && self.has_selected_ended() {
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

    /// Whether there is nothing to approve on screen, so that Enter leads to the next request.
    pub fn may_move_on(&self) -> bool {
        self.has_selected_ended()
            || self.detail.as_ref().is_some_and(|detail| {
                detail.phase() != Phase::Deciding
                    || self.has_decided(detail)
                    || self
                        .chosen(detail)
                        .iter()
                        .all(|review| !review.request.may_approve())
            })
    }

    /// Handles Enter in the queue.
    pub(super) fn go_on(&mut self) {
        if self.reviewed_together.is_some() {
            if self.may_move_on() {
                self.marked.clear();
                self.close_marked();
                self.skip_decided();
            }
        } else if self.has_selected_ended() {
            self.drop_ended();
        } else if self.is_marking() {
            self.open_marked();
        } else if self.may_move_on()
            && let Some(next) = self.queue.next_waiting()
        {
            self.queue.select(next);
        }
    }

    /// Handles Esc in the queue.
    pub(super) fn go_back(&mut self) {
        if self.reviewed_together.is_some() {
            self.close_marked();
        } else if self.has_selected_ended() {
            self.drop_ended();
        } else {
            self.marked.clear();
        }
    }

    fn skip_decided(&mut self) {
        let is_waiting = self
            .queue
            .current()
            .is_some_and(Entry::awaits_this_reviewer);
        if !is_waiting && let Some(next) = self.queue.next_waiting() {
            self.queue.select(next);
        }
    }

    fn has_selected_ended(&self) -> bool {
        self.queue
            .current()
            .is_some_and(|row| row.phase() == Phase::Final)
    }

    pub(super) fn drop_ended(&mut self) {
        if let Some(row) = self.queue.current()
            && row.phase() == Phase::Final
        {
            self.queue.remove(row.id);
        }
    }

    pub(super) fn show_tab(&mut self, tab: Tab) {
        if std::mem::replace(&mut self.tab, tab) == tab {
            return;
        }
        self.close_marked();
        self.detail = None;
        self.page_scroll = 0;
        if tab == Tab::History {
            self.search();
        }
    }

    pub(super) fn show_in_queue(&mut self) {
        let waiting = self
            .history
            .list
            .current()
            .filter(|row| row.phase().awaits_reviewer());
        let Some(id) = waiting.map(|row| row.lead().id) else {
            return;
        };
        self.drop_ended();
        if let Some(row) = self.queue.row_of(id) {
            self.queue.select(row);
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
