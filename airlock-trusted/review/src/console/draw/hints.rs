//! Draws the line of key hints.

use std::time::Instant;

use airlock_proto::reviewer::{Phase, Review};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::theme;
use crate::console::state::{Console, Detail, Entry, Mode, Stop, Tab, Viewport};
use crate::layout::{self, wrap};

struct Hint {
    key: &'static str,
    meaning: String,
    styles: (Style, Style),
}

fn hint(key: &'static str, meaning: impl Into<String>) -> Hint {
    Hint {
        key,
        meaning: meaning.into(),
        styles: (theme::KEY, theme::PLAIN),
    }
}

/// Returns the line of key hints. The most useful come first, and those that don't fit are dropped.
/// The hint for the help is never dropped.
pub fn keys(
    console: &Console,
    viewport: Option<Viewport>,
    width: usize,
    now: Instant,
) -> Line<'static> {
    let below = viewport.map_or(0, Viewport::required_below);
    let more = (below > 0).then(|| hint("Space", format!("↓ {below} more")));
    let page_down = (below > 0).then(|| hint("PgDn", format!("↓ {below} more")));
    let mut last = Vec::new();
    let mut hints = match &console.mode {
        Mode::Help | Mode::Raw(_) | Mode::WebAddress => {
            [hint("Esc", "Back")].into_iter().chain(more).collect()
        }
        Mode::Enrol(_) => [hint("Enter", "Confirm"), hint("Esc", "Cancel")]
            .into_iter()
            .chain(page_down)
            .collect(),
        Mode::Bypass(form) => {
            let grant = guarded_hint(
                hint("Enter", "Grant"),
                form.armed_at().is_some_and(|at| at <= now),
            );
            page_down
                .into_iter()
                .chain([grant, hint("Esc", "Back"), hint("Tab", "Next field")])
                .collect()
        }
        Mode::Search => vec![
            hint("Enter", "Done"),
            hint("Esc", "Clear"),
            hint("↑↓", "Select"),
        ],
        Mode::Deny { .. } => vec![hint("Enter", "Deny"), hint("Esc", "Back")],
        Mode::Close { .. } => vec![
            hint("Enter", "Close"),
            hint("Tab", "Tick the box"),
            hint("Esc", "Back"),
        ],
        Mode::ConfirmRetry => {
            let yes = execute_hint(
                console,
                Phase::Attention,
                hint("y", "I checked: retry"),
                now,
            );
            [yes, hint("n", "Back")].into_iter().chain(more).collect()
        }
        Mode::Interrupted => vec![hint("Enter", "Move on")],
        Mode::Browse => {
            last.push(hint("?", "Help"));
            browse_hints(console, viewport, more, now)
        }
    };
    let columns = |hint: &Hint| wrap::width(hint.key) + wrap::width(&hint.meaning) + 3;
    while hints.len() > 1 && hints.iter().chain(&last).map(columns).sum::<usize>() > width + 2 {
        hints.pop();
    }
    let mut line = Line::default();
    for hint in hints.into_iter().chain(last) {
        let (key_style, meaning_style) = hint.styles;
        line.push_span(Span::styled(hint.key, key_style));
        line.push_span(Span::styled(format!(" {}", hint.meaning), meaning_style));
        line.push_span(Span::raw("  "));
    }
    line
}

fn browse_hints(
    console: &Console,
    viewport: Option<Viewport>,
    mut more: Option<Hint>,
    now: Instant,
) -> Vec<Hint> {
    let detail = console.detail.as_ref();
    let cursor = viewport.and_then(|viewport| viewport.place?.cursor);
    let mut hints = decision_hints(console, now);
    let is_unread = console.tab == Tab::Queue
        && !console.is_marking()
        && detail.is_some_and(Detail::stops_at_plan_end);
    let urgent = |hint| Hint {
        styles: (theme::KEY, theme::WARNING.bold()),
        ..hint
    };
    if is_unread && viewport.is_some_and(Viewport::is_past_required) {
        hints.insert(0, urgent(hint("g", "↑ Plan")));
    } else if let Some(more) = more.take_if(|_| is_unread) {
        hints.insert(0, urgent(more));
    }
    if let Some(detail) = detail {
        hints.extend(review_hints(console, detail, cursor));
    }
    hints.extend(more);
    let has_choice = console.list().rows.len() > 1
        && console.reviewed_together.is_none()
        && !console.shows_outline();
    if has_choice {
        hints.push(hint("↑↓", "Select"));
    }
    let selected = console.list().current();
    let is_markable = selected.is_some_and(|row| row.markable().next().is_some());
    if has_choice && is_markable && console.tab == Tab::Queue && !console.is_marking() {
        hints.push(hint("m", "Mark"));
    }
    if detail.is_some() {
        hints.push(hint("e", "Raw"));
    }
    let other_tab = match console.tab {
        Tab::Queue => "History",
        Tab::History => "Queue",
    };
    hints.push(hint("Tab", other_tab));
    let quit = if console.setup.owns_daemon {
        "Quit and stop daemon"
    } else {
        "Quit"
    };
    hints.push(hint("q", quit));
    if console
        .focused()
        .is_some_and(|review| !review.bypass_offers.is_empty())
    {
        hints.push(hint("p", "Bypass"));
    }
    if console.web_address.is_some() && hints.iter().all(|hint| hint.key != "w") {
        hints.push(hint("w", "Web page"));
    }
    hints
}

/// The keys that decide what is on screen, or lead to the next thing to decide.
fn decision_hints(console: &Console, now: Instant) -> Vec<Hint> {
    let selected = console.list().current().map(|row| row.phase());
    if console.tab == Tab::History {
        let mut hints = vec![hint("/", "Search")];
        if selected.is_some_and(Phase::awaits_reviewer) {
            hints.push(hint("Enter", "Review"));
        }
        return hints;
    }
    if console.is_marking() && selected != Some(Phase::Final) {
        return vec![
            hint("Enter", format!("Review {} marked", console.marked.len())),
            hint("d", "Deny them"),
            hint("m", "Mark"),
            hint("Esc", "Unmark all"),
        ];
    }
    let detail = console.detail.as_ref();
    let several = detail.filter(|detail| detail.single().is_none());
    let mut hints = match (several, several.map(Detail::phase).or(selected)) {
        (Some(_), _) if console.is_decided_here() => Vec::new(),
        (_, Some(Phase::Final)) => return vec![hint("Enter", "Move on")],
        (Some(detail), Some(Phase::Deciding)) => hints_for_several(console, detail, now),
        (None, Some(phase)) if phase.awaits_reviewer() => hints_for_one(console, phase, now),
        _ => Vec::new(),
    };
    if detail.is_some_and(|detail| detail.requests().any(layout::needs_the_page)) {
        hints.insert(0, hint("w", "Approve on the page"));
    }
    let has_next = console.queue.next_waiting().is_some() || console.reviewed_together.is_some();
    if has_next && console.may_move_on() && !console.shows_outline() {
        hints.push(hint("Enter", "Next request"));
    }
    hints
}

fn hints_for_one(console: &Console, phase: Phase, now: Instant) -> Vec<Hint> {
    let Some(request) = console.list().current().map(Entry::lead) else {
        return Vec::new();
    };
    let (approve, end) = match (phase, layout::is_last_approval(request)) {
        (Phase::Deciding, true) => (hint("a", "Approve and execute"), hint("d", "Deny")),
        (Phase::Deciding, false) => (hint("a", "Add your approval"), hint("d", "Deny")),
        (_, true) => (hint("r", "Retry"), hint("c", "Close")),
        (_, false) => (hint("r", "Approve a retry"), hint("c", "Close")),
    };
    let mut hints = Vec::new();
    if request.may_approve() {
        hints.push(execute_hint(console, phase, approve, now));
    }
    if request.may_deny() {
        hints.push(end);
    }
    hints
}

fn hints_for_several(console: &Console, detail: &Detail, now: Instant) -> Vec<Hint> {
    let pending = detail.reviews_in(Phase::Deciding).count();
    let reviews = console.chosen(detail);
    let chosen = reviews.len();
    let which = match chosen {
        0 => return Vec::from_iter(hint_to_deny_the_rest(console, detail)),
        1 if pending == 1 => "1".to_owned(),
        all if all == pending => format!("all {all}"),
        some => format!("{some} of {pending}"),
    };
    let mut requests = reviews.iter().map(|review| &review.request);
    let approve = if requests.any(layout::is_last_approval) {
        hint("a", format!("Approve {which}"))
    } else {
        hint("a", format!("Add your approval to {which}"))
    };
    vec![
        execute_hint(console, Phase::Deciding, approve, now),
        hint("d", format!("Deny {chosen}")),
    ]
}

fn hint_to_deny_the_rest(console: &Console, detail: &Detail) -> Option<Hint> {
    let rest = console.chosen_to_end(detail);
    let is_left_out = |review: &&Review| console.is_left_out(review.request.id);
    match rest.len() {
        0 => None,
        count if rest.iter().all(is_left_out) => {
            Some(hint("d", format!("Deny the {count} left out")))
        }
        count => Some(hint("d", format!("Deny {count}"))),
    }
}

/// The keys for what is under the cursor, and for getting round the review.
fn review_hints(console: &Console, detail: &Detail, cursor: Option<Stop>) -> Vec<Hint> {
    let mut hints = Vec::new();
    if let Some(review) = detail.single() {
        if review.denial_holds && review.request.may_deny() {
            hints.push(hint("l", "Lift denial"));
        }
        let has_run = !review.attempts.is_empty() && review.request.phase != Phase::Running;
        if has_run && console.is_verifying(review.request.id) {
            hints.push(hint("v", "(Checking…)"));
        } else if has_run {
            hints.push(hint("v", "Verify"));
        }
    }
    match cursor {
        Some(Stop::Step(step)) => hints.extend(step_hint(console, detail, step)),
        Some(file) if detail.reading.is_folded(file) => hints.push(hint("z", "Unfold")),
        Some(_) => hints.push(hint("z", "Fold")),
        None => {}
    }
    if console.shows_outline() {
        hints.extend([hint("Esc", "Close list"), hint("↑↓", "Go to")]);
        return hints;
    }
    if !Stop::all(&detail.layout).is_empty() {
        let is_on_steps = detail.reviews.len() > 1 && !cursor.is_some_and(Stop::is_file);
        hints.push(hint(
            "n",
            if is_on_steps {
                "Next step"
            } else {
                "Next file"
            },
        ));
        hints.push(hint("f", outline_name(detail)));
    }
    if console.reviewed_together.is_some() {
        hints.push(hint("Esc", "Back"));
    }
    hints
}

fn step_hint(console: &Console, detail: &Detail, step: usize) -> Option<Hint> {
    let request = &detail.reviews[step].request;
    let meaning = match request.place {
        _ if request.phase != Phase::Deciding || console.is_decided_here() => return None,
        _ if !detail.can_be_approved(request) => return None,
        _ if console.is_left_out(request.id) => "Put back",
        Some(place) if !place.independent => "Stop before it",
        _ => "Leave out",
    };
    Some(hint("s", meaning))
}

pub fn outline_name(detail: &Detail) -> &'static str {
    let has_files = detail.layout.steps.iter().any(|step| !step.diff.is_empty());
    match (detail.reviews.len() > 1, has_files) {
        (true, true) => "Steps and files",
        (true, false) => "Steps",
        (false, _) => "Files",
    }
}

fn execute_hint(console: &Console, phase: Phase, hint: Hint, now: Instant) -> Hint {
    guarded_hint(hint, console.may_execute(phase, now).is_ok())
}

/// Shows a hint in brackets until its key would be accepted, so that the difference is visible
/// without colour.
fn guarded_hint(hint: Hint, is_enabled: bool) -> Hint {
    if is_enabled {
        Hint {
            styles: (theme::GOOD.bold(), theme::GOOD.bold()),
            ..hint
        }
    } else {
        Hint {
            meaning: format!("({})", hint.meaning),
            styles: (theme::QUIET, theme::QUIET),
            ..hint
        }
    }
}
