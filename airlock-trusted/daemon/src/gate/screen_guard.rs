//! Keeps requests that use the screen or read the clipboard apart from whatever a reviewer has there.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode};

use super::Gate;
use crate::actions::Properties;
use crate::actions::local::desktop::ScreenReservation;

impl Gate {
    /// Keeps agents off the screen and the clipboard, so that a secret can be shown and copied.
    pub fn reserve_screen(&self) -> Result<ScreenReservation, Rejection> {
        let is_in_use = self.memory.all().any(|(id, held)| {
            held.properties.can_see_secrets() && self.phase(*id) == Phase::Running
        });
        if is_in_use {
            return Err(RejectionCode::Unavailable
                .because("An agent is using the screen or the clipboard. Try again in a moment."));
        }
        Ok(self.screen.reserve())
    }

    pub(super) fn screen_obstacle(
        &self,
        properties: Properties,
        own: RequestId,
    ) -> Option<&'static str> {
        if !properties.can_see_secrets() {
            return None;
        }
        let could_reach_a_review = properties.uses_screen && self.queue.others_await_reviewer(own);
        self.screen.obstacle(could_reach_a_review)
    }
}
