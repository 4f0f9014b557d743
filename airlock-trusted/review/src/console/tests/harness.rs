//! Runs a console on a test screen against a fake daemon.
//!
//! The fake daemon answers reads from a list of requests, and records decisions for the test to
//! answer.

use std::time::{Duration, Instant};

use airlock_proto::cause::Cause;
use airlock_proto::digest::Digest;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::*;
use crossterm::event::{Event, KeyCode};
use jiff::Timestamp;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use serde_json::{Value, json};

use crate::console::draw::Renderer;
use crate::console::state::{Console, Effect, Input, Purpose, Setup};

pub const START: Timestamp = Timestamp::constant(1_798_000_000, 0);

pub struct Harness {
    pub console: Console,
    pub renderer: Renderer,
    terminal: Terminal<TestBackend>,
    /// The last frame. The backend's own copy keeps stale cells under wide characters.
    pub frame: Buffer,
    pub requests: Vec<Review>,
    pub notices: Vec<Notice>,
    /// Each overview takes its other fields from here.
    pub overview: Overview,
    /// The unanswered decisions, as the JSON that would be sent over the socket.
    pub decisions: Vec<(Purpose, Value)>,
    pub ready: Vec<Digest>,
    pub bells: usize,
    pub has_quit: bool,
    bindings: u64,
    start: Instant,
    elapsed: Duration,
}

pub fn id(number: u64) -> RequestId {
    format!("req_{number:016x}").parse().unwrap()
}

pub fn request(number: u64, user: &str) -> Review {
    let endpoint = format!("repos/acme/app/collaborators/{user}");
    let argv = "api --hostname github.com --method PUT --include --header X-GitHub-Api-Version:2022-11-28 --input -";
    Review {
        request: Summary {
            place: None,
            queued: None,
            id: id(number),
            agent: "default".into(),
            action: "github.add_collaborator".into(),
            summary: format!("Give {user} admin access to acme/app"),
            state: State::Pending,
            phase: Phase::Deciding,
            verification: None,
            cause: None,
            attempt_count: 0,
            may_have_taken_effect: false,
            closes_at: None,
            created_at: START,
            expires_at: START + Duration::from_secs(86_000),
            revision: 1,
            decision: None,
            ended_at: None,
        },
        reason: Some(format!("{user} takes over the releases")),
        arguments: Default::default(),
        link: None,
        warnings: vec![
            "An admin can delete the repository.".into(),
            "Any role they hold now is replaced.".into(),
        ],
        subject: None,
        content: Vec::new(),
        earlier: None,
        conditions: Vec::new(),
        changes: None,
        result_code: None,
        plan: Some(ShownPlan {
            executable: "/usr/bin/gh".into(),
            argv: argv
                .split(' ')
                .map(String::from)
                .chain([endpoint])
                .collect(),
            stdin: Some(json!({"permission": "admin"}).to_string()),
            cwd: "/home/me/.airlock/private/run".into(),
            timeout_seconds: 30,
        }),
        plan_digest: Some(Digest::of_bytes(user.as_bytes())),
        obstacle: None,
        attempts: Vec::new(),
        transitions: Vec::new(),
        note: None,
        reference: None,
        remark: None,
        changed_since: false,
        suggested_note: None,
        denial_holds: false,
        bypass_offers: Vec::new(),
        bypass_offer: None,
        binding: None,
    }
}

pub fn end(review: &mut Review, state: State) {
    review.request.state = state;
    review.request.phase = Phase::Final;
}

/// Adds an attempt that leaves the request in doubt.
pub fn fail(review: &mut Review) {
    add_attempt(review, 502, Some(Cause::ProviderError));
    review.request.may_have_taken_effect = true;
    review.suggested_note = Some("GitHub reported an error (502)".into());
}

/// Adds an attempt after which the request closes by itself.
pub fn refuse(review: &mut Review) {
    add_attempt(review, 422, Some(Cause::Invalid));
    review.attempts[0].cause_field = Some("permission".into());
    review.request.closes_at = Some(START + Duration::from_secs(60));
}

pub fn add_attempt(review: &mut Review, http_status: u16, cause: Option<Cause>) {
    review.request.state = State::Approved;
    review.request.phase = Phase::Attention;
    review.request.cause = cause;
    review.attempts.push(Attempt {
        status: AttemptStatus::Uncertain,
        code: Some(AttemptCode::NonzeroExit),
        http_status: Some(http_status),
        cause,
        cause_field: None,
        exit_code: None,
        started_at: START,
    });
}

impl Harness {
    pub fn new(columns: u16, rows: u16, requests: Vec<Review>) -> Self {
        let setup = Setup {
            reviewer: "me".into(),
            mcp_command: vec!["/opt/airlock/airlock-mcp".into()],
            requester_command: vec!["/opt/airlock/airlock".into()],
            owns_daemon: true,
        };
        let mut ui = Self {
            console: Console::new(setup),
            renderer: Renderer::new(true),
            terminal: Terminal::new(TestBackend::new(columns, rows)).unwrap(),
            frame: Buffer::default(),
            requests,
            notices: Vec::new(),
            overview: Overview::default(),
            decisions: Vec::new(),
            ready: Vec::new(),
            bells: 0,
            has_quit: false,
            bindings: 0,
            start: Instant::now(),
            elapsed: Duration::ZERO,
        };
        ui.input(Input::Connected);
        ui
    }

    /// Makes a console with one request for each user. The screen fits a whole request, and the
    /// first has been shown for a second.
    pub fn with(users: &[&str]) -> Self {
        let mut ui = Self::new(
            100,
            44,
            users
                .iter()
                .zip(1..)
                .map(|(user, n)| request(n, user))
                .collect(),
        );
        ui.wait(1_000);
        ui
    }

    pub fn now(&self) -> Instant {
        self.start + self.elapsed
    }

    pub fn next_wake(&self) -> Option<Duration> {
        self.console.next_wake(self.now(), START + self.elapsed)
    }

    /// Advances the clock. The console is woken only when it asks to be, as in the real event loop.
    pub fn wait(&mut self, milliseconds: u64) {
        let until = self.elapsed + Duration::from_millis(milliseconds);
        while let Some(wait) = self
            .next_wake()
            .filter(|wait| self.elapsed + *wait <= until)
        {
            self.elapsed += wait.max(Duration::from_micros(1));
            self.input(Input::Tick);
        }
        self.elapsed = until;
    }

    /// Presses one key, then pauses as a person would.
    pub fn press(&mut self, code: KeyCode) {
        self.input(key(code));
        self.wait(250);
    }

    pub fn type_in(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(KeyCode::Char(c)));
    }

    pub fn input(&mut self, input: Input) {
        self.apply(input, self.now());
        let now = self.now();
        let clock = START + self.elapsed;
        let mut viewport = None;
        let drawn = self
            .terminal
            .draw(|frame| viewport = self.renderer.draw(frame, &self.console, now, clock));
        self.frame = drawn.unwrap().buffer.clone();
        self.apply(Input::Drawn(viewport), now);
    }

    /// Applies an input without drawing a frame afterwards.
    pub fn apply(&mut self, input: Input, at: Instant) {
        for effect in self.console.update(input, at) {
            match effect {
                Effect::Bell => self.bells += 1,
                Effect::Quit => self.has_quit = true,
                Effect::Repaint => {}
                Effect::Call(purpose, command) => match self.read(&command) {
                    Some(reply) => self.apply(Input::Answer(purpose, Ok(reply)), self.now()),
                    None => self
                        .decisions
                        .push((purpose, serde_json::to_value(command).unwrap())),
                },
            }
        }
    }

    pub fn arrive(&mut self, review: Review) {
        self.requests.push(review);
        self.input(Input::Changed);
    }

    pub fn change(&mut self, number: u64, change: impl FnOnce(&mut Review)) {
        let review = self
            .requests
            .iter_mut()
            .find(|review| review.request.id == id(number))
            .unwrap();
        change(review);
        review.request.revision += 1;
        self.input(Input::Changed);
    }

    /// Answers the only waiting decision, and returns its command.
    #[track_caller]
    pub fn answer(&mut self, result: Result<Reply, Rejection>) -> Value {
        assert_eq!(self.decisions.len(), 1, "{}", self.screen());
        let (purpose, command) = self.decisions.remove(0);
        self.input(Input::Answer(purpose, result));
        command
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.terminal.backend_mut().resize(columns, rows);
        self.input(Input::Terminal(Event::Resize(columns, rows)));
    }

    pub fn screen(&self) -> String {
        let rows = self
            .frame
            .content
            .chunks(self.frame.area.width.max(1).into());
        rows.map(|row| {
            row.iter()
                .map(|cell| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
    }

    #[track_caller]
    pub fn assert_shows(&self, text: &str) {
        assert!(
            self.screen().contains(text),
            "no {text:?} in:\n{}",
            self.screen()
        );
    }

    #[track_caller]
    pub fn assert_refused(&self, why: &str) {
        assert_eq!(self.decisions, []);
        self.assert_shows(why);
    }

    fn read(&mut self, command: &Command) -> Option<Reply> {
        let summaries = self.requests.iter().map(|review| review.request.clone());
        Some(match command {
            Command::Watch => Reply::Done,
            Command::Ready { binding, .. } => {
                self.ready.push(*binding);
                Reply::Done
            }
            Command::Overview => Reply::Overview(Box::new(Overview {
                queue: summaries.filter(|row| row.phase != Phase::Final).collect(),
                notices: self.notices.clone(),
                ..self.overview.clone()
            })),
            Command::History {
                search,
                before,
                limit,
            } => {
                let older = summaries
                    .enumerate()
                    .take(before.map_or(usize::MAX, |before| before as usize))
                    .rev();
                let page: Vec<_> = older
                    .filter(|(_, row)| row.summary.contains(search))
                    .take(*limit as usize)
                    .collect();
                let next = page
                    .last()
                    .filter(|_| page.len() == *limit as usize)
                    .map(|(at, _)| *at as u64);
                Reply::History {
                    requests: page.into_iter().map(|(_, row)| row).collect(),
                    next,
                }
            }
            Command::Open { id } => {
                let mut review = self
                    .requests
                    .iter()
                    .find(|review| review.request.id == *id)
                    .unwrap()
                    .clone();
                self.bindings += 1;
                let is_open = matches!(review.request.phase, Phase::Deciding | Phase::Attention);
                review.binding = is_open.then(|| Digest::of_json(&self.bindings));
                Reply::Review(Box::new(review))
            }
            _ => return None,
        })
    }
}

pub fn key(code: KeyCode) -> Input {
    Input::Terminal(Event::Key(code.into()))
}
