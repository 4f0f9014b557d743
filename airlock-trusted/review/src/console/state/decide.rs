//! Turns a key into a decision on the request that is on screen, or says why it did nothing.

use std::time::Instant;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Source;
use airlock_proto::request::State;
use airlock_proto::reviewer::{Command, Phase, Review};

use super::key_guard::KeyTiming;
use super::verify::is_closed_by_verifier;
use super::{Console, Detail, MessageKind, Mode, Purpose, Tab, TextField};
use crate::layout;

/// Separates the suggested note from what the reviewer types after it. It is removed if nothing
/// follows it.
const SEPARATOR: char = ';';

impl Console {
    /// Returns the selected request and its binding if it can be decided in `phase`, or else the
    /// reason why not.
    fn decidable(&self, phase: Phase) -> Result<(&Detail, Digest), String> {
        let why = match &self.detail {
            _ if !self.online => "the daemon is not connected. The console reconnects by itself.",
            _ if self.tab == Tab::History => "this is the history. Press Tab for the queue.",
            _ if self.queue.rows.is_empty() => "no request is waiting.",
            _ if self.viewport.is_none() => "the request is not on screen.",
            None => "the request is not on screen yet.",
            Some(detail) => match detail.review.request.phase {
                Phase::Final => {
                    return Err(format!(
                        "{}. Press Enter to move on.",
                        why_not_waiting(&detail.review)
                    ));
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
                _ => match detail
                    .review
                    .binding
                    .filter(|_| !self.decided_here.contains(&detail.id()))
                {
                    Some(binding) => return Ok((detail, binding)),
                    None => "the daemon has yet to answer. Try again in a moment.",
                },
            },
        };
        Err(why.to_owned())
    }

    /// Returns the binding if the approve or retry key, pressed on its own, would be accepted at
    /// this time.
    pub fn may_execute(&self, phase: Phase, at: Instant) -> Result<Digest, String> {
        let (detail, binding) = self.decidable(phase)?;
        match &detail.review.obstacle {
            Some(obstacle) => Err(obstacle.clone()),
            None => Ok(detail.check_seen(at).map(|()| binding)?),
        }
    }

    /// Handles the approve or retry key. The decision is sent later, and only if no other input
    /// follows at once.
    pub(super) fn press_execute(&mut self, phase: Phase, timing: KeyTiming, at: Instant) {
        let Err(why) = self
            .may_execute(phase, at)
            .and_then(|binding| Ok(self.key_guard.delay_decision(binding, timing, at)?))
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
        if timing == KeyTiming::Alone
            && self
                .detail
                .as_ref()
                .is_some_and(|detail| detail.review.obstacle.is_some())
        {
            self.reopen();
        }
    }

    /// Sends the approval or retry once its key press has waited long enough.
    pub(super) fn send_due_decision(&mut self, now: Instant) {
        if self.detail.as_ref().is_some_and(Detail::is_reporting) {
            return;
        }
        let Some(binding) = self.key_guard.take_due_decision(now) else {
            return;
        };
        let ready = self
            .detail
            .as_mut()
            .filter(|detail| detail.is_ready() && detail.review.binding == Some(binding));
        let Some(detail) = ready else {
            self.show_message(
                MessageKind::Error,
                "Not approved: the request had to be opened again. Read it, then press again.",
            );
            return self.reopen();
        };
        detail.review.binding = None;
        let id = detail.id();
        let phase = detail.review.request.phase;
        let checked = matches!(
            std::mem::replace(&mut self.mode, Mode::Browse),
            Mode::ConfirmRetry
        );
        let command = match phase {
            Phase::Attention => Command::Retry {
                id,
                binding,
                checked,
            },
            _ => Command::Approve { id, binding },
        };
        self.decided_here.insert(id);
        let progress = if phase == Phase::Attention {
            "Checking, then retrying…"
        } else {
            "Approving…"
        };
        self.show_message(MessageKind::Info, progress);
        self.call(Purpose::Execute(id), command);
    }

    pub(super) fn begin_denial(&mut self) {
        match self.decidable(Phase::Deciding) {
            Ok(_) => {
                self.mode = Mode::Deny {
                    note: TextField::default(),
                }
            }
            Err(why) => self.show_message(MessageKind::Error, format!("Not denied: {why}")),
        }
    }

    pub(super) fn begin_closing(&mut self) {
        match self
            .decidable(Phase::Attention)
            .map(|(detail, _)| detail.review.suggested_note.clone())
        {
            Ok(suggested) => {
                let text = suggested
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
        let (phase, verb, note, by_hand) = match &self.mode {
            Mode::Deny { note } => (Phase::Deciding, "denied", note.trimmed(), false),
            Mode::Close { note, by_hand } => {
                let note = note
                    .trimmed()
                    .map(|note| note.strip_suffix(SEPARATOR).unwrap_or(&note).to_owned());
                (
                    Phase::Attention,
                    "closed",
                    note.filter(|note| !note.is_empty()),
                    *by_hand,
                )
            }
            _ => return,
        };
        if let Err(why) = self.decidable(phase) {
            return self.show_message(MessageKind::Error, format!("Not {verb}: {why}"));
        }
        let bound = self
            .detail
            .as_mut()
            .and_then(|detail| Some((detail.id(), detail.review.binding.take()?)));
        let Some((id, binding)) = bound else { return };
        self.decided_here.insert(id);
        match phase {
            Phase::Deciding => self.call(Purpose::Deny(id), Command::Deny { id, binding, note }),
            _ => self.call(
                Purpose::Close(id),
                Command::Close {
                    id,
                    binding,
                    note,
                    manually_executed: by_hand,
                },
            ),
        }
    }

    pub(super) fn lift_denial(&mut self) {
        match self
            .detail
            .as_ref()
            .filter(|detail| detail.review.denial_holds)
            .map(Detail::id)
        {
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

/// Explains why a request is no longer waiting for the decision that it was shown for.
pub(super) fn why_not_waiting(review: &Review) -> String {
    let reviewer = review
        .transitions
        .iter()
        .rev()
        .find_map(|transition| transition.reviewer.as_deref());
    let by = reviewer
        .map(|name| format!(" by {name}"))
        .unwrap_or_default();
    match review.request.state {
        State::Cancelled => "the agent withdrew this request".to_owned(),
        State::Expired => "this request expired".to_owned(),
        State::Denied => format!("this request was already denied{by}"),
        _ if is_closed_by_verifier(&review.request) => {
            "the verifier saw its effect, which closed this request".to_owned()
        }
        State::Closed if layout::ended_by(review) == Some(Source::Requester) => {
            "the agent withdrew this request".to_owned()
        }
        _ if has_closed_by_itself(review) => "this request closed by itself".to_owned(),
        State::Closed | State::ManuallyExecuted => "this request was already closed".to_owned(),
        State::Pending | State::Approved | State::Executed => {
            format!("this request was already approved{by}")
        }
    }
}

pub(super) fn has_closed_by_itself(review: &Review) -> bool {
    review.request.state == State::Closed && layout::ended_by(review) == Some(Source::Executor)
}
