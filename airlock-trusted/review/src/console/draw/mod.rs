//! Draws the state, and reports how much of the main pane the frame showed.

mod diff;
mod document;
mod footer;
mod header;
mod hints;
mod list;
mod pages;
mod qr_code;
mod review;
mod rows;
mod split;
mod stops;
mod theme;
mod title;
mod wrapped;

use std::rc::Rc;
use std::time::Instant;

use jiff::ZonedDateTime;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::Line;
use ratatui::widgets::{Block, Padding, Widget};

use self::qr_code::QrPanel;
use self::review::ReviewPane;
use self::split::{WIDE, split};
use self::stops::Stops;
use self::wrapped::WrappedReview;
use super::state::{Console, Mode, Tab, Viewport};
use crate::layout::{Section, wrap};

/// On a screen smaller than this no request is shown, so none can be approved.
const MIN_WIDTH: u16 = 40;
const MIN_HEIGHT: u16 = 12;

pub struct Renderer {
    colour: bool,
    review: Option<WrappedReview>,
    page: Option<WrappedPage>,
}

/// The lines of a page that is made of sections. A raw body can have thousands.
struct WrappedPage {
    sections: Rc<[Section]>,
    width: usize,
    lines: Vec<Line<'static>>,
}

impl Renderer {
    pub fn new(colour: bool) -> Self {
        Self {
            colour,
            review: None,
            page: None,
        }
    }

    pub fn draw(
        &mut self,
        frame: &mut Frame,
        console: &Console,
        now: Instant,
        clock: &ZonedDateTime,
    ) -> Option<Viewport> {
        let area = frame.area();
        let buffer = frame.buffer_mut();
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            let advice = format!("Too small to review in. Airlock needs {MIN_WIDTH}×{MIN_HEIGHT}.");
            let lines: Vec<_> = wrap::words(&advice, area.width.into())
                .into_iter()
                .map(Line::raw)
                .collect();
            draw_lines(buffer, area, &lines);
            return None;
        }
        let qr_code = QrPanel::of(console, area);
        let area = qr_code.as_ref().map_or(area, |qr_code| qr_code.rest);
        let prompt = footer::prompt(console, usize::from(area.width) - 2);
        let bypasses = header::bypasses(console, area, clock.timestamp());
        let [top, below_top, body, above_keys, keys] = area.layout(&Layout::vertical([
            Length(1),
            Length(bypasses.len() as u16),
            Fill(1),
            Length(prompt.len() as u16),
            Length(1),
        ]));
        draw_lines(buffer, below_top, &bypasses);
        let title = title::of_pane(console, clock.timestamp());
        let (body, title) = header::draw(buffer, top, body, console, title);

        let is_wide = area.width >= WIDE;
        let review = (!is_wide).then(|| self.review_pane(console, inset(body).width, clock));
        let needed = review.flatten().map_or(0, |review| review.lines_needed());
        let [list, pane] = split(console, body, area, needed + usize::from(title.is_some()));
        let block = title.map_or_else(Block::new, |title| {
            title::pane_block(console, is_wide, title, pane.width)
        });
        let viewport = self.draw_pane(buffer, pane, block, console, qr_code.is_some(), clock);
        draw_list(buffer, list, is_wide, console, viewport, clock);

        draw_lines(buffer, inset(above_keys), &prompt);
        let hints = hints::keys(console, viewport, inset(keys).width.into(), now);
        draw_lines(buffer, inset(keys), &[hints]);
        if !self.colour {
            for cell in &mut buffer.content {
                cell.fg = Color::Reset;
                cell.bg = Color::Reset;
            }
        }
        if let Some(qr_code) = qr_code {
            qr_code.draw(buffer);
        }
        viewport
    }

    fn draw_pane(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        block: Block,
        console: &Console,
        has_qr_code: bool,
        clock: &ZonedDateTime,
    ) -> Option<Viewport> {
        let block = block.padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, buffer);
        if inner.is_empty() {
            return None;
        }
        let viewport = match self.review_pane(console, inner.width, clock) {
            Some(review) => review.draw(buffer, inner),
            None => self.draw_page(buffer, inner, console, has_qr_code, clock)?,
        };
        draw_scrollbar(buffer, area.right() - 1, inner, viewport);
        Some(viewport)
    }

    /// Returns `None` while a page is shown in place of the review, or no review is open.
    fn review_pane<'a>(
        &'a mut self,
        console: &'a Console,
        width: u16,
        clock: &ZonedDateTime,
    ) -> Option<ReviewPane<'a>> {
        let detail = console
            .detail
            .as_ref()
            .filter(|_| !console.mode.is_page())?;
        let width = usize::from(width);
        self.review
            .take_if(|old| !old.is_for(&detail.layout, width, clock));
        let wrap = || WrappedReview::new(&detail.layout, width, clock);
        Some(ReviewPane::new(
            console,
            detail,
            self.review.get_or_insert_with(wrap),
        ))
    }

    fn draw_page(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        console: &Console,
        has_qr_code: bool,
        clock: &ZonedDateTime,
    ) -> Option<Viewport> {
        let width = usize::from(area.width);
        let height = usize::from(area.height);
        let lines: &[Line] = match &console.mode {
            Mode::Help => &pages::help(console, width, clock.timestamp()),
            Mode::Enrol(form) => &pages::enrolment(form, has_qr_code, width),
            Mode::WebAddress => &pages::address(console, has_qr_code, width),
            Mode::Bypass(form) => self.page_lines(&form.sections, width, clock),
            Mode::Raw(sections) => self.page_lines(sections, width, clock),
            _ if !console.list().rows.is_empty() => return None,
            _ if console.tab == Tab::Queue => &pages::empty_queue(console, width),
            _ => &pages::empty_history(console, width),
        };
        let top = console.page_scroll.min(lines.len().saturating_sub(height));
        draw_lines(buffer, area, &lines[top..]);
        Some(Viewport {
            top,
            height,
            lines: lines.len(),
            required: lines.len(),
            place: None,
            steps_shown: 0,
        })
    }

    fn page_lines(
        &mut self,
        sections: &Rc<[Section]>,
        width: usize,
        clock: &ZonedDateTime,
    ) -> &[Line<'static>] {
        self.page
            .take_if(|old| !Rc::ptr_eq(&old.sections, sections) || old.width != width);
        let page = self.page.get_or_insert_with(|| WrappedPage {
            sections: Rc::clone(sections),
            width,
            lines: rows::page(sections, width, clock),
        });
        &page.lines
    }
}

fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Draws the queue, the history, or the outline of the review.
fn draw_list(
    buffer: &mut Buffer,
    mut area: Rect,
    is_beside: bool,
    console: &Console,
    viewport: Option<Viewport>,
    clock: &ZonedDateTime,
) {
    if area.is_empty() {
        return;
    }
    let outlined = console.detail.as_ref().filter(|_| console.shows_outline());
    if is_beside {
        let name = match (outlined, console.tab) {
            (Some(detail), _) => hints::outline_name(detail),
            (None, Tab::Queue) => "Oldest first",
            (None, Tab::History) => "Newest first",
        };
        let block = title::block(true, Line::raw(format!(" {name} ")));
        let inner = block.inner(area);
        block.render(area, buffer);
        area = inner;
    }
    let lines = match outlined {
        Some(detail) => {
            let stops = Stops {
                console,
                detail,
                cursor: viewport.and_then(|viewport| viewport.place?.cursor),
                width: area.width.into(),
            };
            stops.outline(area.height.into())
        }
        None => list::lines(console, area, is_beside, clock),
    };
    draw_lines(buffer, area, &lines);
}

fn draw_scrollbar(buffer: &mut Buffer, x: u16, beside: Rect, viewport: Viewport) {
    if viewport.lines <= viewport.height {
        return;
    }
    let track = usize::from(beside.height);
    let length = (track * viewport.height / viewport.lines).max(1);
    let start = track.saturating_sub(length) * viewport.top / viewport.max_scroll();
    for row in 0..track {
        let (symbol, style) = if (start..start + length).contains(&row) {
            ("┃", theme::ACCENT.not_dim())
        } else {
            ("│", theme::QUIET)
        };
        buffer.set_string(x, beside.y + row as u16, symbol, style);
    }
}

fn draw_lines(buffer: &mut Buffer, area: Rect, lines: &[Line]) {
    for (row, line) in area.rows().zip(lines) {
        buffer.set_line(row.x, row.y, line, row.width);
    }
}
