//! Turns a key into a decision on what is on screen, or says why it did nothing.

use std::time::Instant;

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Bound, Command, Phase, Review};

use super::entry::summaries;
use super::key_guard::KeyTiming;
use super::outcomes::{Decision, why_not_waiting};
use super::{Console, Detail, MessageKind, Mode, Purpose, Tab, Target, TextField};
use crate::layout;

/// Separates the suggested note from what the reviewer types after it. It is removed if nothing
/// follows it.
const SEPARATOR: char = ';';
const UNANSWERED: &str = "the daemon has yet to answer. Try again in a moment.";

impl Console {
    /// Whether this console has decided the review on screen, and waits for the outcome.
    pub fn is_decided_here(&self) -> bool {
        let detail = self.detail.as_ref();
        detail.is_some_and(|detail| self.has_decided(detail))
    }

    pub(super) fn has_decided(&self, detail: &Detail) -> bool {
        detail.requests().any(|own| self.awaits_outcome(own.id))
    }

    pub fn awaits_outcome(&self, id: RequestId) -> bool {
        self.decided_here.contains(&id)
    }

    /// Returns the review on screen if it can be decided in `phase`, or else the reason why not.
    fn decidable(&self, phase: Phase) -> Result<&Detail, String> {
        let why = match &self.detail {
            _ if !self.online => "the daemon is not connected. The console reconnects by itself.",
            _ if self.tab == Tab::History => "this is the history. Press Tab for the queue.",
            _ if self.target().is_none() => "no request is waiting.",
            _ if self.viewport.is_none() => "the request is not on screen.",
            None => "the request is not on screen yet.",
            Some(detail) => match detail.phase() {
                Phase::Final => {
                    let why = detail.single().map(why_not_waiting);
                    let why = why.unwrap_or_else(|| "none of these is pending".to_owned());
                    return Err(format!("{why}. Press Enter to move on."));
                }
                Phase::Queued => "it needs no decision, and runs in its turn.",
                Phase::Running => "it was approved and is running.",
                Phase::Attention if phase != Phase::Attention => {
                    "its attempt did not succeed. Press r to retry or c to close."
                }
                Phase::Deciding if phase != Phase::Deciding => {
                    "it has not run. Press a to approve or d to deny."
                }
                // A verdict can reopen the request with a new binding while a retry is still
                // unanswered. That binding must not allow a second decision.
                _ if self.has_decided(detail) => UNANSWERED,
                _ => return Ok(detail),
            },
        };
        Err(why.to_owned())
    }

    /// Like [`Self::decidable`], for a denial or a closing.
    fn endable(&self, phase: Phase) -> Result<&Detail, String> {
        let detail = self.decidable(phase)?;
        match detail.restriction() {
            Some(why) if self.chosen_to_end(detail).is_empty() => Err(why.to_owned()),
            _ => Ok(detail),
        }
    }

    /// Returns what would run if the approve or retry key, pressed on its own, would be accepted at
    /// this time.
    pub fn may_execute(&self, phase: Phase, at: Instant) -> Result<Vec<Bound>, String> {
        let detail = self.decidable(phase)?;
        let chosen = self.chosen(detail);
        let mut waiting = detail.reviews_in(phase);
        if let Some(why) = detail.restriction()
            && !waiting.any(|review| detail.can_be_approved(&review.request))
        {
            return Err(why.to_owned());
        }
        if chosen.is_empty() {
            return Err(
                "every step is left out. Press s to put one back, or d to deny them.".into(),
            );
        }
        let requests = bindings(&chosen)?;
        for review in chosen {
            match &review.obstacle {
                Some(obstacle) if detail.single().is_some() => return Err(obstacle.clone()),
                Some(obstacle) => return Err(format!("{}: {obstacle}", review.request.summary)),
                None => {}
            }
        }
        detail.check_seen(at)?;
        Ok(requests)
    }

    /// Handles the approve or retry key. The decision is sent later, and only if no other input
    /// follows at once.
    pub(super) fn press_execute(&mut self, phase: Phase, timing: KeyTiming, at: Instant) {
        let Err(why) = self
            .may_execute(phase, at)
            .and_then(|requests| Ok(self.key_guard.delay_decision(requests, timing, at)?))
        else {
            return;
        };
        let verb = if phase == Phase::Deciding {
            "approved"
        } else {
            "retried"
        };
        self.show_message(MessageKind::Error, format!("Not {verb}: {why}"));
        // The owner may have cleared the obstacle since the request was opened.
        let mut reviews = self.detail.iter().flat_map(|detail| self.chosen(detail));
        if timing == KeyTiming::Alone && reviews.any(|review| review.obstacle.is_some()) {
            self.reopen();
        }
    }

    /// Sends the approval or retry once its key press has waited long enough.
    pub(super) fn send_due_decision(&mut self, now: Instant) {
        if self.detail.as_ref().is_some_and(Detail::is_reporting) {
            return;
        }
        let Some(requests) = self.key_guard.take_due_decision(now) else {
            return;
        };
        let ready = self.detail.as_ref().filter(|detail| {
            detail.is_ready() && bindings(&self.chosen(detail)).as_ref() == Ok(&requests)
        });
        let Some(detail) = ready else {
            self.show_message(
                MessageKind::Error,
                "Not approved: the request had to be opened again. Read it, then press again.",
            );
            return self.reopen();
        };
        let decision = decision(detail, &self.chosen(detail));
        let checked = matches!(self.mode, Mode::ConfirmRetry);
        let (command, progress) = match (&detail.target, requests.as_slice()) {
            (_, &[Bound { id, binding }]) if detail.phase() == Phase::Attention => {
                let retry = Command::Retry {
                    id,
                    binding,
                    checked,
                    assertion: None,
                };
                (retry, "Checking, then retrying…")
            }
            (Target::Request(_), &[Bound { id, binding }]) => {
                (Command::approve(id, binding), "Approving…")
            }
            _ => (Command::approve_together(requests), "Approving…"),
        };
        self.mode = Mode::Browse;
        self.show_message(MessageKind::Info, progress);
        self.send_decision(Purpose::Execute, decision, command);
    }

    pub(super) fn begin_denial(&mut self) {
        if self.is_marking() {
            self.open_marked();
        } else if let Err(why) = self.endable(Phase::Deciding) {
            return self.show_message(MessageKind::Error, format!("Not denied: {why}"));
        }
        self.mode = Mode::Deny {
            note: TextField::default(),
        };
    }

    pub(super) fn begin_closing(&mut self) {
        match self.endable(Phase::Attention).map(Detail::single) {
            Ok(review) => {
                let text = review
                    .and_then(|review| review.suggested_note.as_ref())
                    .map(|note| format!("{note}{SEPARATOR} "))
                    .unwrap_or_default();
                self.mode = Mode::Close {
                    note: TextField::with_text(text),
                    by_hand: false,
                };
            }
            Err(why) => self.show_message(MessageKind::Error, format!("Not closed: {why}")),
        }
    }

    /// Sends the denial or the closing. The note stays on screen until the daemon accepts it, so
    /// that it isn't lost on a rejection.
    pub(super) fn send_note(&mut self) {
        let (purpose, verb, prepared): (fn(Decision) -> Purpose, _, _) = match &self.mode {
            Mode::Deny { note } => (Purpose::Deny, "denied", self.denial(note)),
            Mode::Close { note, by_hand } => {
                (Purpose::Close, "closed", self.closing(note, *by_hand))
            }
            _ => return,
        };
        match prepared {
            Ok((decision, command)) => self.send_decision(purpose, decision, command),
            Err(why) => self.show_message(MessageKind::Error, format!("Not {verb}: {why}")),
        }
    }

    fn denial(&self, note: &TextField) -> Result<(Decision, Command), String> {
        let detail = self.endable(Phase::Deciding)?;
        let chosen = self.chosen_to_end(detail);
        let requests = bindings(&chosen)?;
        let note = note.trimmed();
        let command = match (&detail.target, requests.as_slice()) {
            (Target::Request(_), &[Bound { id, binding }]) => Command::Deny { id, binding, note },
            _ => Command::DenyTogether { requests, note },
        };
        Ok((decision(detail, &chosen), command))
    }

    fn closing(&self, note: &TextField, by_hand: bool) -> Result<(Decision, Command), String> {
        let detail = self.endable(Phase::Attention)?;
        let Bound { id, binding } = detail.single().and_then(Review::bound).ok_or(UNANSWERED)?;
        let note = note
            .trimmed()
            .map(|note| note.strip_suffix(SEPARATOR).unwrap_or(&note).to_owned());
        let command = Command::Close {
            id,
            binding,
            note: note.filter(|note| !note.is_empty()),
            manually_executed: by_hand,
        };
        Ok((decision(detail, &self.chosen(detail)), command))
    }

    fn send_decision(
        &mut self,
        purpose: fn(Decision) -> Purpose,
        sent: Decision,
        command: Command,
    ) {
        if let Some(detail) = &mut self.detail {
            detail.discard_bindings();
        }
        self.decided_here.extend(&sent.ids);
        self.call(purpose(sent), command);
    }

    pub(super) fn lift_denial(&mut self) {
        let denied = self.focused().filter(|review| review.denial_holds);
        match denied.map(|review| review.request.id) {
            Some(id) if self.online => self.call(Purpose::Lift, Command::LiftDenial { id }),
            Some(_) => self.show_message(
                MessageKind::Error,
                "Not lifted: the daemon is not connected.",
            ),
            None => self.show_message(
                MessageKind::Error,
                "Nothing to lift: select a request in the history that was just denied.",
            ),
        }
    }
}

fn bindings(reviews: &[&Review]) -> Result<Vec<Bound>, &'static str> {
    let bound = reviews
        .iter()
        .map(|review| review.bound().ok_or(UNANSWERED));
    bound.collect()
}

fn decision(detail: &Detail, chosen: &[&Review]) -> Decision {
    Decision {
        target: detail.target.clone(),
        ids: chosen.iter().map(|review| review.request.id).collect(),
        summaries: summaries(chosen.iter().map(|review| &review.request)),
        is_last_approval: chosen
            .iter()
            .all(|review| layout::is_last_approval(&review.request)),
    }
}
