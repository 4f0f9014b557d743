//! Writes a layout as plain text, for the command line.

use jiff::ZonedDateTime;

use super::rows::{Part, Row, Section, Tone};
use super::wrap::{self, CONTINUATION_MARK};
use super::{FileDiff, Layout, Step};

/// A longer label gets a line of its own.
const WIDEST_LABEL: usize = 16;

pub struct PlainText {
    /// Rows are wrapped to fit this many columns, so that the terminal doesn't wrap one out of its frame.
    pub columns: Option<usize>,
    pub now: ZonedDateTime,
}

impl PlainText {
    /// The diffs come first here, so that the plans are what stays on screen.
    pub fn layout(&self, layout: &Layout) -> String {
        let has_several = layout.steps.len() > 1;
        let label_width = label_width(layout.sections());
        let mut blocks = Vec::new();
        for step in &layout.steps {
            let diff = step.diff.iter().flat_map(FileDiff::rows).collect();
            let diff = self.sections(&[Section::new(Part::Diff, diff)]);
            let optional = diff + &self.sections(&step.appendix);
            if !optional.is_empty() {
                blocks.push(step_heading(step, has_several) + optional.trim_start());
            }
        }
        blocks.push(self.aligned(&layout.opening, label_width));
        for step in &layout.steps {
            let sections = self.aligned(&step.sections, label_width);
            blocks.push(step_heading(step, has_several) + &sections);
        }
        blocks.push(self.aligned(&layout.closing, label_width));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }

    pub fn raw(&self, layout: &Layout) -> String {
        let has_several = layout.steps.len() > 1;
        let steps = layout.steps.iter();
        let blocks = steps
            .map(|step| step_heading(step, has_several) + self.sections(&step.raw).trim_start());
        blocks.collect::<Vec<_>>().join("\n")
    }

    pub fn sections(&self, sections: &[Section]) -> String {
        self.aligned(sections, label_width(sections))
    }

    fn aligned(&self, sections: &[Section], label_width: usize) -> String {
        let mut text = String::new();
        let mut was_under_heading = false;
        for section in sections.iter().filter(|section| !section.rows.is_empty()) {
            let needs_heading = !section.title.is_empty() && !section.part.heading_is_optional();
            if needs_heading {
                text += &format!("\n{}\n", section.title);
            } else if was_under_heading {
                text.push('\n');
            }
            was_under_heading = needs_heading;
            for row in &section.rows {
                for line in self.lines(row, section.part, label_width) {
                    text += line.trim_end();
                    text.push('\n');
                }
            }
        }
        text
    }

    fn lines(&self, row: &Row, part: Part, label_width: usize) -> Vec<String> {
        let mut lines = Vec::new();
        let mut label = row.label.as_str();
        if wrap::width(label) > label_width {
            lines.push(format!("  {label}"));
            label = "";
        }
        let lead = |label: &str| match row.frame {
            _ if row.tone == Tone::Headline && label.is_empty() => String::new(),
            _ if row.tone == Tone::Headline => format!("{label} "),
            Some(frame) => format!("{}{} ", padded(label, label_width), frame.edge()),
            None => padded(label, label_width),
        };
        let room = self.columns.map_or(usize::MAX, |columns| {
            columns.saturating_sub(wrap::width(&lead(CONTINUATION_MARK)))
        });
        for line in row.wrapped(part, &self.now, room) {
            lines.push(lead(label) + &line);
            label = CONTINUATION_MARK;
        }
        lines
    }
}

fn step_heading(step: &Step, has_several: bool) -> String {
    if has_several {
        format!("Step {} · {}\n", step.number, step.id)
    } else {
        String::new()
    }
}

fn label_width<'a>(sections: impl IntoIterator<Item = &'a Section>) -> usize {
    let rows = sections.into_iter().flat_map(|section| &section.rows);
    let widths = rows.map(|row| wrap::width(&row.label));
    let fitting = widths.filter(|width| *width <= WIDEST_LABEL);
    fitting.max().unwrap_or(0).max(1)
}

fn padded(label: &str, width: usize) -> String {
    let padding = " ".repeat(width.saturating_sub(wrap::width(label)));
    format!("  {label}{padding} ")
}
