//! Says how a decision ended, and moves the queue on.

use airlock_proto::cause::Cause;
use airlock_proto::ledger::Source;
use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::{Command, Phase, Review};

use super::verify::{CLOSED_BY_VERIFIER, is_closed_by_verifier};
use super::{Console, MessageKind, Mode, Purpose, Tab, Target};
use crate::layout::{self, StatusKind};

/// A decision that was sent to the daemon.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub(super) target: Target,
    pub(super) ids: Vec<RequestId>,
    pub(super) summaries: String,
    pub(super) is_last_approval: bool,
}

impl Decision {
    /// Writes a verb such as `Denied`, with the number of requests if there are several.
    fn counted(&self, verb: &str) -> String {
        match self.ids.len() {
            1 => verb.to_owned(),
            count => format!("{verb} {count}"),
        }
    }
}

impl Console {
    pub(super) fn on_approved(&mut self, decision: Decision) {
        let verb = decision.counted("Approved");
        let running = if decision.is_last_approval {
            ", running"
        } else {
            ""
        };
        let text = format!("{verb}{running}: {}", decision.summaries);
        self.show_ending(MessageKind::Info, text);
        let command = match decision.target {
            Target::Request(id) => Command::AwaitAttempt { id },
            Target::Batch(_) | Target::Marked(_) => Command::AwaitTogether {
                ids: decision.ids.clone(),
            },
        };
        self.unmark(&decision);
        self.call(Purpose::Outcome(decision), command);
    }

    pub(super) fn on_outcome(&mut self, decision: &Decision, reviews: &[Review]) {
        let is_on_screen = self.is_on_screen(decision);
        self.forget_decision(decision);
        // An attempt may have changed the subject, or shown that it had changed.
        self.subjects.retain(|id| !decision.ids.contains(&id));
        for review in reviews {
            self.queue.update(&review.request);
        }
        // This reviewer caused the change of phase. Dropping the old detail keeps it from being
        // reported as someone else's change.
        let requests = || reviews.iter().map(|review| &review.request);
        self.detail.take_if(|detail| {
            is_on_screen && (detail.single().is_none() || !detail.is_current(requests()))
        });
        let is_named_above = is_on_screen && matches!(decision.target, Target::Request(_));
        let (kind, text) = match reviews {
            [review] if let Some(text) = layout::vote_stored(&review.request) => {
                (MessageKind::Success, text)
            }
            _ if let Some(text) = layout::waits_for_others(requests()) => {
                (MessageKind::Success, text)
            }
            _ if requests().all(|request| request.phase == Phase::Queued) => (
                MessageKind::Success,
                format!(
                    "Approved, to run after an earlier step: {}",
                    decision.summaries
                ),
            ),
            [review] => outcome_of_one(review, is_named_above),
            several => outcome_of_several(several, &decision.summaries),
        };
        self.show_ending(kind, text);
        for request in requests() {
            if request.state == State::Executed || is_closed_by_verifier(request) {
                self.queue.remove_request(request.id);
            }
        }
        if is_on_screen && !matches!(decision.target, Target::Request(_)) {
            self.close_marked();
            if let Some(failed) = requests().find(|request| request.phase == Phase::Attention) {
                self.drop_ended();
                self.queue.select_alone(failed);
            }
        }
    }

    pub(super) fn on_denied_or_closed(&mut self, decision: &Decision, verb: &str) {
        let text = format!("{}: {}", decision.counted(verb), decision.summaries);
        self.show_ending(MessageKind::Success, text);
        if self.is_on_screen(decision) {
            if matches!(self.mode, Mode::Deny { .. } | Mode::Close { .. }) {
                self.mode = Mode::Browse;
            }
            self.detail = None;
            self.close_marked();
        }
        self.forget_decision(decision);
        self.unmark(decision);
        for id in &decision.ids {
            self.queue.remove_request(*id);
        }
    }

    pub(super) fn is_on_screen(&self, decision: &Decision) -> bool {
        self.tab == Tab::Queue && self.target().as_ref() == Some(&decision.target)
    }

    pub(super) fn forget_decision(&mut self, decision: &Decision) {
        self.decided_here.retain(|id| !decision.ids.contains(id));
    }

    fn unmark(&mut self, decision: &Decision) {
        if let Target::Marked(ids) = &decision.target {
            self.marked.retain(|id| !ids.contains(id));
        }
    }

    fn show_ending(&mut self, kind: MessageKind, text: String) {
        self.show_message(kind, text);
        self.last_ending.clone_from(&self.message);
    }
}

fn outcome_of_one(review: &Review, is_named_above: bool) -> (MessageKind, String) {
    let request = &review.request;
    let summary = &request.summary;
    let label = layout::status(request).label;
    let effect = request
        .verification
        .map(|verdict| format!("effect {verdict}. "))
        .unwrap_or_default();
    match (request.state, request.verification) {
        (State::Executed, Some(Verdict::Contradicted)) => (
            MessageKind::Error,
            format!("Executed, but the effect is not there: {summary}"),
        ),
        (State::Executed, _) if let Some(remark) = review.remark => (
            MessageKind::Info,
            format!("Executed: {effect}{summary}. {}", remark.sentence()),
        ),
        (State::Executed, Some(Verdict::Unknown)) => {
            (MessageKind::Info, format!("Executed: {effect}{summary}"))
        }
        (State::Executed, _) => (MessageKind::Success, format!("Executed: {effect}{summary}")),
        _ if is_closed_by_verifier(request) => (
            MessageKind::Success,
            format!("{CLOSED_BY_VERIFIER}: {summary}"),
        ),
        _ if is_named_above && request.phase != Phase::Final => {
            (MessageKind::Error, format!("{label}: {}", why(review)))
        }
        _ => (
            MessageKind::Error,
            format!("{label}: {summary}. {}", why(review)),
        ),
    }
}

fn outcome_of_several(reviews: &[Review], summaries: &str) -> (MessageKind, String) {
    let count = reviews.len();
    let status = |review: &Review| layout::status(&review.request);
    let Some(first_bad) = reviews
        .iter()
        .find(|review| status(review).kind != StatusKind::Good)
    else {
        let is_confirmed =
            |review: &&Review| review.request.verification == Some(Verdict::Confirmed);
        let confirmed = reviews.iter().filter(is_confirmed).count();
        let kind = if confirmed == count {
            MessageKind::Success
        } else {
            MessageKind::Info
        };
        let text = format!("Executed all {count}, effect confirmed for {confirmed}: {summaries}");
        return (kind, text);
    };
    let text = format!(
        "{} {}: {}",
        layout::tally(reviews.iter().map(|review| &review.request)),
        first_bad.request.summary,
        why(first_bad)
    );
    (MessageKind::Error, text)
}

/// Says why something that was approved did not go through.
fn why(review: &Review) -> String {
    if review.request.phase == Phase::Deciding {
        return "It did not run, and needs a new decision.".to_owned();
    }
    let failure = review.result_code.map(layout::failure);
    failure
        .or_else(|| layout::what_happened(review))
        .unwrap_or_else(|| layout::ending(review))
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
        State::Cancelled if review.request.cause == Some(Cause::EarlierStep) => {
            "an earlier step did not go through, which cancelled this request".to_owned()
        }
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
