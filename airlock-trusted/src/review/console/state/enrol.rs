//! Enrols a second factor, or replaces one.

use crossterm::event::{Event, KeyCode};

use super::{Console, Field, Mode, Mood, Purpose};
use airlock_proto::reviewer::{Command, Enrolment, Rejection, RejectionCode};

#[derive(Default)]
pub struct Enrolling {
    /// The new secret, once the daemon has sent it. Until then, `code` is for the factor that is
    /// being replaced.
    secret: Option<Enrolment>,
    pub code: Field,
    pub is_sent: bool,
}

impl Enrolling {
    /// Returns the secret if it may be shown. It is hidden while a code is being checked, because
    /// agents can capture the screen again as soon as the daemon accepts the code.
    pub fn shown(&self) -> Option<&Enrolment> {
        self.secret.as_ref().filter(|_| !self.is_sent)
    }
}

impl Console {
    pub(super) fn begin_enrolment(&mut self) {
        if !self.online {
            return self.say(Mood::Bad, "Not started: the daemon is not connected.");
        }
        self.open(Mode::Enrol(Enrolling {
            is_sent: !self.has_factor,
            ..Enrolling::default()
        }));
        if !self.has_factor {
            self.call(
                Purpose::BeginEnrolment,
                Command::BeginEnrolment { current_code: None },
            );
        }
    }

    pub(super) fn on_enrolment_key(&mut self, event: &Event) {
        let Mode::Enrol(enrolling) = &mut self.mode else {
            return;
        };
        match (event.as_key_event(), enrolling.code.note()) {
            (Some(key), _) if key.code == KeyCode::Esc => self.leave(),
            _ if enrolling.is_sent => {}
            (Some(key), Some(code)) if key.code == KeyCode::Enter => {
                enrolling.code = Field::default();
                enrolling.is_sent = true;
                match enrolling.secret {
                    Some(_) => {
                        self.call(Purpose::FinishEnrolment, Command::FinishEnrolment { code })
                    }
                    None => self.call(
                        Purpose::BeginEnrolment,
                        Command::BeginEnrolment {
                            current_code: Some(code),
                        },
                    ),
                }
            }
            (Some(key), _) if matches!(key.code, KeyCode::PageUp | KeyCode::PageDown) => {
                self.scroll_by_key(key);
            }
            _ => {
                // Input past the field's limit is ignored, since no code is that long.
                let _ = enrolling.code.edit(event);
            }
        }
    }

    pub(super) fn on_secret(&mut self, secret: Enrolment) {
        match &mut self.mode {
            Mode::Enrol(enrolling) => {
                *enrolling = Enrolling {
                    secret: Some(secret),
                    ..Enrolling::default()
                }
            }
            _ => self.call(Purpose::AbandonEnrolment, Command::AbandonEnrolment),
        }
    }

    pub(super) fn on_enrolled(&mut self) {
        if matches!(self.mode, Mode::Enrol(_)) {
            self.open(Mode::Browse);
        }
        self.has_factor = true;
        self.say(Mood::Good, "Your second factor is enrolled.");
    }

    pub(super) fn on_enrolment_rejected(&mut self, rejection: &Rejection) {
        let may_go_on = matches!(
            rejection.code,
            RejectionCode::NeedsCode | RejectionCode::Throttled
        );
        match &mut self.mode {
            Mode::Enrol(enrolling) if may_go_on => enrolling.is_sent = false,
            Mode::Enrol(_) => self.leave(),
            _ => {}
        }
    }
}
