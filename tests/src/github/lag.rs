//! Remembers earlier states of the world, for lists that lag behind writes.

use jiff::{SignedDuration, Timestamp};

use super::World;

#[derive(Debug, Default)]
pub struct Lag {
    pub delay: SignedDuration,
    /// What lists show, once a test has frozen them.
    pub held: Option<World>,
    /// Each earlier state with the time at which it ended, oldest first.
    history: Vec<(Timestamp, World)>,
}

impl Lag {
    /// Call this before anything that may change the world.
    pub fn remember(&mut self, world: &World) {
        if self.delay.is_positive() {
            self.history.push((world.exact_time(), world.clone()));
        }
    }

    /// Gives the state that lists show, or `None` if they are up to date.
    pub fn listed(&self, world: &World) -> Option<World> {
        let shown_time = world.exact_time() - self.delay;
        let earlier = self.history.iter().find(|(ended, _)| *ended > shown_time);
        self.held
            .as_ref()
            .or(earlier.map(|(_, state)| state))
            .cloned()
    }
}
