//! Asks the daemon to verify a request's effect, and reports the verdict.

use airlock_proto::request::{RequestId, State, Verdict};

use super::{Console, Mood, Purpose, Tab};
use crate::review::layout;
use airlock_proto::reviewer::{Command, Review, Summary};

pub(super) const SEEN_AND_CLOSED: &str = "Closed, since the verifier saw its effect";

pub(super) fn is_seen_and_closed(request: &Summary) -> bool {
    (request.state, request.verification) == (State::Closed, Some(Verdict::Confirmed))
}

impl Console {
    pub fn is_checking(&self, id: RequestId) -> bool {
        self.checking.contains(&id)
    }

    pub(super) fn verify(&mut self) {
        match self
            .list()
            .current()
            .map(|row| (row.id, row.summary.clone()))
        {
            _ if !self.online => self.say(Mood::Bad, "Not verified: the daemon is not connected."),
            None => self.say(
                Mood::Bad,
                "Nothing to verify: select a request that has run, in the history.",
            ),
            Some((id, summary)) => {
                self.say(Mood::Plain, format!("Checking the effect: {summary}"));
                if self.checking.insert(id) {
                    self.call(Purpose::Verify(id), Command::Verify { id });
                }
            }
        }
    }

    pub(super) fn on_verified(&mut self, review: &Review) {
        let request = &review.request;
        self.checking.remove(&request.id);
        self.queue.update(request);
        self.history.list.update(request);
        if self.tab == Tab::Queue && self.queue.is_on(request.id) && is_seen_and_closed(request) {
            return self.say_seen_and_closed();
        }
        let mood = match request.verification {
            Some(Verdict::Confirmed) => Mood::Good,
            Some(Verdict::Unknown) => Mood::Plain,
            _ => Mood::Bad,
        };
        let effect = layout::effect(review)
            .unwrap_or_else(|| "not checked, since a new attempt began.".to_owned());
        // The selection may have moved on, so the message names its request.
        self.say(mood, format!("Effect {effect} {}", request.summary));
    }

    pub(super) fn say_seen_and_closed(&mut self) {
        self.say(
            Mood::Good,
            format!("{SEEN_AND_CLOSED}. Press Enter to move on."),
        );
    }
}
