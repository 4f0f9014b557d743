//! Keeps requests that use the screen apart from whatever a reviewer has on it.

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Phase, Rejection, RejectionCode};

use super::Gate;
use crate::actions::Properties;
use crate::actions::local::desktop::ScreenReservation;

impl Gate {
    /// Keeps agents off the screen, so that a secret can be shown on it.
    pub fn reserve_screen(&self) -> Result<ScreenReservation, Rejection> {
        let is_in_use = self
            .memory
            .all()
            .any(|(id, held)| held.properties.uses_screen && self.phase(*id) == Phase::Running);
        if is_in_use {
            return Err(RejectionCode::Unavailable
                .because("An agent is using the screen. Try again in a moment."));
        }
        Ok(self.screen.reserve())
    }

    pub(super) fn screen_obstacle(
        &self,
        properties: Properties,
        own: RequestId,
    ) -> Option<&'static str> {
        if !properties.uses_screen {
            return None;
        }
        self.screen.obstacle(self.queue.others_await_reviewer(own))
    }
}
