//! Handles the daemon's replies, and the loss and return of the connection.

use std::time::{Duration, Instant};

use airlock_proto::request::{RequestId, State, Verdict};

use super::decide::ending;
use super::verify::{SEEN_AND_CLOSED, is_seen_and_closed};
use super::{Console, Detail, Effect, Mode, Mood, Purpose, Tab};
use crate::review::layout;
use airlock_proto::reviewer::{
    Command, Overview, Phase, Rejection, RejectionCode, Reply, Review, Summary,
};

/// How long a request that ended on screen stays there before a new one may replace it. Otherwise
/// an agent could swap one request for another just before the reviewer presses a key.
const NOTICE_TIME: Duration = Duration::from_secs(5);

impl Console {
    pub(super) fn on_connected(&mut self) {
        self.online = true;
        if self.known.is_some() {
            self.say(Mood::Good, "Connected to the daemon again.");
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
        if self.guard.cancel() || !self.ours.is_empty() {
            self.say(
                Mood::Bad,
                "The daemon disconnected before it answered. Once it is back, check the request.",
            );
        }
        // Bypasses and unfinished enrolments are lost when the daemon stops.
        self.bypasses.clear();
        match &mut self.mode {
            Mode::Bypass(proposal) => proposal.is_sent = false,
            Mode::Enrol(_) => {
                self.open(Mode::Browse);
                self.say(
                    Mood::Bad,
                    "The daemon disconnected during the enrolment. Once it is back, press t again.",
                );
            }
            _ => {}
        }
        self.ours.clear();
        self.checking.clear();
        self.history.failed();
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
                    detail.reported(binding, true);
                }
            }
            (Purpose::Execute(id), _) => {
                self.say(
                    Mood::Plain,
                    format!("Approved, running: {}", self.summary_of(id)),
                );
                self.call(Purpose::Outcome(id), Command::AwaitAttempt { id });
            }
            (Purpose::Outcome(_), Reply::Review(review)) => self.on_outcome(&review),
            (Purpose::Verify(_), Reply::Review(review)) => self.on_verified(&review),
            (Purpose::Deny(id), _) => self.on_noted(id, "Denied"),
            (Purpose::Close(id), _) => self.on_noted(id, "Closed"),
            (Purpose::Lift, _) => {
                self.say(
                    Mood::Good,
                    "The denial is lifted: the agent may ask for this again.",
                );
                self.reopen();
            }
            (Purpose::Grant, Reply::Granted(bypass)) => self.on_granted(&bypass),
            (Purpose::Revoke, _) => self.say(Mood::Good, "Revoked: requests come to you again."),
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
        self.say(Mood::Bad, &rejection.message);
        match purpose {
            Purpose::Open(id) => {
                self.opening = None;
                self.unopenable = Some(id);
            }
            Purpose::Ready(binding) => {
                if let Some(detail) = &mut self.detail {
                    detail.reported(binding, false);
                }
            }
            Purpose::History { .. } => self.history.failed(),
            Purpose::Execute(id)
            | Purpose::Outcome(id)
            | Purpose::Deny(id)
            | Purpose::Close(id) => {
                self.ours.remove(&id);
                if self.tab != Tab::Queue || !self.queue.is_on(id) {
                    return;
                }
                self.reopen();
                if rejection.code == RejectionCode::NeedsCheck && matches!(self.mode, Mode::Browse)
                {
                    self.mode = Mode::Check;
                    self.message = None;
                }
            }
            Purpose::Verify(id) => {
                self.checking.remove(&id);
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
        self.address = page;
        let before = self
            .known
            .replace(rows.iter().map(|row| (row.id, row.phase)).collect());
        let is_news = |row: &Summary| {
            row.phase.awaits_reviewer()
                && before
                    .as_ref()
                    .is_some_and(|known| known.get(&row.id) != Some(&row.phase))
        };
        if rows.iter().any(is_news) {
            self.effects.push(Effect::Bell);
        }
        let was_empty = before.is_some_and(|known| known.is_empty());
        let was_noticed = self.ended_at.is_some_and(|at| now >= at + NOTICE_TIME)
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
        if !self.list().is_on(id) {
            return;
        }
        if self.tab == Tab::Queue {
            self.queue.update(&review.request);
            self.tell_what_changed(&review);
            if review.request.phase == Phase::Final {
                self.ended_at.get_or_insert(now);
            }
        }
        let phase = review.request.phase;
        let is_ours = self.ours.contains(&id);
        let has_run = self
            .detail
            .as_ref()
            .is_some_and(|old| old.review.attempts.len() != review.attempts.len());
        match self.mode {
            // The confirmation is about one attempt, so a new verdict on the same attempt doesn't
            // dismiss it.
            Mode::Check if phase != Phase::Attention || has_run => self.mode = Mode::Browse,
            Mode::Deny { .. } if !is_ours && phase != Phase::Deciding => {
                self.mode = Mode::Interrupted
            }
            Mode::Close { .. } if !is_ours && (phase != Phase::Attention || has_run) => {
                self.mode = Mode::Interrupted
            }
            _ => {}
        }
        self.detail = Some(Detail::new(review, self.detail.as_ref()));
    }

    fn tell_what_changed(&mut self, new: &Review) {
        let Some(old) = self.detail.as_ref().map(|detail| &detail.review) else {
            return;
        };
        if self.ours.contains(&new.request.id) || !old.request.phase.awaits_reviewer() {
            return;
        }
        if is_seen_and_closed(&new.request) {
            self.say_seen_and_closed();
        } else if new.request.phase == Phase::Final {
            self.say(
                Mood::Bad,
                format!(
                    "No longer waiting: {}. Press Enter to move on.",
                    ending(new)
                ),
            );
        } else if new.attempts.len() != old.attempts.len() {
            self.say(Mood::Bad, format!("No longer waiting: {}.", ending(new)));
        } else if new.plan_digest != old.plan_digest {
            self.say(
                Mood::Bad,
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
        self.ours.remove(id);
        self.queue.update(&review.request);
        // This reviewer caused the change of phase. Dropping the old detail keeps it from being
        // reported as someone else's change.
        self.detail.take_if(|detail| {
            detail.id() == *id && detail.review.request.revision < review.request.revision
        });
        let is_seen = is_seen_and_closed(&review.request);
        let effect = verification
            .map(|verdict| format!("effect {verdict}. "))
            .unwrap_or_default();
        match (state, phase) {
            (State::Executed, _) => match verification {
                Some(Verdict::Contradicted) => self.say(
                    Mood::Bad,
                    format!("Executed, but the effect is not there: {summary}"),
                ),
                Some(Verdict::Unknown) => {
                    self.say(Mood::Plain, format!("Executed: {effect}{summary}"))
                }
                _ => self.say(Mood::Good, format!("Executed: {effect}{summary}")),
            },
            _ if is_seen => self.say(Mood::Good, format!("{SEEN_AND_CLOSED}: {summary}")),
            _ if let Some(code) = review.result_code => {
                self.say(Mood::Bad, format!("Ended as {code}: {summary}"))
            }
            (_, Phase::Final) => self.say(Mood::Bad, format!("Ended as {state}: {summary}")),
            _ if self.queue.is_on(*id) => {
                let outcome = review
                    .attempts
                    .last()
                    .map(layout::outcome)
                    .unwrap_or_default();
                let verdict = verification
                    .map(|verdict| format!(" Effect {verdict}."))
                    .unwrap_or_default();
                self.say(
                    Mood::Bad,
                    format!(
                        "Needs attention: {}.{verdict}",
                        outcome.trim_end_matches('.')
                    ),
                );
            }
            _ => self.say(Mood::Bad, format!("Needs attention: {effect}{summary}")),
        }
        if *state == State::Executed || is_seen {
            self.queue.remove(*id);
        }
    }

    fn on_noted(&mut self, id: RequestId, verb: &str) {
        self.say(Mood::Good, format!("{verb}: {}", self.summary_of(id)));
        if self.queue.is_on(id) && matches!(self.mode, Mode::Deny { .. } | Mode::Close { .. }) {
            self.mode = Mode::Browse;
        }
        self.ours.remove(&id);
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
