//! Asks the daemon to verify a request's effect, and reports the verdict.

use airlock_proto::request::{RequestId, State, Verdict};
use airlock_proto::reviewer::{Command, Review, Summary};

use super::{Console, MessageKind, Purpose, Tab, Target};
use crate::layout;

pub(super) const CLOSED_BY_VERIFIER: &str = "Closed, since the verifier saw its effect";

pub(super) fn is_closed_by_verifier(request: &Summary) -> bool {
    (request.state, request.verification) == (State::Closed, Some(Verdict::Confirmed))
}

impl Console {
    pub fn is_verifying(&self, id: RequestId) -> bool {
        self.verifying.contains(&id)
    }

    pub(super) fn verify(&mut self) {
        let request = self.focused().map(|review| &review.request);
        match request.map(|request| (request.id, request.summary.clone())) {
            _ if !self.online => self.show_message(
                MessageKind::Error,
                "Not verified: the daemon is not connected.",
            ),
            None => self.show_message(
                MessageKind::Error,
                "Nothing to verify: select a request that has run, in the history.",
            ),
            Some((id, summary)) => {
                self.show_message(MessageKind::Info, format!("Checking the effect: {summary}"));
                if self.verifying.insert(id) {
                    self.call(Purpose::Verify(id), Command::Verify { id });
                }
            }
        }
    }

    pub(super) fn on_verified(&mut self, review: &Review) {
        let request = &review.request;
        self.verifying.remove(&request.id);
        self.queue.update(request);
        self.history.list.update(request);
        if self.tab == Tab::Queue
            && self.target() == Some(Target::Request(request.id))
            && is_closed_by_verifier(request)
        {
            return self.report_closed_by_verifier();
        }
        let kind = match request.verification {
            Some(Verdict::Confirmed) => MessageKind::Success,
            Some(Verdict::Unknown) => MessageKind::Info,
            _ => MessageKind::Error,
        };
        let effect = layout::effect(review)
            .unwrap_or_else(|| "not checked, since a new attempt began.".to_owned());
        // The selection may have moved on, so the message names its request.
        self.show_message(kind, format!("Effect {effect} {}", request.summary));
    }

    pub(super) fn report_closed_by_verifier(&mut self) {
        self.show_message(
            MessageKind::Success,
            format!("{CLOSED_BY_VERIFIER}. Press Enter to move on."),
        );
    }
}
