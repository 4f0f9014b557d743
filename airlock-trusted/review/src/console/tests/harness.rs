//! Runs a console on a test screen against a fake daemon.
//!
//! The fake daemon answers reads from a list of requests, and records decisions for the test to
//! answer.

use std::time::{Duration, Instant};

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::*;
use crossterm::event::{Event, KeyCode};
use jiff::tz::TimeZone;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use serde_json::Value;

use super::samples::{START, id, request};
use crate::console::draw::Renderer;
use crate::console::state::{Console, Effect, Input, Purpose, Setup};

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
    /// The unanswered calls for subjects, with the requests that each names.
    pub subject_calls: Vec<(Purpose, Vec<RequestId>)>,
    pub ready: Vec<Digest>,
    pub zone: TimeZone,
    pub bells: usize,
    pub has_quit: bool,
    bindings: u64,
    start: Instant,
    elapsed: Duration,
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
            subject_calls: Vec::new(),
            ready: Vec::new(),
            zone: TimeZone::UTC,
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

    /// Makes a console of 80 by 24 on which the first request has been shown for a second.
    pub fn small(requests: Vec<Review>) -> Self {
        let mut ui = Self::new(80, 24, requests);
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
        let clock = (START + self.elapsed).to_zoned_datetime(self.zone.clone());
        let mut viewport = None;
        let drawn = self
            .terminal
            .draw(|frame| viewport = self.renderer.draw(frame, &self.console, now, &clock));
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
                Effect::Call(purpose, Command::Subjects { ids }) => {
                    self.subject_calls.push((purpose, ids))
                }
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

    /// Answers the only waiting decision, and returns the numbers of the requests that it names.
    #[track_caller]
    pub fn accept(&mut self, name: &str) -> Vec<u64> {
        let command = self.answer(Ok(Reply::Done));
        let named: Vec<Bound> = serde_json::from_value(command[name]["requests"].clone()).unwrap();
        assert!(
            name != "approve_together" || named.iter().all(|one| self.ready.contains(&one.binding))
        );
        named
            .iter()
            .map(|one| (1..).find(|number| id(*number) == one.id).unwrap())
            .collect()
    }

    /// Answers the call that waits for these requests to run.
    #[track_caller]
    pub fn report_outcomes(&mut self, numbers: &[u64]) {
        let reviews = numbers
            .iter()
            .map(|number| self.review(id(*number)))
            .collect();
        self.answer(Ok(Reply::Reviews(reviews)));
    }

    /// Answers the oldest call for subjects with one of them.
    pub fn send_subject(&mut self, number: u64, subject: Subject) {
        let (purpose, _) = self.subject_calls.remove(0);
        self.input(Input::Answer(
            purpose,
            Ok(Reply::Subjects(vec![(id(number), subject)])),
        ));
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
    pub fn assert_lacks(&self, text: &str) {
        assert!(
            !self.screen().contains(text),
            "{text:?} is in:\n{}",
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
            Command::ReadyTogether { requests } => {
                self.ready
                    .extend(requests.iter().map(|shown| shown.binding));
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
            Command::Open { id } => Reply::Review(Box::new(self.open(*id))),
            Command::OpenBatch { id } => {
                let steps = summaries.filter(|step| step.batch() == Some(*id));
                let ids: Vec<RequestId> = steps.map(|step| step.id).collect();
                Reply::Batch(BatchReview::new(
                    *id,
                    ids.into_iter().map(|step| self.open(step)).collect(),
                ))
            }
            _ => return None,
        })
    }

    fn review(&self, id: RequestId) -> Review {
        let mut reviews = self.requests.iter();
        reviews
            .find(|review| review.request.id == id)
            .unwrap()
            .clone()
    }

    fn open(&mut self, id: RequestId) -> Review {
        let mut review = self.review(id);
        self.bindings += 1;
        review.binding = review
            .request
            .phase
            .awaits_reviewer()
            .then(|| Digest::of_json(&self.bindings));
        review
    }
}

pub fn key(code: KeyCode) -> Input {
    Input::Terminal(Event::Key(code.into()))
}
