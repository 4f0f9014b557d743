//! Holds the console's state and updates it for each input.
//!
//! Nothing here does I/O or reads the clock. The caller passes in the time and performs the effects
//! that are returned.

mod bypass;
mod decide;
mod detail;
mod enrol;
mod entry;
mod history;
mod key_guard;
mod keys;
mod list;
mod marks;
mod navigation;
mod opening;
mod outcomes;
mod reading;
mod replies;
mod steps;
mod subjects;
mod text_field;
mod verify;
mod within_review;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    AgentSummary, Bypass, Command, Notice, Phase, Rejection, Reply, Review,
};
use airlock_proto::text::safe;
use crossterm::event::Event;
use jiff::Timestamp;

pub use bypass::BypassForm;
pub use detail::{Detail, Viewport};
pub use enrol::EnrolmentForm;
pub use entry::Entry;
pub use history::History;
use key_guard::KeyGuard;
pub use list::List;
use opening::Opening;
pub use opening::Target;
use outcomes::Decision;
pub use reading::{Anchor, Place, Reading, Scroll, Stop};
use subjects::Subjects;
pub use text_field::TextField;

use crate::layout::Section;

/// Settings that don't change while the console runs. All their text is safe to show.
pub struct Setup {
    pub reviewer: String,
    pub mcp_command: Vec<String>,
    pub requester_command: Vec<String>,
    pub owns_daemon: bool,
}

pub enum Input {
    Terminal(Event),
    Connected,
    Lost,
    Changed,
    Answer(Purpose, Result<Reply, Rejection>),
    /// Time has passed, and no other input is waiting.
    Tick,
    /// A frame was written to the terminal. The viewport is `None` if it had no scrolling pane.
    Drawn(Option<Viewport>),
}

#[expect(clippy::large_enum_variant, reason = "nearly every effect is a call")]
pub enum Effect {
    Call(Purpose, Command),
    Bell,
    Repaint,
    Quit,
}

/// Why a call was made. It comes back with the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Watch,
    Overview,
    History { search: u64, older: bool },
    Open,
    Subjects(Vec<RequestId>),
    Ready(Digest),
    Execute(Decision),
    Outcome(Decision),
    Deny(Decision),
    Close(Decision),
    Verify(RequestId),
    Lift,
    Grant,
    Revoke,
    BeginEnrolment,
    FinishEnrolment,
    AbandonEnrolment,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Queue,
    History,
}

/// The mode decides what the keys do. Each mode is handled in `keys` and in `draw::hints`.
pub enum Mode {
    Browse,
    Help,
    Search,
    Deny {
        note: TextField,
    },
    Close {
        note: TextField,
        by_hand: bool,
    },
    /// Asks the reviewer to confirm that an uncertain attempt had no effect.
    ConfirmRetry,
    /// The request changed while a note was being typed. Keys are ignored, so that the rest of the
    /// note doesn't run as commands.
    Interrupted,
    /// Shows the body as it is sent, and the command word by word.
    Raw(Rc<[Section]>),
    Bypass(BypassForm),
    Enrol(EnrolmentForm),
    /// Shows the address of the web page.
    WebAddress,
}

impl Mode {
    /// Whether this mode fills the main pane in place of the request.
    pub fn is_page(&self) -> bool {
        matches!(
            self,
            Self::Help | Self::Raw(_) | Self::Bypass(_) | Self::Enrol(_) | Self::WebAddress
        )
    }

    /// Whether letters are typed as text rather than run as commands.
    pub fn is_typing(&self) -> bool {
        matches!(
            self,
            Self::Search
                | Self::Deny { .. }
                | Self::Close { .. }
                | Self::Bypass(_)
                | Self::Enrol(_)
        )
    }
}

#[derive(Clone)]
pub struct Message {
    pub kind: MessageKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MessageKind {
    Success,
    Info,
    Error,
}

pub struct Console {
    pub setup: Setup,
    pub online: bool,
    pub tab: Tab,
    pub mode: Mode,
    /// The open requests, and the selected one even after it has ended.
    pub queue: List,
    pub history: History,
    pub notices: Vec<Notice>,
    pub agents: Vec<AgentSummary>,
    pub bypasses: Vec<Bypass>,
    has_factor: bool,
    /// The address of the web page, if one is served.
    pub web_address: Option<String>,
    /// The review of what is selected, once it has been opened.
    pub detail: Option<Detail>,
    /// The scroll position of a page, such as the help, that is shown in place of a request.
    pub page_scroll: usize,
    /// The status message, which stays until the next key press.
    pub message: Option<Message>,
    /// How the latest decision here ended. It is shown whenever there is no status message.
    pub last_ending: Option<Message>,
    /// A mark outlasts its request, or an agent could turn a key meant for the marked ones into an approval of
    /// the selected one.
    pub marked: Vec<RequestId>,
    /// The marked requests, while their review is shown in place of the selected one's.
    pub reviewed_together: Option<Vec<RequestId>>,
    /// The steps that the next decision on their review doesn't cover.
    left_out: HashSet<RequestId>,
    subjects: Subjects,
    viewport: Option<Viewport>,
    key_guard: KeyGuard,
    /// The phase of each request in the previous overview, which shows what is new in the next one.
    /// It is `None` until the first overview arrives.
    known_phases: Option<HashMap<RequestId, Phase>>,
    /// Requests that were decided in this console and whose outcome has not arrived yet.
    decided_here: HashSet<RequestId>,
    /// Requests that this console asked to verify and whose verdict has not arrived yet.
    verifying: HashSet<RequestId>,
    /// When the selected request ended, if this reviewer did not end it.
    ended_at: Option<Instant>,
    /// Only one review is opened at a time, because the daemon stores a binding for each opening.
    opening: Option<Opening>,
    /// What could not be opened. It is tried again after the next key.
    failed_to_open: Option<Target>,
    warned_of_quit: bool,
    effects: Vec<Effect>,
}

impl Console {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            online: false,
            tab: Tab::Queue,
            mode: Mode::Browse,
            queue: List::default(),
            history: History::default(),
            notices: Vec::new(),
            agents: Vec::new(),
            bypasses: Vec::new(),
            has_factor: false,
            web_address: None,
            detail: None,
            page_scroll: 0,
            message: None,
            last_ending: None,
            marked: Vec::new(),
            reviewed_together: None,
            left_out: HashSet::new(),
            subjects: Subjects::default(),
            viewport: None,
            key_guard: KeyGuard::default(),
            known_phases: None,
            decided_here: HashSet::new(),
            verifying: HashSet::new(),
            ended_at: None,
            opening: None,
            failed_to_open: None,
            warned_of_quit: false,
            effects: Vec::new(),
        }
    }

    /// Applies one input and returns the effects to perform. `now` is when the input happened,
    /// which for a key is when it was read.
    pub fn update(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        match input {
            Input::Terminal(event) => self.on_terminal(event, now),
            Input::Connected => self.on_connected(),
            Input::Lost => self.on_lost(),
            Input::Changed => self.refresh(),
            Input::Answer(purpose, Ok(reply)) => self.on_reply(purpose, reply, now),
            Input::Answer(purpose, Err(rejection)) => self.on_rejection(purpose, rejection, now),
            Input::Tick => {
                self.key_guard.mark_idle(now);
                self.run_due_letter(now);
                self.send_due_decision(now);
            }
            Input::Drawn(viewport) => self.on_drawn(viewport, now),
        }
        self.open_selected();
        self.fetch_subjects();
        std::mem::take(&mut self.effects)
    }

    /// Returns how long the event loop may sleep before a countdown changes or a delayed key is
    /// due. `None` means that it can wait for the next input.
    pub fn next_wake(&self, now: Instant, clock: Timestamp) -> Option<Duration> {
        let counting = self
            .queue
            .requests()
            .filter(|row| self.tab == Tab::Queue && row.phase.awaits_reviewer());
        let deadlines = counting
            .map(|row| row.deadline())
            .chain(self.bypasses.iter().map(|bypass| bypass.expires_at));
        let countdowns = deadlines.filter_map(|deadline| until_countdown_changes(deadline, clock));
        let armed = match &self.mode {
            Mode::Bypass(form) => form.armed_at(),
            _ => self.detail.as_ref().and_then(Detail::armed_at),
        };
        let armed = armed.and_then(|at| at.checked_duration_since(now));
        let is_reporting = self.detail.as_ref().is_some_and(Detail::is_reporting);
        let decision = self
            .key_guard
            .decision_due_at()
            .filter(|_| !is_reporting)
            .map(|at| at.saturating_duration_since(now));
        let letter = self
            .key_guard
            .letter_due_at()
            .map(|at| at.saturating_duration_since(now));
        countdowns.chain(armed).chain(decision).chain(letter).min()
    }

    /// Whether the console is waiting for an answer that will fill the screen.
    pub fn is_loading(&self) -> bool {
        self.known_phases.is_none()
            || self.opening.is_some()
            || (self.tab == Tab::History && self.history.is_searching)
    }

    /// Returns the list of the current tab.
    pub fn list(&self) -> &List {
        match self.tab {
            Tab::Queue => &self.queue,
            Tab::History => &self.history.list,
        }
    }

    /// The review that a key for one request applies to.
    pub fn focused(&self) -> Option<&Review> {
        self.detail.as_ref()?.focused()
    }

    fn on_drawn(&mut self, viewport: Option<Viewport>, now: Instant) {
        self.viewport = viewport;
        if let Some(detail) = &mut self.detail
            && let Some(place) = viewport.and_then(|viewport| viewport.place)
        {
            detail.reading.place = place;
        }
        if let Mode::Bypass(form) = &mut self.mode {
            form.was_read |= viewport.is_some_and(|viewport| viewport.required_below() == 0);
        }
        let is_up_for_decision = self.tab == Tab::Queue && !self.mode.is_page();
        let shown = viewport.filter(|_| is_up_for_decision);
        if let Some(detail) = &mut self.detail
            && let Some((purpose, command)) = detail.on_drawn(shown, now)
        {
            self.call(purpose, command);
        }
    }

    fn enter_mode(&mut self, mode: Mode) {
        self.mode = mode;
        self.page_scroll = 0;
    }

    /// Goes back to browsing from any mode.
    fn leave_mode(&mut self) {
        if matches!(self.mode, Mode::Enrol(_)) {
            self.call(Purpose::AbandonEnrolment, Command::AbandonEnrolment);
        }
        self.enter_mode(Mode::Browse);
    }

    fn call(&mut self, purpose: Purpose, command: Command) {
        self.effects.push(Effect::Call(purpose, command));
    }

    fn show_message(&mut self, kind: MessageKind, text: impl AsRef<str>) {
        self.message = Some(Message {
            kind,
            text: safe(text.as_ref()),
        });
    }
}

/// Returns how long until the text of a countdown changes. A countdown shows its two largest units.
fn until_countdown_changes(deadline: Timestamp, clock: Timestamp) -> Option<Duration> {
    let left = u64::try_from(deadline.duration_since(clock).as_millis()).ok()?;
    let unit = match left / 1_000 {
        ..3_600 => 1_000,
        3_600..86_400 => 60_000,
        _ => 3_600_000,
    };
    Some(Duration::from_millis(left % unit + 1))
}
