//! Grants a bypass from the request on screen, and revokes those in force.

use std::rc::Rc;
use std::time::Instant;

use crossterm::event::{Event, KeyCode};

use super::detail::FIRST_LOOK;
use super::guard::Pace;
use super::{Console, Field, Mode, Mood, Purpose};
use crate::review::layout::{self, Section};
use airlock_proto::reviewer::{
    Bypass, BypassScope, BypassTerms, Command, Rejection, RejectionCode,
};

/// A bypass that is yet to be granted.
pub struct Proposal {
    scope: BypassScope,
    pub sections: Rc<[Section]>,
    /// The seconds, the uses and, once the daemon has asked for it, the code.
    pub fields: Vec<Field>,
    pub focus: usize,
    opened_at: Instant,
    /// Whether the end of what it covers has been on screen.
    pub(super) was_read: bool,
    pub(super) is_sent: bool,
}

impl Proposal {
    /// From when a key can be an answer to these terms.
    pub fn armed_at(&self) -> Option<Instant> {
        self.was_read.then_some(self.opened_at + FIRST_LOOK)
    }
}

impl Console {
    pub(super) fn propose_bypass(&mut self, at: Instant) {
        let offer = self
            .detail
            .as_ref()
            .and_then(|detail| Some((&detail.review, detail.review.bypass_offer.clone()?)));
        let Some((review, scope)) = offer else {
            return self.say(
                Mood::Bad,
                "No bypass: select a pending request, and it will cover more like that one.",
            );
        };
        if !self.has_factor {
            return self.say(
                Mood::Bad,
                "A bypass needs a second factor. Press t to enrol one.",
            );
        }
        let (sections, fields) = (
            layout::coverage(review, &scope).into(),
            ["300", "10"]
                .map(|count| Field::holding(count.to_owned()))
                .into(),
        );
        self.open(Mode::Bypass(Proposal {
            scope,
            sections,
            fields,
            focus: 0,
            opened_at: at,
            was_read: false,
            is_sent: false,
        }));
    }

    pub(super) fn on_proposal_key(&mut self, event: &Event, pace: Pace, at: Instant) {
        let Mode::Bypass(proposal) = &mut self.mode else {
            return;
        };
        let count = proposal.fields.len();
        match event.as_key_event() {
            Some(key) if key.code == KeyCode::Esc => self.leave(),
            Some(key) if key.code == KeyCode::Enter => match self.terms(pace, at) {
                Ok(command) => self.call(Purpose::Grant, command),
                Err(why) => self.say(Mood::Bad, format!("Not granted: {why}")),
            },
            Some(key) if matches!(key.code, KeyCode::Tab | KeyCode::Down) => {
                proposal.focus = (proposal.focus + 1) % count
            }
            Some(key) if matches!(key.code, KeyCode::BackTab | KeyCode::Up) => {
                proposal.focus = (proposal.focus + count - 1) % count;
            }
            Some(key)
                if matches!(
                    key.code,
                    KeyCode::PageUp | KeyCode::PageDown | KeyCode::Home | KeyCode::End
                ) =>
            {
                self.scroll_by_key(key);
            }
            _ => drop(
                proposal
                    .fields
                    .get_mut(proposal.focus)
                    .map(|field| field.edit(event)),
            ),
        }
    }

    fn terms(&mut self, pace: Pace, at: Instant) -> Result<Command, &'static str> {
        let Mode::Bypass(proposal) = &mut self.mode else {
            return Err("its terms are not on screen.");
        };
        let number = |index| {
            proposal
                .fields
                .get(index)
                .and_then(|field: &Field| field.text().trim().parse().ok())
        };
        let (seconds, uses) = number(0)
            .zip(number(1))
            .ok_or("seconds and uses must be whole numbers.")?;
        let code = proposal.fields.get(2).and_then(Field::note);
        match pace {
            _ if !self.online => {
                return Err("the daemon is not connected. The console reconnects by itself.");
            }
            _ if proposal.is_sent => return Err("the daemon has yet to answer."),
            _ if !proposal.was_read || self.viewport.is_none() => {
                return Err("the end of what it covers has not been on screen. Press PgDn or End.");
            }
            _ if Some(at) < proposal.armed_at() => {
                return Err("the terms have only just appeared. Read them first.");
            }
            // A password manager types a code and Enter at once.
            Pace::Burst | Pace::Quick if code.is_none() => {
                return Err("the key came with others. Press it on its own.");
            }
            _ => proposal.is_sent = true,
        }
        Ok(Command::GrantBypass {
            terms: BypassTerms {
                scope: proposal.scope.clone(),
                seconds,
                uses,
            },
            code,
        })
    }

    pub(super) fn on_granted(&mut self, bypass: &Bypass) {
        if matches!(&self.mode, Mode::Bypass(proposal) if proposal.is_sent) {
            self.leave();
        }
        self.say(
            Mood::Good,
            format!(
                "Granted {}. The request itself still waits for your decision.",
                bypass.id
            ),
        );
    }

    pub(super) fn on_grant_rejected(&mut self, rejection: &Rejection) {
        let Mode::Bypass(proposal) = &mut self.mode else {
            return;
        };
        proposal.is_sent = false;
        if rejection.code == RejectionCode::NeedsCode {
            let is_first_ask = proposal.fields.len() == 2;
            proposal.fields.truncate(2);
            proposal.fields.push(Field::default());
            proposal.focus = 2;
            if is_first_ask {
                self.say(Mood::Plain, &rejection.message);
            }
        }
    }

    /// All at once: ending too many is safe, and choosing would take more than one key.
    pub(super) fn revoke_bypasses(&mut self) {
        if self.bypasses.is_empty() {
            return self.say(Mood::Plain, "No bypass is in force.");
        }
        for id in self
            .bypasses
            .iter()
            .map(|bypass| bypass.id.clone())
            .collect::<Vec<_>>()
        {
            self.call(Purpose::Revoke, Command::RevokeBypass { id });
        }
    }
}
