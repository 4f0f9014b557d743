//! Enrols a second factor, or replaces one.

use airlock_proto::reviewer::{Command, Enrolment, Rejection, RejectionCode};
use crossterm::event::{Event, KeyCode};

use super::{Console, MessageKind, Mode, Purpose, TextField};

#[derive(Default)]
pub struct EnrolmentForm {
    /// The new secret, once the daemon has sent it. Until then, `code` is for the factor that is
    /// being replaced.
    secret: Option<Enrolment>,
    pub code: TextField,
    pub is_sent: bool,
}

impl EnrolmentForm {
    /// Returns the secret if it may be shown. It is hidden while a code is being checked, because
    /// agents can capture the screen again as soon as the daemon accepts the code.
    pub fn visible_secret(&self) -> Option<&Enrolment> {
        self.secret.as_ref().filter(|_| !self.is_sent)
    }
}

impl Console {
    pub(super) fn begin_enrolment(&mut self) {
        if !self.online {
            return self.show_message(
                MessageKind::Error,
                "Not started: the daemon is not connected.",
            );
        }
        self.enter_mode(Mode::Enrol(EnrolmentForm {
            is_sent: !self.has_factor,
            ..EnrolmentForm::default()
        }));
        if !self.has_factor {
            self.call(
                Purpose::BeginEnrolment,
                Command::BeginEnrolment { current_code: None },
            );
        }
    }

    pub(super) fn on_enrolment_key(&mut self, event: &Event) {
        let Mode::Enrol(form) = &mut self.mode else {
            return;
        };
        match (event.as_key_event(), form.code.trimmed()) {
            (Some(key), _) if key.code == KeyCode::Esc => self.leave_mode(),
            _ if form.is_sent => {}
            (Some(key), Some(code)) if key.code == KeyCode::Enter => {
                form.code = TextField::default();
                form.is_sent = true;
                match form.secret {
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
                let _ = form.code.edit(event);
            }
        }
    }

    pub(super) fn on_secret(&mut self, secret: Enrolment) {
        match &mut self.mode {
            Mode::Enrol(form) => {
                *form = EnrolmentForm {
                    secret: Some(secret),
                    ..EnrolmentForm::default()
                }
            }
            _ => self.call(Purpose::AbandonEnrolment, Command::AbandonEnrolment),
        }
    }

    pub(super) fn on_enrolled(&mut self) {
        if matches!(self.mode, Mode::Enrol(_)) {
            self.enter_mode(Mode::Browse);
        }
        self.has_factor = true;
        self.show_message(MessageKind::Success, "Your second factor is enrolled.");
    }

    pub(super) fn on_enrolment_rejected(&mut self, rejection: &Rejection) {
        let may_go_on = matches!(
            rejection.code,
            RejectionCode::NeedsCode | RejectionCode::Throttled
        );
        match &mut self.mode {
            Mode::Enrol(form) if may_go_on => form.is_sent = false,
            Mode::Enrol(_) => self.leave_mode(),
            _ => {}
        }
    }
}
