//! Handles the daemon's replies, and the loss and return of the connection.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use airlock_proto::reviewer::{Command, Overview, Phase, Rejection, RejectionCode, Reply, Summary};

use super::entry::awaits_this_reviewer;
use super::subjects::Subjects;
use super::{Console, Effect, Entry, MessageKind, Mode, Purpose, Tab};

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
        self.subjects = Subjects::default();
        if self.key_guard.cancel_decision() || !self.decided_here.is_empty() {
            self.last_ending = None;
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
            (Purpose::Open, Reply::Review(review)) => {
                self.on_open_answered(Some(vec![*review]), now)
            }
            (Purpose::Open, Reply::Batch(batch)) => self.on_open_answered(Some(batch.steps), now),
            (Purpose::Subjects(asked), Reply::Subjects(arrived)) => {
                self.on_subjects(&asked, arrived, now)
            }
            (Purpose::Ready(binding), _) => {
                if let Some(detail) = &mut self.detail {
                    detail.on_report_answered(binding, true);
                }
            }
            (Purpose::Execute(decision), _) => self.on_approved(decision),
            (Purpose::Outcome(decision), Reply::Review(review)) => {
                self.on_outcome(&decision, &[*review])
            }
            (Purpose::Outcome(decision), Reply::Reviews(reviews)) => {
                self.on_outcome(&decision, &reviews)
            }
            (Purpose::Verify(_), Reply::Review(review)) => self.on_verified(&review),
            (Purpose::Deny(decision), _) => self.on_denied_or_closed(&decision, "Denied"),
            (Purpose::Close(decision), _) => self.on_denied_or_closed(&decision, "Closed"),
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
            (purpose, _) => self.on_rejection(
                purpose,
                RejectionCode::Invalid.because(
                    "the daemon's answer was unexpected. If Airlock was upgraded, restart it.",
                ),
                now,
            ),
        }
    }

    pub(super) fn on_rejection(&mut self, purpose: Purpose, rejection: Rejection, now: Instant) {
        // A subject's failure is said in its own row.
        if !matches!(purpose, Purpose::Subjects(_)) {
            self.show_message(MessageKind::Error, &rejection.message);
        }
        match purpose {
            Purpose::Open => self.on_open_answered(None, now),
            Purpose::Subjects(asked) => self.on_subjects(&asked, Vec::new(), now),
            Purpose::Ready(binding) => {
                if let Some(detail) = &mut self.detail {
                    detail.on_report_answered(binding, false);
                }
            }
            Purpose::History { .. } => self.history.on_failure(),
            Purpose::Execute(decision)
            | Purpose::Outcome(decision)
            | Purpose::Deny(decision)
            | Purpose::Close(decision) => {
                self.forget_decision(&decision);
                if !self.is_on_screen(&decision) {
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
            queue,
            notices,
            agents,
            bypasses,
            has_factor,
            page,
            ..
        } = overview;
        self.notices = notices;
        self.agents = agents;
        self.bypasses = bypasses;
        self.has_factor = has_factor;
        self.web_address = page;
        let phases: HashMap<_, _> = queue.iter().map(|row| (row.id, row.phase)).collect();
        self.subjects.retain(|id| phases.contains_key(&id));
        self.left_out
            .retain(|id| phases.get(id) == Some(&Phase::Deciding));
        // A request can join or leave the line of approved ones without a new revision.
        let has_changed = |shown: &Summary| {
            shown.phase != Phase::Final && phases.get(&shown.id) != Some(&shown.phase)
        };
        if self
            .detail
            .as_ref()
            .is_some_and(|detail| detail.requests().any(has_changed))
        {
            self.reopen();
        }
        let before = self.known_phases.replace(phases);
        let is_newly_waiting = |row: &Summary| {
            awaits_this_reviewer(row)
                && before
                    .as_ref()
                    .is_some_and(|known| known.get(&row.id) != Some(&row.phase))
        };
        if queue.iter().any(is_newly_waiting) {
            self.effects.push(Effect::Bell);
        }
        let was_empty = before.is_some_and(|known| known.is_empty());
        self.replace_queue(Entry::group(queue), was_empty, now);
    }

    fn replace_queue(&mut self, mut rows: Vec<Entry>, was_empty: bool, now: Instant) {
        let was_noticed = self.ended_at.is_some_and(|at| now >= at + KEEP_ENDED_FOR)
            && matches!(self.mode, Mode::Browse);
        let selected = self.queue.position().zip(self.queue.current().cloned());
        match selected.filter(|(_, selected)| rows.iter().all(|row| row.id != selected.id)) {
            None => self.ended_at = None,
            Some(_) if self.tab == Tab::History || self.reviewed_together.is_some() => {}
            Some(_) if was_empty && was_noticed && !rows.is_empty() => self.message = None,
            // The ended request keeps its row, so that a key meant for it can't act on the next
            // request.
            Some((position, mut selected)) => {
                if selected.phase() != Phase::Final {
                    self.ended_at = Some(now);
                    self.reopen();
                    for request in &mut selected.requests {
                        request.phase = Phase::Final;
                    }
                }
                rows.insert(position.min(rows.len()), selected);
            }
        }
        self.queue.replace(rows);
    }
}
