//! Keeps the wrapped lines of a review between frames, because it can have thousands of them.

use std::cell::OnceCell;
use std::rc::Rc;

use jiff::ZonedDateTime;
use ratatui::text::Line;

use super::diff;
use super::rows::{self, RowWrapper};
use crate::layout::{Layout, Part, Section, Tone};

pub struct WrappedReview {
    layout: Rc<Layout>,
    pub width: usize,
    /// A time is written without its date only on that day.
    wrapped_at: ZonedDateTime,
    pub opening: Vec<WrappedSection>,
    pub steps: Vec<WrappedStep>,
    pub closing: Vec<WrappedSection>,
}

pub struct WrappedStep {
    /// These lack the headline, which is drawn with the step's marks.
    pub sections: Vec<WrappedSection>,
    pub appendix: Vec<Line<'static>>,
    files: Vec<OnceCell<Vec<Line<'static>>>>,
}

pub struct WrappedSection {
    pub part: Part,
    pub title: &'static str,
    pub lines: Vec<Line<'static>>,
    /// How many of the first lines are warnings.
    pub warning_lines: usize,
}

impl WrappedReview {
    pub fn new(layout: &Rc<Layout>, width: usize, clock: &ZonedDateTime) -> Self {
        let wrapper = RowWrapper::for_sections(layout.sections(), width, clock);
        let wrap_all = |sections: &[Section]| -> Vec<WrappedSection> {
            let wrap_one = |section| WrappedSection::new(section, &wrapper);
            sections.iter().map(wrap_one).collect()
        };
        let steps = layout.steps.iter().map(|step| WrappedStep {
            sections: wrap_all(&step.sections),
            appendix: rows::page(&step.appendix, width, clock),
            files: vec![OnceCell::new(); step.diff.len()],
        });
        Self {
            layout: Rc::clone(layout),
            width,
            wrapped_at: clock.clone(),
            opening: wrap_all(&layout.opening),
            steps: steps.collect(),
            closing: wrap_all(&layout.closing),
        }
    }

    pub fn is_for(&self, layout: &Rc<Layout>, width: usize, clock: &ZonedDateTime) -> bool {
        Rc::ptr_eq(&self.layout, layout)
            && self.width == width
            && self.wrapped_at.date() == clock.date()
    }

    pub fn file_lines(&self, step: usize, file: usize) -> &[Line<'static>] {
        let wrap = || diff::lines(&self.layout.steps[step].diff[file], self.width);
        self.steps[step].files[file].get_or_init(wrap)
    }
}

impl WrappedSection {
    fn new(section: &Section, wrapper: &RowWrapper) -> Self {
        let rows = match section.rows.as_slice() {
            [first, rest @ ..] if first.tone == Tone::Headline => rest,
            all => all,
        };
        let warnings = rows.iter().take_while(|row| row.tone == Tone::Warning);
        let (warnings, others) = rows.split_at(warnings.count());
        let mut lines = wrapper.lines(section.part, warnings);
        let warning_lines = lines.len();
        lines.extend(wrapper.lines(section.part, others));
        Self {
            part: section.part,
            title: section.title,
            lines,
            warning_lines,
        }
    }
}
