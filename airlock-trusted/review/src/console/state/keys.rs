//! Maps each key to what it does in the current mode.

use std::time::Instant;

use airlock_proto::reviewer::Phase;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::key_guard::KeyTiming;
use super::{Console, Effect, MessageKind, Mode, Tab};

/// These letters only move the selection or scroll, so they may repeat at any rate while held.
const NAVIGATION_KEYS: &str = "jkJKnNb ";
const PASTE_IGNORED: &str =
    "Keys that come all at once, as in a paste, do nothing. Press one at a time.";

impl Console {
    pub(super) fn on_terminal(&mut self, event: Event, at: Instant) {
        let key = match event {
            Event::Key(key) if key.kind == KeyEventKind::Press => Some(key),
            Event::Paste(_) => None,
            _ => return,
        };
        self.run_due_letter(at);
        let letter = key.and_then(|key| key.code.as_char());
        let timing = self.key_guard.classify(letter, at);
        let waiting = self.key_guard.cancel_letter();
        let repeated =
            waiting.filter(|&waiting| Some(waiting) == letter && NAVIGATION_KEYS.contains(waiting));
        if timing != KeyTiming::Burst && !matches!(self.mode, Mode::Interrupted) {
            self.message = None;
        }
        self.failed_to_open = None;
        if self.key_guard.cancel_decision() {
            self.show_message(MessageKind::Error, "Not approved: more input followed at once, as in a paste. Press the key on its own.");
        }
        match repeated {
            Some(letter) => self.on_command(KeyCode::Char(letter).into(), timing, at),
            None if waiting.is_some() => self.show_message(MessageKind::Error, PASTE_IGNORED),
            None => {}
        }
        let is_quit_key = letter == Some('q') || key.and_then(control_letter) == Some('c');
        if !is_quit_key {
            self.warned_of_quit = false;
        }
        let is_typing = self.mode.is_typing();
        let is_interrupted = matches!(self.mode, Mode::Interrupted);
        match key.map(|key| (key, control_letter(key))) {
            Some((_, Some('l'))) => self.effects.push(Effect::Repaint),
            Some((_, Some('c'))) if is_typing || is_interrupted => self.leave_mode(),
            Some((_, Some('c'))) => self.quit(),
            _ if matches!(self.mode, Mode::Bypass(_)) => {
                self.on_bypass_form_key(&event, timing, at)
            }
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
            None => self.show_message(
                MessageKind::Error,
                "Pasted text does nothing here. Press the key itself.",
            ),
            Some((key, _)) => match letter.filter(|_| is_unmodified(key)) {
                None => self.on_command(key, timing, at),
                // Not every terminal marks a paste, and its letters must not run as commands.
                Some(_)
                    if matches!(timing, KeyTiming::Quick | KeyTiming::Burst)
                        && repeated.is_none() =>
                {
                    self.show_message(MessageKind::Error, PASTE_IGNORED);
                }
                // These keys have their own stricter delay, which is tied to the plan that was on
                // screen.
                Some('a' | 'r' | 'y') => self.on_command(key, timing, at),
                Some(letter) => self.key_guard.delay_letter(letter, at),
            },
        }
    }

    /// Runs the delayed command letter once it has waited long enough.
    pub(super) fn run_due_letter(&mut self, now: Instant) {
        if let Some(letter) = self.key_guard.take_due_letter(now) {
            self.on_command(KeyCode::Char(letter).into(), KeyTiming::Alone, now);
        }
    }

    fn on_command(&mut self, key: KeyEvent, timing: KeyTiming, at: Instant) {
        if self.scroll_by_key(key) || !is_unmodified(key) {
            return;
        }
        match (&self.mode, key.code) {
            (_, KeyCode::Char('x')) => self.revoke_bypasses(),
            (Mode::Raw(_), KeyCode::Char('e')) => self.leave_mode(),
            (Mode::Help | Mode::Raw(_) | Mode::WebAddress, code) => self.on_page_key(code),
            (Mode::ConfirmRetry, KeyCode::Char('y')) => {
                self.press_execute(Phase::Attention, timing, at)
            }
            (Mode::ConfirmRetry, KeyCode::Char('n' | 'q') | KeyCode::Esc) => {
                self.mode = Mode::Browse
            }
            (Mode::ConfirmRetry, _) => {}
            (_, KeyCode::Char('q')) => self.quit(),
            (_, code) => self.on_browse_key(code, timing, at),
        }
    }

    fn on_browse_key(&mut self, code: KeyCode, timing: KeyTiming, at: Instant) {
        match (self.tab, code) {
            (_, KeyCode::Down | KeyCode::Char('j')) => self.move_selection(1),
            (_, KeyCode::Up | KeyCode::Char('k')) => self.move_selection(-1),
            (_, KeyCode::Right) => self.move_selection(10),
            (_, KeyCode::Left) => self.move_selection(-10),
            (_, KeyCode::Char('?') | KeyCode::F(1)) => self.enter_mode(Mode::Help),
            (_, KeyCode::Char('/')) => {
                self.show_tab(Tab::History);
                self.mode = Mode::Search;
            }
            (_, KeyCode::Char('n')) => self.move_cursor(1),
            (_, KeyCode::Char('N')) => self.move_cursor(-1),
            (_, KeyCode::Char('f')) => self.toggle_outline(),
            (_, KeyCode::Enter | KeyCode::Esc) if self.shows_outline() => self.toggle_outline(),
            (_, KeyCode::Char('z')) => self.toggle_fold(),
            (_, KeyCode::Char('Z')) => self.toggle_all_folds(),
            (_, KeyCode::Char('e')) => self.show_raw(),
            (Tab::Queue, KeyCode::Char('s')) => self.toggle_step(),
            (Tab::Queue, KeyCode::Char('m' | 'M')) if self.reviewed_together.is_some() => self
                .show_message(
                    MessageKind::Info,
                    "Press s to leave one out, or Esc to go back and mark others.",
                ),
            (Tab::Queue, KeyCode::Char('m')) => self.toggle_mark(),
            (Tab::Queue, KeyCode::Char('M')) => self.toggle_all_marks(),
            (_, KeyCode::Char('a')) if self.is_marking() => self.open_marked(),
            (_, KeyCode::Char('a')) => self.press_execute(Phase::Deciding, timing, at),
            (_, KeyCode::Char('r')) => self.press_execute(Phase::Attention, timing, at),
            (_, KeyCode::Char('d')) => self.begin_denial(),
            (_, KeyCode::Char('c')) => self.begin_closing(),
            (_, KeyCode::Char('l')) => self.lift_denial(),
            (_, KeyCode::Char('v')) => self.verify(),
            (_, KeyCode::Char('p')) => self.open_bypass_form(at),
            (_, KeyCode::Char('t')) => self.begin_enrolment(),
            (_, KeyCode::Char('w')) => self.enter_mode(Mode::WebAddress),
            (Tab::Queue, KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('h' | '2')) => {
                self.show_tab(Tab::History)
            }
            (Tab::Queue, KeyCode::Enter) => self.go_on(),
            (Tab::Queue, KeyCode::Esc) => self.go_back(),
            (Tab::History, KeyCode::Esc) if !self.history.query.text().is_empty() => {
                self.clear_search()
            }
            (
                Tab::History,
                KeyCode::Tab | KeyCode::BackTab | KeyCode::Esc | KeyCode::Char('h' | '1'),
            ) => {
                self.show_tab(Tab::Queue);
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
                self.leave_mode()
            }
            _ if matches!(self.mode, Mode::Help) => {
                self.show_message(MessageKind::Info, "Press Esc to leave the help first.")
            }
            _ => self.show_message(MessageKind::Info, "Press Esc first."),
        }
    }

    fn on_typing(&mut self, event: &Event) {
        let code = event.as_key_event().map(|key| key.code);
        let searched = self.history.query.text().to_owned();
        let edited = match (&mut self.mode, code) {
            (Mode::Search, Some(KeyCode::Esc)) => return self.clear_search(),
            (Mode::Search, Some(KeyCode::Enter)) | (_, Some(KeyCode::Esc)) => {
                self.mode = Mode::Browse;
                return;
            }
            (Mode::Search, Some(KeyCode::Down)) => return self.move_selection(1),
            (Mode::Search, Some(KeyCode::Up)) => return self.move_selection(-1),
            (_, Some(KeyCode::Enter)) => return self.send_note(),
            (_, Some(KeyCode::PageDown)) => return self.scroll(self.page_step()),
            (_, Some(KeyCode::PageUp)) => return self.scroll(-self.page_step()),
            (Mode::Close { by_hand, .. }, Some(KeyCode::Tab)) => {
                *by_hand = !*by_hand;
                return;
            }
            (Mode::Deny { note } | Mode::Close { note, .. }, _) => note.edit(event),
            _ => self.history.query.edit(event),
        };
        if let Err(error) = edited {
            self.show_message(MessageKind::Error, error.to_string());
        } else if searched != self.history.query.text() {
            self.search();
        }
    }

    /// Scrolls if this is a scrolling key, and returns whether it was one.
    pub(super) fn scroll_by_key(&mut self, key: KeyEvent) -> bool {
        let lines = match (key.code, control_letter(key)) {
            (KeyCode::PageDown | KeyCode::Char(' '), _) | (_, Some('d' | 'f')) => self.page_step(),
            (KeyCode::PageUp | KeyCode::Char('b'), _) | (_, Some('u')) => -self.page_step(),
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
        let is_running = self.queue.requests().any(|row| row.phase == Phase::Running);
        if self.setup.owns_daemon && self.online && is_running && !self.warned_of_quit {
            self.warned_of_quit = true;
            self.show_message(
                MessageKind::Error,
                "A command is still running, and quitting stops the daemon. Press q again to quit.",
            );
        } else {
            self.effects.push(Effect::Quit);
        }
    }
}

fn is_unmodified(key: KeyEvent) -> bool {
    key.modifiers.difference(KeyModifiers::SHIFT).is_empty()
}

fn control_letter(key: KeyEvent) -> Option<char> {
    key.code
        .as_char()
        .filter(|_| key.modifiers.contains(KeyModifiers::CONTROL))
}
