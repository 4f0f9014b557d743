//! Draws the rows of the queue and of the history.

use airlock_proto::ledger::Source;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::Summary;
use airlock_proto::text::{duration, safe};
use jiff::{Timestamp, ZonedDateTime};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::theme;
use crate::console::state::{Console, Entry, Tab};
use crate::layout::{self, wrap};

/// The usual statuses fit in this many columns. A longer one pushes its own row's text to the right.
const STATUS_COLUMNS: usize = 9;
/// A narrower list has no room for a summary beside its status.
const ONE_LINE_COLUMNS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum RowShape {
    /// The status, two lines of summary and a gap.
    Tall,
    TwoLines,
    OneLine,
}

impl RowShape {
    fn lines(self) -> usize {
        match self {
            Self::Tall => 4,
            Self::TwoLines => 2,
            Self::OneLine => 1,
        }
    }
}

/// Returns as many rows as fit around the selected one. Beside the review, rows are as tall as there is room for.
pub fn lines(
    console: &Console,
    area: Rect,
    is_beside: bool,
    clock: &ZonedDateTime,
) -> Vec<Line<'static>> {
    let list = console.list();
    let width = usize::from(area.width);
    let height = usize::from(area.height);
    let fits = |shape: RowShape| list.rows.len() * shape.lines() <= height;
    let shape = match is_beside {
        true if fits(RowShape::Tall) => RowShape::Tall,
        true if fits(RowShape::TwoLines) || width < ONE_LINE_COLUMNS => RowShape::TwoLines,
        _ => RowShape::OneLine,
    };
    let shown = height / shape.lines();
    let selected = list.position().unwrap_or(0);
    let first = first_shown(selected, list.rows.len(), shown);
    let rows = list.rows.iter().enumerate().skip(first).take(shown);
    rows.flat_map(|(position, entry)| {
        let row = ListRow {
            console,
            entry,
            is_selected: position == selected && console.reviewed_together.is_none(),
            width,
            clock,
        };
        match shape {
            RowShape::OneLine => vec![row.one_line()],
            _ => row.several_lines(shape),
        }
    })
    .collect()
}

/// The first of `shown` rows that have the selected one in their middle, as far as the list allows.
pub fn first_shown(selected: usize, count: usize, shown: usize) -> usize {
    let centred = selected.saturating_sub(shown / 2);
    centred.min(count.saturating_sub(shown))
}

pub fn selection_mark(is_selected: bool) -> Span<'static> {
    Span::styled(if is_selected { "▌" } else { " " }, theme::ACCENT)
}

struct ListRow<'a> {
    console: &'a Console,
    entry: &'a Entry,
    is_selected: bool,
    width: usize,
    clock: &'a ZonedDateTime,
}

impl ListRow<'_> {
    fn one_line(&self) -> Line<'static> {
        let lead = self.marks_and_status();
        let time = self.time();
        let who = self
            .votes_or_decider()
            .filter(|_| self.width >= ONE_LINE_COLUMNS)
            .map(|who| wrap::keep_start(&who, self.width / 3) + " · ");
        let who = Span::styled(who.unwrap_or_default(), theme::QUIET);
        let room = self
            .width
            .saturating_sub(lead.width() + who.width() + time.width() + 2);
        let title = wrap::pad_or_cut(&safe(&self.entry.title()), room);
        lead + self.text(title + " ") + who + time
    }

    fn several_lines(&self, shape: RowShape) -> Vec<Line<'static>> {
        let request = self.entry.lead();
        let lead = self.marks_and_status();
        let mut time = self.time();
        let who = self.votes_or_decider();
        let matters_more_than_time = who.is_some() || request.decision.is_some();
        let who = who.unwrap_or_else(|| safe(&request.agent));
        let mut room = self.width.saturating_sub(lead.width() + 1);
        // The status and who decided matter more than the time, which the review has too.
        if matters_more_than_time && room <= wrap::width(&who) + time.width() {
            time = Span::default();
        }
        room = room.saturating_sub(time.width());
        let who = Span::styled(wrap::pad_or_cut(&who, room), theme::QUIET);
        let line = |text| selection_mark(self.is_selected) + self.text(text);
        let title = safe(&self.entry.title());
        let room = self.width.saturating_sub(2);
        let mut lines = vec![lead + who + time];
        if shape == RowShape::Tall {
            let first = wrap::words(&title, room).swap_remove(0);
            let rest = title.strip_prefix(&first).unwrap_or_default();
            let second = wrap::keep_start(rest.trim_start(), room);
            lines.extend([line(first), line(second), Line::default()]);
        } else {
            lines.push(line(wrap::keep_start(&title, room)));
        }
        lines
    }

    fn votes_or_decider(&self) -> Option<String> {
        let mut requests = self.entry.requests().iter();
        let votes = requests.find_map(layout::votes_in_brief);
        votes.or_else(|| who(self.entry.lead()))
    }

    fn marks_and_status(&self) -> Line<'static> {
        let console = self.console;
        let tick = if console.is_marked(self.entry) {
            "[x] "
        } else if console.tab == Tab::Queue && !console.marked.is_empty() {
            "[ ] "
        } else {
            ""
        };
        let status = self.entry.status();
        let label = format!("{:<STATUS_COLUMNS$} ", status.label);
        selection_mark(self.is_selected)
            + Span::styled(tick, theme::KEY)
            + Span::styled(label, theme::for_status(status.kind))
    }

    fn text(&self, text: String) -> Span<'static> {
        let style = if self.is_selected {
            theme::STRONG
        } else {
            theme::PLAIN
        };
        Span::styled(text, style)
    }

    /// A row that waits says how long is left. Any other says when it was last decided or ended.
    fn time(&self) -> Span<'static> {
        let request = self.entry.lead();
        let left = time_left(request, self.clock.timestamp());
        left.filter(|_| self.console.tab == Tab::Queue)
            .unwrap_or_else(|| {
                let decided_at = request.decision.as_ref().map(|decision| decision.at);
                let at = request
                    .ended_at
                    .or(decided_at)
                    .unwrap_or(request.created_at);
                Span::styled(layout::local_time(at, self.clock), theme::QUIET)
            })
    }
}

/// Says who made the latest decision in a few words, and whether the effect was seen.
fn who(request: &Summary) -> Option<String> {
    let decision = request.decision.as_ref()?;
    let who = match (decision.source?, &decision.reviewer) {
        (Source::Policy, _) if decision.rule.is_none() => "without asking",
        (Source::Policy, _) => "by a rule",
        (Source::Bypass, _) => "by a bypass",
        (Source::Requester, _) => "by the agent",
        _ if decision.approvers.len() > 1 => {
            &format!("by {}", layout::listed(&decision.approvers, "and"))
        }
        (Source::Console | Source::Cli | Source::Web, Some(name)) => &format!("by {name}"),
        _ => return None,
    };
    let seen = match (request.state, request.verification) {
        (State::Executed, Some(Verdict::Confirmed)) => ", verified",
        _ => "",
    };
    Some(safe(&format!("{who}{seen}")))
}

pub fn time_left(row: &Summary, clock: Timestamp) -> Option<Span<'static>> {
    let seconds = row.deadline().duration_since(clock).as_secs();
    let style = if seconds < 60 && row.closes_at.is_none() {
        theme::BAD.bold()
    } else {
        theme::QUIET
    };
    row.phase
        .awaits_reviewer()
        .then(|| Span::styled(format!("{} left", duration(seconds)), style))
}
