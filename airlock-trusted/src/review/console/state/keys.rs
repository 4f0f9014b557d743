//! Maps each key to what it does in the current mode.

use std::time::Instant;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::guard::Pace;
use super::{Console, Effect, Mode, Mood, Tab};
use airlock_proto::reviewer::Phase;

/// These letters only move the selection or scroll, so they may repeat at any rate while held.
const MOVES: &str = "jkJKb ";
const IN_A_BURST: &str =
    "Keys that come all at once, as in a paste, do nothing. Press one at a time.";

impl Console {
    pub(super) fn on_terminal(&mut self, event: Event, at: Instant) {
        let key = match event {
            Event::Key(key) if key.kind == KeyEventKind::Press => Some(key),
            Event::Paste(_) => None,
            _ => return,
        };
        self.act_if_settled(at);
        let letter = key.and_then(|key| key.code.as_char());
        let pace = self.guard.pace(letter, at);
        let waiting = self.guard.cancel_letter();
        let repeated =
            waiting.filter(|&waiting| Some(waiting) == letter && MOVES.contains(waiting));
        if pace != Pace::Burst && !matches!(self.mode, Mode::Interrupted) {
            self.message = None;
        }
        self.unopenable = None;
        if self.guard.cancel() {
            self.say(Mood::Bad, "Not approved: more input followed at once, as in a paste. Press the key on its own.");
        }
        match repeated {
            Some(letter) => self.on_command(KeyCode::Char(letter).into(), pace, at),
            None if waiting.is_some() => self.say(Mood::Bad, IN_A_BURST),
            None => {}
        }
        let is_quit_key = letter == Some('q') || key.and_then(control) == Some('c');
        if !is_quit_key {
            self.warned_of_quit = false;
        }
        let is_typing = self.mode.is_typing();
        let is_interrupted = matches!(self.mode, Mode::Interrupted);
        match key.map(|key| (key, control(key))) {
            Some((_, Some('l'))) => self.effects.push(Effect::Repaint),
            Some((_, Some('c'))) if is_typing || is_interrupted => self.leave(),
            Some((_, Some('c'))) => self.quit(),
            _ if matches!(self.mode, Mode::Bypass(_)) => self.on_proposal_key(&event, pace, at),
            _ if matches!(self.mode, Mode::Enrol(_)) => self.on_enrolment_key(&event),
            _ if is_typing => self.on_typing(&event),
            Some((key, _))
                if is_interrupted && matches!(key.code, KeyCode::Enter | KeyCode::Esc) =>
            {
                self.mode = Mode::Browse;
                self.message = None;
                self.drop_ended();
            }
            _ if is_interrupted => {}
            None => self.say(
                Mood::Bad,
                "Pasted text does nothing here. Press the key itself.",
            ),
            Some((key, _)) => match letter.filter(|_| is_plain(key)) {
                None => self.on_command(key, pace, at),
                // Not every terminal marks a paste, and its letters must not run as commands.
                Some(_) if matches!(pace, Pace::Quick | Pace::Burst) && repeated.is_none() => {
                    self.say(Mood::Bad, IN_A_BURST);
                }
                // These keys have their own stricter delay, which is tied to the plan that was on
                // screen.
                Some('a' | 'r' | 'y') => self.on_command(key, pace, at),
                Some(letter) => self.guard.hold_letter(letter, at),
            },
        }
    }

    /// Runs the delayed command letter once it has waited long enough.
    pub(super) fn act_if_settled(&mut self, now: Instant) {
        if let Some(letter) = self.guard.take_settled_letter(now) {
            self.on_command(KeyCode::Char(letter).into(), Pace::Alone, now);
        }
    }

    fn on_command(&mut self, key: KeyEvent, pace: Pace, at: Instant) {
        if self.scroll_by_key(key) || !is_plain(key) {
            return;
        }
        match (&self.mode, key.code) {
            (_, KeyCode::Char('x')) => self.revoke_bypasses(),
            (Mode::Help | Mode::Address, code) => self.on_page_key(code),
            (Mode::Check, KeyCode::Char('y')) => self.press_execute(Phase::Attention, pace, at),
            (Mode::Check, KeyCode::Char('n' | 'q') | KeyCode::Esc) => self.mode = Mode::Browse,
            (Mode::Check, _) => {}
            (_, KeyCode::Char('q')) => self.quit(),
            (_, code) => self.on_browse_key(code, pace, at),
        }
    }

    fn on_browse_key(&mut self, code: KeyCode, pace: Pace, at: Instant) {
        match (self.tab, code) {
            (_, KeyCode::Down | KeyCode::Char('j')) => self.step(1),
            (_, KeyCode::Up | KeyCode::Char('k')) => self.step(-1),
            (_, KeyCode::Right) => self.step(10),
            (_, KeyCode::Left) => self.step(-10),
            (_, KeyCode::Char('?') | KeyCode::F(1)) => self.open(Mode::Help),
            (_, KeyCode::Char('/')) => {
                self.show(Tab::History);
                self.mode = Mode::Search;
            }
            (_, KeyCode::Char('a')) => self.press_execute(Phase::Deciding, pace, at),
            (_, KeyCode::Char('r')) => self.press_execute(Phase::Attention, pace, at),
            (_, KeyCode::Char('d')) => self.begin_denial(),
            (_, KeyCode::Char('c')) => self.begin_closing(),
            (_, KeyCode::Char('l')) => self.lift_denial(),
            (_, KeyCode::Char('v')) => self.verify(),
            (_, KeyCode::Char('p')) => self.propose_bypass(at),
            (_, KeyCode::Char('t')) => self.begin_enrolment(),
            (_, KeyCode::Char('w')) => self.open(Mode::Address),
            (Tab::Queue, KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('h' | '2')) => {
                self.show(Tab::History)
            }
            (Tab::Queue, KeyCode::Enter | KeyCode::Esc) => self.drop_ended(),
            (Tab::History, KeyCode::Esc) if !self.history.words.text().is_empty() => {
                self.clear_search()
            }
            (
                Tab::History,
                KeyCode::Tab | KeyCode::BackTab | KeyCode::Esc | KeyCode::Char('h' | '1'),
            ) => {
                self.show(Tab::Queue);
            }
            (Tab::History, KeyCode::Enter) => self.show_in_queue(),
            _ => {}
        }
    }

    fn on_page_key(&mut self, code: KeyCode) {
        match code {
            KeyCode::Down | KeyCode::Char('j') => self.scroll(1),
            KeyCode::Up | KeyCode::Char('k') => self.scroll(-1),
            KeyCode::Esc | KeyCode::Enter | KeyCode::F(1) | KeyCode::Char('?' | 'q') => {
                self.leave()
            }
            _ if matches!(self.mode, Mode::Help) => {
                self.say(Mood::Plain, "Press Esc to leave the help first.")
            }
            _ => self.say(Mood::Plain, "Press Esc first."),
        }
    }

    fn on_typing(&mut self, event: &Event) {
        let code = event.as_key_event().map(|key| key.code);
        let searched = self.history.words.text().to_owned();
        let edited = match (&mut self.mode, code) {
            (Mode::Search, Some(KeyCode::Esc)) => return self.clear_search(),
            (Mode::Search, Some(KeyCode::Enter)) | (_, Some(KeyCode::Esc)) => {
                self.mode = Mode::Browse;
                return;
            }
            (Mode::Search, Some(KeyCode::Down)) => return self.step(1),
            (Mode::Search, Some(KeyCode::Up)) => return self.step(-1),
            (_, Some(KeyCode::Enter)) => return self.send_note(),
            (_, Some(KeyCode::PageDown)) => return self.scroll(self.page()),
            (_, Some(KeyCode::PageUp)) => return self.scroll(-self.page()),
            (Mode::Close { by_hand, .. }, Some(KeyCode::Tab)) => {
                *by_hand = !*by_hand;
                return;
            }
            (Mode::Deny { note } | Mode::Close { note, .. }, _) => note.edit(event),
            _ => self.history.words.edit(event),
        };
        if let Err(error) = edited {
            self.say(Mood::Bad, error.to_string());
        } else if searched != self.history.words.text() {
            self.search();
        }
    }

    /// Scrolls if this is a scrolling key, and returns whether it was one.
    pub(super) fn scroll_by_key(&mut self, key: KeyEvent) -> bool {
        let lines = match (key.code, control(key)) {
            (KeyCode::PageDown | KeyCode::Char(' '), _) | (_, Some('d' | 'f')) => self.page(),
            (KeyCode::PageUp | KeyCode::Char('b'), _) | (_, Some('u')) => -self.page(),
            (KeyCode::Char('J'), _) => 1,
            (KeyCode::Char('K'), _) => -1,
            (KeyCode::End | KeyCode::Char('G'), _) => isize::MAX,
            (KeyCode::Home | KeyCode::Char('g'), _) => isize::MIN,
            _ => return false,
        };
        self.scroll(lines);
        true
    }

    fn quit(&mut self) {
        let is_running = self
            .queue
            .rows
            .iter()
            .any(|row| row.phase == Phase::Running);
        if self.setup.owns_daemon && self.online && is_running && !self.warned_of_quit {
            self.warned_of_quit = true;
            self.say(
                Mood::Bad,
                "A command is still running, and quitting stops the daemon. Press q again to quit.",
            );
        } else {
            self.effects.push(Effect::Quit);
        }
    }
}

fn is_plain(key: KeyEvent) -> bool {
    key.modifiers.difference(KeyModifiers::SHIFT).is_empty()
}

fn control(key: KeyEvent) -> Option<char> {
    key.code
        .as_char()
        .filter(|_| key.modifiers.contains(KeyModifiers::CONTROL))
}
