//! Keeps the reviewer's place in a review: how far it is scrolled, the cursor, and which files are folded.

use std::collections::BTreeSet;

use crate::layout::{Layout, Part};

/// A stretch of a review, in the order in which they are drawn. Steps and files are counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    #[default]
    Opening,
    Section {
        step: usize,
        part: Part,
    },
    Closing,
    DiffHeading,
    File {
        step: usize,
        file: usize,
    },
    Appendix {
        step: usize,
    },
}

impl Anchor {
    /// Whether it is part of the plan, whose end must have been on screen before an approval.
    pub fn is_required(self) -> bool {
        self <= Self::Closing
    }
}

/// Something that the cursor can be on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Step(usize),
    File { step: usize, file: usize },
}

impl Stop {
    /// Lists the steps, if there are several, and then the files.
    pub fn all(layout: &Layout) -> Vec<Self> {
        let mut stops = Vec::new();
        if layout.steps.len() > 1 {
            stops.extend((0..layout.steps.len()).map(Self::Step));
        }
        for (step, content) in layout.steps.iter().enumerate() {
            stops.extend((0..content.diff.len()).map(|file| Self::File { step, file }));
        }
        stops
    }

    pub fn anchor(self) -> Anchor {
        match self {
            Self::Step(step) => Anchor::Section {
                step,
                part: Part::Summary,
            },
            Self::File { step, file } => Anchor::File { step, file },
        }
    }

    pub fn step(self) -> usize {
        match self {
            Self::Step(step) | Self::File { step, .. } => step,
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File { .. })
    }
}

/// Which line is at the top. It is counted from an anchor, so that the text stays put when a subject arrives above it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scroll {
    pub anchor: Anchor,
    pub offset: isize,
    /// This keeps the pane at the end, even if a message or a resize changes its height.
    pub is_at_end: bool,
}

/// Each frame corrects this to what it really showed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Place {
    pub scroll: Scroll,
    pub cursor: Option<Stop>,
}

#[derive(Clone, Default)]
pub struct Reading {
    pub place: Place,
    /// Whether the list of steps and files is shown in place of the queue.
    pub shows_outline: bool,
    folded: BTreeSet<Stop>,
}

impl Reading {
    pub fn is_folded(&self, file: Stop) -> bool {
        self.folded.contains(&file)
    }

    pub(super) fn scroll_by(&mut self, lines: isize) {
        let scroll = &mut self.place.scroll;
        scroll.offset = scroll.offset.saturating_add(lines);
        scroll.is_at_end &= lines > 0;
    }

    pub(super) fn jump_to(&mut self, stop: Stop) {
        self.place = Place {
            scroll: Scroll {
                anchor: stop.anchor(),
                ..Scroll::default()
            },
            cursor: Some(stop),
        };
    }

    /// Moves the cursor by so many stops. Going back from the first file of a single request leads to its top.
    pub(super) fn move_cursor(&mut self, stops: &[Stop], by: isize) {
        let here = self.place.cursor.map(Stop::anchor);
        let here = here.unwrap_or(self.place.scroll.anchor);
        let above = stops.partition_point(|stop| stop.anchor() < here);
        let is_between_stops = self.place.cursor.is_none();
        let by = by - isize::from(is_between_stops && by > 0);
        let wanted = match above.checked_add_signed(by) {
            None if !self.shows_outline => return self.place = Place::default(),
            wanted => wanted.unwrap_or(0),
        };
        if let Some(stop) = stops.get(wanted).or(stops.last()) {
            self.jump_to(*stop);
        }
    }

    /// Folds these files or, if all of them are folded, unfolds them.
    pub(super) fn toggle_folds(&mut self, files: &[Stop]) {
        if files.iter().all(|file| self.is_folded(*file)) {
            self.folded.retain(|file| !files.contains(file));
        } else {
            self.folded.extend(files);
        }
        self.place.scroll.is_at_end = false;
        if let Some(cursor) = self.place.cursor
            && cursor.is_file()
            && (files.len() > 1 || cursor.anchor() == self.place.scroll.anchor)
        {
            self.jump_to(cursor);
        }
    }
}
