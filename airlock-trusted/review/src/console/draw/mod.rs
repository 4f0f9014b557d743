//! Draws the state, and reports how much of the main pane the frame showed.

mod footer;
mod header;
mod list;
mod pages;
mod plan;
mod qr_code;
mod theme;

use std::rc::Rc;
use std::time::Instant;

use airlock_proto::text::quoted;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Padding, Widget};

use self::qr_code::QrPanel;
use super::state::{Console, Mode, Tab, Viewport};
use crate::layout::Section;
pub(super) use crate::layout::wrap;

/// On a screen smaller than this no request is shown, so none can be approved.
const MIN_WIDTH: u16 = 40;
const MIN_HEIGHT: u16 = 12;
/// On a screen at least this wide, the list is drawn beside the request.
const WIDE: u16 = 116;

pub struct Renderer {
    colour: bool,
    /// The wrapped lines are cached for each pane size, because a plan can have thousands of them.
    wrapped: Option<Wrapped>,
}

struct Wrapped {
    sections: Rc<[Section]>,
    size: (usize, usize),
    lines: Vec<Line<'static>>,
    /// How many of the last lines belong to the appendix.
    appendix_lines: usize,
}

impl Renderer {
    pub fn new(colour: bool) -> Self {
        Self {
            colour,
            wrapped: None,
        }
    }

    pub fn draw(
        &mut self,
        frame: &mut Frame,
        console: &Console,
        now: Instant,
        clock: Timestamp,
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
        let bypasses = header::bypasses(console, area, clock);
        let [top, below_top, body, above_keys, keys] = area.layout(&Layout::vertical([
            Length(1),
            Length(bypasses.len() as u16),
            Fill(1),
            Length(prompt.len() as u16),
            Length(1),
        ]));
        draw_lines(buffer, below_top, &bypasses);
        let (body, title) = header::draw(buffer, top, body, console, pane_title(console, clock));
        let pane = draw_list(buffer, body, area, console, clock);
        let block = title.map_or_else(Block::new, |title| titled_block(area.width >= WIDE, title));
        let viewport = self.draw_pane(buffer, pane, block, console, qr_code.is_some(), clock);
        draw_lines(buffer, inset(above_keys), &prompt);
        let hints = footer::keys(console, viewport, inset(keys).width.into(), now);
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
        clock: Timestamp,
    ) -> Option<Viewport> {
        let block = block.padding(Padding::horizontal(1));
        let inner = block.inner(area);
        block.render(area, buffer);
        let width = usize::from(inner.width);
        let height = usize::from(inner.height);
        let page;
        let mut appendix_lines = 0;
        let mut unreachable_lines = 0;
        let (lines, scroll) = match (&console.mode, &console.detail) {
            (Mode::Help, _) => {
                page = pages::help(console, width, clock);
                (page.as_slice(), console.page_scroll)
            }
            (Mode::Enrol(form), _) => {
                page = pages::enrolment(form, has_qr_code, width);
                (page.as_slice(), console.page_scroll)
            }
            (Mode::WebAddress, _) => {
                page = pages::address(console, has_qr_code, width);
                (page.as_slice(), console.page_scroll)
            }
            (Mode::Bypass(form), _) => (
                &self.wrap(&form.sections, &[], width, height).lines[..],
                console.page_scroll,
            ),
            (_, Some(detail)) => {
                let wrapped = self.wrap(&detail.sections, &detail.appendix, width, height);
                appendix_lines = wrapped.appendix_lines;
                if detail.stops_at_plan_end() && console.tab == Tab::Queue {
                    unreachable_lines = appendix_lines;
                }
                (&wrapped.lines[..], detail.scroll)
            }
            _ if !console.list().rows.is_empty() => return None,
            _ => {
                page = match console.tab {
                    Tab::Queue => pages::empty_queue(console, width),
                    Tab::History => pages::empty_history(console, width),
                };
                (page.as_slice(), console.page_scroll)
            }
        };
        let top = scroll.min((lines.len() - unreachable_lines).saturating_sub(height));
        let viewport = Viewport {
            top,
            height,
            lines: lines.len(),
            required: lines.len() - appendix_lines,
        };
        draw_lines(buffer, inner, &lines[viewport.top..]);
        draw_scrollbar(buffer, area.right() - 1, inner.y, viewport);
        (height > 0).then_some(viewport)
    }

    fn wrap(
        &mut self,
        sections: &Rc<[Section]>,
        appendix: &[Section],
        width: usize,
        height: usize,
    ) -> &Wrapped {
        self.wrapped
            .take_if(|old| !Rc::ptr_eq(&old.sections, sections) || old.size != (width, height));
        self.wrapped.get_or_insert_with(|| {
            let mut lines = plan::lines(sections, width, height);
            let appendix = plan::lines(appendix, width, 0);
            let appendix_lines = appendix.len();
            lines.extend(appendix);
            Wrapped {
                sections: Rc::clone(sections),
                size: (width, height),
                lines,
                appendix_lines,
            }
        })
    }
}

fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Draws the list of requests, and returns the area that is left for the main pane.
fn draw_list(
    buffer: &mut Buffer,
    body: Rect,
    screen: Rect,
    console: &Console,
    clock: Timestamp,
) -> Rect {
    let rows = console.list().rows.len();
    if rows == 0 || console.mode.is_page() {
        return body;
    }
    if screen.width >= WIDE {
        let [area, pane] = body.layout(&Layout::horizontal([
            Length((body.width * 3 / 10).min(56)),
            Fill(1),
        ]));
        let title = if console.tab == Tab::Queue {
            " Oldest first "
        } else {
            " Newest first · UTC "
        };
        let block = titled_block(true, Line::raw(title));
        let inner = block.inner(area);
        block.render(area, buffer);
        let lines = list::lines(
            console,
            inner.width.into(),
            inner.height.into(),
            true,
            clock,
        );
        draw_lines(buffer, inner, &lines);
        return pane;
    }
    let height = match console.tab {
        // The pane's title says all that a list of one would.
        Tab::Queue if rows == 1 => return body,
        Tab::Queue => rows.min(usize::from(screen.height / 8)),
        Tab::History => rows.min(usize::from(screen.height / 3)),
    };
    let [area, pane] = body.layout(&Layout::vertical([Length(height as u16), Fill(1)]));
    draw_lines(
        buffer,
        area,
        &list::lines(console, area.width.into(), height, false, clock),
    );
    pane
}

fn titled_block(boxed: bool, title: Line<'static>) -> Block<'static> {
    let title = std::iter::once(Span::raw("─")).chain(title.spans.into_iter().map(|span| {
        let style = theme::PLAIN.not_dim().patch(span.style);
        span.style(style)
    }));
    Block::new()
        .borders(if boxed { Borders::ALL } else { Borders::TOP })
        .border_type(BorderType::Rounded)
        .border_style(theme::QUIET)
        .title(title.collect::<Line>())
}

fn pane_title(console: &Console, clock: Timestamp) -> Line<'static> {
    let named = |name| Line::from(Span::styled(name, theme::STRONG));
    match console.mode {
        Mode::Help => return named(" Help "),
        Mode::Bypass(_) => return named(" Grant a bypass "),
        Mode::Enrol(_) => return named(" Second factor "),
        Mode::WebAddress => return named(" Web page "),
        _ => {}
    }
    let list = console.list();
    let Some((position, row)) = list.position().zip(list.current()) else {
        return Line::default();
    };
    let (status, style) = list::status(row);
    let in_history = console.tab == Tab::History;
    let more = if in_history && console.history.next.is_some() {
        "+"
    } else {
        ""
    };
    let words = console.history.query.text();
    let mut parts = vec![Span::styled(status, style.bold())];
    if !in_history && let Some(time_left) = list::time_left(row, clock) {
        parts.push(time_left);
    }
    parts.push(Span::raw(format!(
        "{} of {}{more}",
        position + 1,
        list.rows.len()
    )));
    if in_history && !words.is_empty() {
        parts.push(Span::raw(format!("matching {}", quoted(words))));
    }
    let leads = std::iter::once(" ").chain(std::iter::repeat(" · "));
    leads
        .zip(parts)
        .flat_map(|(lead, part)| [Span::styled(lead, theme::QUIET), part])
        .chain([Span::raw(" ")])
        .collect()
}

fn draw_scrollbar(buffer: &mut Buffer, x: u16, y: u16, viewport: Viewport) {
    let Viewport {
        top, height, lines, ..
    } = viewport;
    if lines <= height {
        return;
    }
    let length = (height * height / lines).max(1);
    let start = height.saturating_sub(length) * top / viewport.max_scroll();
    for row in 0..height {
        let (symbol, style) = if (start..start + length).contains(&row) {
            ("┃", theme::ACCENT.not_dim())
        } else {
            ("│", theme::QUIET)
        };
        buffer.set_string(x, y + row as u16, symbol, style);
    }
}

fn draw_lines(buffer: &mut Buffer, area: Rect, lines: &[Line]) {
    for (row, line) in area.rows().zip(lines) {
        buffer.set_line(row.x, row.y, line, row.width);
    }
}
