//! Grants a bypass from the request on screen, and revokes those in force.

use std::rc::Rc;
use std::time::Instant;

use airlock_proto::reviewer::{
    Bypass, BypassScope, BypassTerms, Command, Rejection, RejectionCode, Summary,
};
use crossterm::event::{Event, KeyCode};

use super::detail::MIN_TIME_ON_SCREEN;
use super::key_guard::KeyTiming;
use super::{Console, MessageKind, Mode, Purpose, TextField};
use crate::layout::{self, Section};

/// These are the places of the form's fields. The code's is there only once the daemon has asked for one.
const SECONDS: usize = 0;
const USES: usize = 1;
const CODE: usize = 2;

/// The form that a reviewer fills in to grant a bypass.
pub struct BypassForm {
    scope: BypassScope,
    pub sections: Rc<[Section]>,
    pub fields: Vec<TextField>,
    pub focus: usize,
    opened_at: Instant,
    /// Whether the last line of the bypass's description has been on screen.
    pub(super) was_read: bool,
    pub(super) is_sent: bool,
}

impl BypassForm {
    /// Returns the time from which Enter grants the bypass.
    pub fn armed_at(&self) -> Option<Instant> {
        self.was_read.then_some(self.opened_at + MIN_TIME_ON_SCREEN)
    }
}

impl Console {
    pub(super) fn open_bypass_form(&mut self, at: Instant) {
        let offer = self
            .focused()
            .and_then(|review| Some((review, review.bypass_offers.first()?)));
        let Some((review, offer)) = offer else {
            let why = why_no_offer(self.focused().map(|review| &review.request));
            return self.show_message(MessageKind::Error, format!("No bypass: {why}"));
        };
        if !self.has_factor {
            return self.show_message(
                MessageKind::Error,
                "A bypass needs a second factor. Press t to enrol one.",
            );
        }
        let sections = layout::coverage(review, offer).into();
        let scope = offer.scope.clone();
        let seconds = TextField::with_text(layout::PROPOSED_SECONDS.to_string());
        let uses = TextField::with_text(layout::PROPOSED_USES.to_string());
        let fields = vec![seconds, uses];
        self.enter_mode(Mode::Bypass(BypassForm {
            scope,
            sections,
            fields,
            focus: SECONDS,
            opened_at: at,
            was_read: false,
            is_sent: false,
        }));
    }

    pub(super) fn on_bypass_form_key(&mut self, event: &Event, timing: KeyTiming, at: Instant) {
        let Mode::Bypass(form) = &mut self.mode else {
            return;
        };
        let count = form.fields.len();
        match event.as_key_event() {
            Some(key) if key.code == KeyCode::Esc => self.leave_mode(),
            Some(key) if key.code == KeyCode::Enter => match self.submit_bypass_form(timing, at) {
                Ok(command) => self.call(Purpose::Grant, command),
                Err(why) => self.show_message(MessageKind::Error, format!("Not granted: {why}")),
            },
            Some(key) if matches!(key.code, KeyCode::Tab | KeyCode::Down) => {
                form.focus = (form.focus + 1) % count
            }
            Some(key) if matches!(key.code, KeyCode::BackTab | KeyCode::Up) => {
                form.focus = (form.focus + count - 1) % count;
            }
            Some(key)
                if matches!(
                    key.code,
                    KeyCode::PageUp | KeyCode::PageDown | KeyCode::Home | KeyCode::End
                ) =>
            {
                self.scroll_by_key(key);
            }
            _ => {
                if let Some(field) = form.fields.get_mut(form.focus) {
                    // Input past the field's limit is ignored, since no valid value is that long.
                    let _ = field.edit(event);
                }
            }
        }
    }

    /// Checks the form, marks it as sent, and returns the command that grants the bypass.
    fn submit_bypass_form(
        &mut self,
        timing: KeyTiming,
        at: Instant,
    ) -> Result<Command, &'static str> {
        let Mode::Bypass(form) = &mut self.mode else {
            return Err("its terms are not on screen.");
        };
        let number = |index| {
            form.fields
                .get(index)
                .and_then(|field: &TextField| field.text().trim().parse().ok())
        };
        let (seconds, uses) = number(SECONDS)
            .zip(number(USES))
            .ok_or("seconds and uses must be whole numbers.")?;
        let code = form.fields.get(CODE).and_then(TextField::trimmed);
        if !self.online {
            return Err("the daemon is not connected. The console reconnects by itself.");
        }
        if form.is_sent {
            return Err("the daemon has yet to answer.");
        }
        if !form.was_read || self.viewport.is_none() {
            return Err("the end of what it covers has not been on screen. Press PgDn or End.");
        }
        if Some(at) < form.armed_at() {
            return Err("the terms have only just appeared. Read them first.");
        }
        // Fast input is allowed with a code, because a password manager types it and Enter at once.
        if matches!(timing, KeyTiming::Burst | KeyTiming::Quick) && code.is_none() {
            return Err("the key came with others. Press it on its own.");
        }
        form.is_sent = true;
        Ok(Command::GrantBypass {
            terms: BypassTerms {
                scope: form.scope.clone(),
                seconds,
                uses,
            },
            code,
            assertion: None,
        })
    }

    pub(super) fn on_granted(&mut self, bypass: &Bypass) {
        if matches!(&self.mode, Mode::Bypass(form) if form.is_sent) {
            self.leave_mode();
        }
        self.show_message(
            MessageKind::Success,
            format!(
                "Granted {}. The request itself still waits for your decision.",
                bypass.id
            ),
        );
    }

    pub(super) fn on_grant_rejected(&mut self, rejection: &Rejection) {
        let Mode::Bypass(form) = &mut self.mode else {
            return;
        };
        form.is_sent = false;
        if rejection.code == RejectionCode::NeedsCode {
            let is_first_ask = form.fields.get(CODE).is_none();
            form.fields.truncate(CODE);
            form.fields.push(TextField::default());
            form.focus = CODE;
            if is_first_ask {
                self.show_message(MessageKind::Info, &rejection.message);
            }
        }
    }

    /// Revokes every bypass. Revoking too many is safe, and choosing one would take more than one
    /// key.
    pub(super) fn revoke_bypasses(&mut self) {
        if self.bypasses.is_empty() {
            return self.show_message(MessageKind::Info, "No bypass is in force.");
        }
        let ids: Vec<_> = self
            .bypasses
            .iter()
            .map(|bypass| bypass.id.clone())
            .collect();
        for id in ids {
            self.call(Purpose::Revoke, Command::RevokeBypass { id });
        }
    }
}

fn why_no_offer(request: Option<&Summary>) -> &'static str {
    match request {
        Some(request) if !request.may_deny() => "this request is outside your roles.",
        Some(request) if layout::special_tally(request).is_some() => {
            "none covers a request whose rule asks for several approvals, a role or a passkey."
        }
        _ => "first select a pending request. The bypass will cover requests like it.",
    }
}
