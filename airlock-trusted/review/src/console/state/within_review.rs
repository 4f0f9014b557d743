//! Handles the keys that move within a review: steps, files, folds, the outline and the raw body.

use super::{Console, Detail, MessageKind, Mode, Stop};
use crate::layout::{Part, Section, Step};

const NOTHING_TO_LIST: &str = "This review has no steps or files to go to. Press Space to scroll.";

impl Console {
    pub fn shows_outline(&self) -> bool {
        let detail = self.detail.as_ref();
        detail.is_some_and(|detail| detail.reading.shows_outline)
    }

    pub(super) fn move_cursor(&mut self, by: isize) {
        if let Some((detail, stops)) = self.detail_with_stops() {
            detail.reading.move_cursor(&stops, by);
        }
    }

    pub(super) fn toggle_outline(&mut self) {
        let Some((detail, stops)) = self.detail_with_stops() else {
            return;
        };
        let reading = &mut detail.reading;
        reading.shows_outline = !reading.shows_outline;
        if reading.shows_outline && reading.place.cursor.is_none() {
            reading.move_cursor(&stops, 1);
        }
    }

    pub(super) fn toggle_fold(&mut self) {
        if let Some(detail) = &mut self.detail
            && let Some(file) = detail.reading.place.cursor.filter(|stop| stop.is_file())
        {
            return detail.reading.toggle_folds(&[file]);
        }
        let text = "Only a file of a diff folds. Press n or f to go to one.";
        self.show_message(MessageKind::Info, text);
    }

    pub(super) fn toggle_all_folds(&mut self) {
        if let Some((detail, mut stops)) = self.detail_with_stops() {
            stops.retain(|stop| stop.is_file());
            detail.reading.toggle_folds(&stops);
        }
    }

    /// Says so if there are none.
    fn detail_with_stops(&mut self) -> Option<(&mut Detail, Vec<Stop>)> {
        let stops = self.detail.as_ref().map(|detail| Stop::all(&detail.layout));
        let stops = stops.filter(|stops| !stops.is_empty());
        if stops.is_none() {
            self.show_message(MessageKind::Info, NOTHING_TO_LIST);
        }
        self.detail.as_mut().zip(stops)
    }

    pub(super) fn show_raw(&mut self) {
        let Some(detail) = &self.detail else {
            return self.show_message(MessageKind::Info, "Select a request first.");
        };
        let steps = &detail.layout.steps;
        let sections = steps.iter().flat_map(|step| {
            let title = raw_title(step, steps.len() > 1);
            std::iter::once(title).chain(step.raw.iter().cloned())
        });
        self.enter_mode(Mode::Raw(sections.collect()));
    }
}

fn raw_title(step: &Step, is_numbered: bool) -> Section {
    let rows = step.sections.iter().flat_map(|section| &section.rows);
    let mut headline: Vec<_> = rows.take(1).cloned().collect();
    if is_numbered && let Some(row) = headline.first_mut() {
        row.text = format!("{}. {}", step.number, row.text);
    }
    Section::new(Part::Summary, headline)
}
