//! Handles the daemon's replies, and the loss and return of the connection.

use std::time::{Duration, Instant};

use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::{
    Command, Overview, Phase, Rejection, RejectionCode, Reply, Review, Summary,
};

use super::decide::{has_closed_by_itself, why_not_waiting};
use super::verify::{CLOSED_BY_VERIFIER, is_closed_by_verifier};
use super::{Console, Detail, Effect, MessageKind, Mode, Purpose, Tab};
use crate::layout;

/// How long a request that ended on screen stays there before a new one may replace it. Otherwise
/// an agent could swap one request for another just before the reviewer presses a key.
const KEEP_ENDED_FOR: Duration = Duration::from_secs(5);

impl Console {
    pub(super) fn on_connected(&mut self) {
        self.online = true;
        if self.known_phases.is_some() {
            self.show_message(MessageKind::Success, "Connected to the daemon again.");
        }
        self.call(Purpose::Watch, Command::Watch);
        if self.tab == Tab::History {
            self.search();
        }
    }

    pub(super) fn on_lost(&mut self) {
        self.online = false;
        self.opening = None;
        self.message = None;
        if self.key_guard.cancel_decision() || !self.decided_here.is_empty() {
            self.show_message(
                MessageKind::Error,
                "The daemon disconnected before it answered. Once it is back, check the request.",
            );
        }
        // Bypasses and unfinished enrolments are lost when the daemon stops.
        self.bypasses.clear();
        match &mut self.mode {
            Mode::Bypass(form) => form.is_sent = false,
            Mode::Enrol(_) => {
                self.enter_mode(Mode::Browse);
                self.show_message(
                    MessageKind::Error,
                    "The daemon disconnected during the enrolment. Once it is back, press t again.",
                );
            }
            _ => {}
        }
        self.decided_here.clear();
        self.verifying.clear();
        self.history.on_failure();
        self.reopen();
    }

    pub(super) fn refresh(&mut self) {
        self.call(Purpose::Overview, Command::Overview);
        if self.tab == Tab::History {
            let (purpose, command) = self.history.newest();
            self.call(purpose, command);
        }
    }

    pub(super) fn on_reply(&mut self, purpose: Purpose, reply: Reply, now: Instant) {
        match (purpose, reply) {
            // The overview is requested only once the watch has begun, so that no change is missed
            // in between.
            (Purpose::Watch, _) => self.refresh(),
            (Purpose::Overview, Reply::Overview(overview)) => self.on_overview(*overview, now),
            (Purpose::History { search, older }, Reply::History { requests, next }) => {
                self.history.receive(search, older, requests, next);
            }
            (Purpose::Open(_), Reply::Review(review)) => self.on_opened(*review, now),
            (Purpose::Ready(binding), _) => {
                if let Some(detail) = &mut self.detail {
                    detail.on_report_answered(binding, true);
                }
            }
            (Purpose::Execute(id), _) => {
                self.show_message(
                    MessageKind::Info,
                    format!("Approved, running: {}", self.summary_of(id)),
                );
                self.call(Purpose::Outcome(id), Command::AwaitAttempt { id });
            }
            (Purpose::Outcome(_), Reply::Review(review)) => self.on_outcome(&review),
            (Purpose::Verify(_), Reply::Review(review)) => self.on_verified(&review),
            (Purpose::Deny(id), _) => self.on_denied_or_closed(id, "Denied"),
            (Purpose::Close(id), _) => self.on_denied_or_closed(id, "Closed"),
            (Purpose::Lift, _) => {
                self.show_message(
                    MessageKind::Success,
                    "The denial is lifted: the agent may ask for this again.",
                );
                self.reopen();
            }
            (Purpose::Grant, Reply::Granted(bypass)) => self.on_granted(&bypass),
            (Purpose::Revoke, _) => {
                self.show_message(MessageKind::Success, "Revoked: requests come to you again.")
            }
            (Purpose::BeginEnrolment, Reply::Enrolment(secret)) => self.on_secret(secret),
            (Purpose::FinishEnrolment, _) => self.on_enrolled(),
            (Purpose::AbandonEnrolment, _) => {}
            _ => self.on_rejection(
                purpose,
                RejectionCode::Invalid.because(
                    "the daemon's answer was unexpected. If Airlock was upgraded, restart it.",
                ),
            ),
        }
    }

    pub(super) fn on_rejection(&mut self, purpose: Purpose, rejection: Rejection) {
        self.show_message(MessageKind::Error, &rejection.message);
        match purpose {
            Purpose::Open(id) => {
                self.opening = None;
                self.failed_to_open = Some(id);
            }
            Purpose::Ready(binding) => {
                if let Some(detail) = &mut self.detail {
                    detail.on_report_answered(binding, false);
                }
            }
            Purpose::History { .. } => self.history.on_failure(),
            Purpose::Execute(id)
            | Purpose::Outcome(id)
            | Purpose::Deny(id)
            | Purpose::Close(id) => {
                self.decided_here.remove(&id);
                if self.tab != Tab::Queue || !self.queue.is_selected(id) {
                    return;
                }
                self.reopen();
                if rejection.code == RejectionCode::NeedsCheck && matches!(self.mode, Mode::Browse)
                {
                    self.mode = Mode::ConfirmRetry;
                    self.message = None;
                }
            }
            Purpose::Verify(id) => {
                self.verifying.remove(&id);
            }
            Purpose::Grant => self.on_grant_rejected(&rejection),
            Purpose::BeginEnrolment | Purpose::FinishEnrolment => {
                self.on_enrolment_rejected(&rejection)
            }
            Purpose::Watch
            | Purpose::Overview
            | Purpose::Lift
            | Purpose::Revoke
            | Purpose::AbandonEnrolment => {}
        }
    }

    fn on_overview(&mut self, overview: Overview, now: Instant) {
        let Overview {
            queue: mut rows,
            notices,
            agents,
            bypasses,
            has_factor,
            page,
        } = overview;
        self.notices = notices;
        self.agents = agents;
        self.bypasses = bypasses;
        self.has_factor = has_factor;
        self.web_address = page;
        let before = self
            .known_phases
            .replace(rows.iter().map(|row| (row.id, row.phase)).collect());
        let is_newly_waiting = |row: &Summary| {
            row.phase.awaits_reviewer()
                && before
                    .as_ref()
                    .is_some_and(|known| known.get(&row.id) != Some(&row.phase))
        };
        if rows.iter().any(is_newly_waiting) {
            self.effects.push(Effect::Bell);
        }
        let was_empty = before.is_some_and(|known| known.is_empty());
        let was_noticed = self.ended_at.is_some_and(|at| now >= at + KEEP_ENDED_FOR)
            && matches!(self.mode, Mode::Browse);
        let selected = self.queue.position().zip(self.queue.current().cloned());
        match selected.filter(|(_, selected)| rows.iter().all(|row| row.id != selected.id)) {
            None => self.ended_at = None,
            Some(_) if self.tab == Tab::History => {}
            Some(_) if was_empty && was_noticed && !rows.is_empty() => self.message = None,
            // The ended request keeps its row, so that a key meant for it can't act on the next
            // request.
            Some((position, selected)) => {
                if selected.phase != Phase::Final {
                    self.ended_at = Some(now);
                    self.reopen();
                }
                rows.insert(
                    position.min(rows.len()),
                    Summary {
                        phase: Phase::Final,
                        ..selected
                    },
                );
            }
        }
        self.queue.replace(rows);
    }

    fn on_opened(&mut self, review: Review, now: Instant) {
        self.opening = None;
        let id = review.request.id;
        self.history.list.update(&review.request);
        if !self.list().is_selected(id) {
            return;
        }
        if self.tab == Tab::Queue {
            self.queue.update(&review.request);
            self.report_change(&review);
            if review.request.phase == Phase::Final {
                self.ended_at.get_or_insert(now);
            }
        }
        let phase = review.request.phase;
        let is_decided_here = self.decided_here.contains(&id);
        let has_run = self
            .detail
            .as_ref()
            .is_some_and(|old| old.review.attempts.len() != review.attempts.len());
        match self.mode {
            // The confirmation is about one attempt, so a new verdict on the same attempt doesn't
            // dismiss it.
            Mode::ConfirmRetry if phase != Phase::Attention || has_run => self.mode = Mode::Browse,
            Mode::Deny { .. } if !is_decided_here && phase != Phase::Deciding => {
                self.mode = Mode::Interrupted
            }
            Mode::Close { .. } if !is_decided_here && (phase != Phase::Attention || has_run) => {
                self.mode = Mode::Interrupted
            }
            _ => {}
        }
        self.detail = Some(Detail::new(review, self.detail.as_ref()));
    }

    fn report_change(&mut self, new: &Review) {
        let Some(old) = self.detail.as_ref().map(|detail| &detail.review) else {
            return;
        };
        if self.decided_here.contains(&new.request.id) || !old.request.phase.awaits_reviewer() {
            return;
        }
        if is_closed_by_verifier(&new.request) {
            self.report_closed_by_verifier();
        } else if new.request.phase == Phase::Final {
            let kind = if has_closed_by_itself(new) {
                MessageKind::Info
            } else {
                MessageKind::Error
            };
            self.show_message(
                kind,
                format!(
                    "No longer waiting: {}. Press Enter to move on.",
                    why_not_waiting(new)
                ),
            );
        } else if new.attempts.len() != old.attempts.len() {
            self.show_message(
                MessageKind::Error,
                format!("No longer waiting: {}.", why_not_waiting(new)),
            );
        } else if new.plan_digest != old.plan_digest {
            self.show_message(
                MessageKind::Error,
                "The plan has changed, and nothing was decided. Read it again.",
            );
        }
    }

    fn on_outcome(&mut self, review: &Review) {
        let Summary {
            id,
            summary,
            state,
            phase,
            verification,
            ..
        } = &review.request;
        self.decided_here.remove(id);
        self.queue.update(&review.request);
        // This reviewer caused the change of phase. Dropping the old detail keeps it from being
        // reported as someone else's change.
        self.detail.take_if(|detail| {
            detail.id() == *id && detail.review.request.revision < review.request.revision
        });
        let is_verified = is_closed_by_verifier(&review.request);
        let effect = verification
            .map(|verdict| format!("effect {verdict}. "))
            .unwrap_or_default();
        match (state, phase) {
            (State::Executed, _) => match verification {
                Some(Verdict::Contradicted) => self.show_message(
                    MessageKind::Error,
                    format!("Executed, but the effect is not there: {summary}"),
                ),
                _ if let Some(remark) = review.remark => self.show_message(
                    MessageKind::Info,
                    format!("Executed: {effect}{summary}. {}", remark.sentence()),
                ),
                Some(Verdict::Unknown) => {
                    self.show_message(MessageKind::Info, format!("Executed: {effect}{summary}"))
                }
                _ => {
                    self.show_message(MessageKind::Success, format!("Executed: {effect}{summary}"))
                }
            },
            _ if is_verified => self.show_message(
                MessageKind::Success,
                format!("{CLOSED_BY_VERIFIER}: {summary}"),
            ),
            _ if let Some(code) = review.result_code => {
                self.show_message(MessageKind::Error, format!("Ended as {code}: {summary}"))
            }
            (_, Phase::Final) => {
                self.show_message(MessageKind::Error, format!("Ended as {state}: {summary}"))
            }
            _ => {
                let label = layout::status(&review.request).label;
                let mut text = layout::what_happened(review).unwrap_or_default();
                if !self.queue.is_selected(*id) {
                    text = format!("{summary}. {text}");
                }
                self.show_message(MessageKind::Error, format!("{label}: {text}"));
            }
        }
        if *state == State::Executed || is_verified {
            self.queue.remove(*id);
        }
    }

    fn on_denied_or_closed(&mut self, id: RequestId, verb: &str) {
        self.show_message(
            MessageKind::Success,
            format!("{verb}: {}", self.summary_of(id)),
        );
        if self.queue.is_selected(id) && matches!(self.mode, Mode::Deny { .. } | Mode::Close { .. })
        {
            self.mode = Mode::Browse;
        }
        self.decided_here.remove(&id);
        self.queue.remove(id);
    }

    fn summary_of(&self, id: RequestId) -> String {
        self.queue
            .rows
            .iter()
            .find(|row| row.id == id)
            .map_or_else(|| id.to_string(), |row| row.summary.clone())
    }
}
