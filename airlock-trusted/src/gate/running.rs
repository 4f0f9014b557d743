//! What may run beside what: the limits on runs, and the guard on the screen.

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;

use super::Gate;
use super::local_requests::Live;
use crate::actions::local::Traits;
use airlock_proto::reviewer::Phase;

/// File actions of one agent that may be under way at once.
const MOST_FILE_ACTIONS: usize = 64;

impl Gate {
    /// Whether one more run may start with no person asked. File actions are no commands, and are counted apart.
    pub(super) fn admit_run(&self, agent: &str, spawns: bool) -> Result<(), Refusal> {
        let is_file_action = |(id, live): &(&RequestId, &Live)| {
            !live.traits.spawns && self.phase(**id) == Phase::Running
        };
        let files = self.memory.of_agent(agent).filter(is_file_action).count();
        let (count, limit, kind) = if spawns {
            let commands = self
                .queue
                .count(agent, Phase::Running)
                .saturating_sub(files);
            (
                commands,
                self.registry.config.limits.max_running.0,
                "commands",
            )
        } else {
            (files, MOST_FILE_ACTIONS, "file actions")
        };
        if count < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} {kind} running. Let one end, then ask again."
        )))
    }

    /// An agent must not see or press what a reviewer has on screen.
    pub(super) fn screen_obstacle(&self, traits: Traits, own: RequestId) -> Option<&'static str> {
        if traits.uses_screen && self.factors.is_enrolling() {
            return Some(
                "The screen is off limits while a reviewer sets up a second factor. Try again later.",
            );
        }
        (traits.uses_screen && self.queue.others_await_reviewer(own)).then_some(
            "The screen is off limits while another request awaits a reviewer. Try again once it is decided.",
        )
    }

    pub(super) fn screen_is_in_use(&self) -> bool {
        self.memory
            .all()
            .any(|(id, live)| live.traits.uses_screen && self.phase(*id) == Phase::Running)
    }
}
