//! Times the minutes after a denial or an attempt, so that correcting the clock neither ends nor extends them.
//!
//! After a reboot, and for a row that an older version stored, only the wall clock is left to go by.

use std::time::Duration;

use super::Record;
use crate::model::BootTime;
use crate::os::{Clock, later};

/// How long an identical request gets a reviewer's denial back.
const DENIAL_HOLDS: Duration = Duration::from_secs(300);

impl Record {
    /// Makes an identical request get this one's denial back for a while.
    pub fn hold_denial(&mut self, clock: &dyn Clock) {
        self.row.denial_holds_until = Some(later(clock.now(), DENIAL_HOLDS));
        self.start_timer(clock);
    }

    /// Whether an identical request would get this one's denial back.
    pub fn denial_holds(&self, clock: &dyn Clock) -> bool {
        let Some(until) = self.row.denial_holds_until else {
            return false;
        };
        match self.elapsed(clock) {
            Some(elapsed) => elapsed < DENIAL_HOLDS,
            // An end that is too far away shows that the clock was set back.
            None => clock.now() < until && until <= later(clock.now(), DENIAL_HOLDS),
        }
    }

    /// Call this when an attempt has ended.
    pub fn start_timer(&mut self, clock: &dyn Clock) {
        self.row.timed_from = Some(BootTime::now(clock));
    }

    pub fn was_attempted_within(&self, span: Duration, clock: &dyn Clock) -> bool {
        let Some(at) = self.attempted_at() else {
            return false;
        };
        match self.elapsed(clock) {
            Some(elapsed) => elapsed < span,
            None => clock.now() < later(at, span),
        }
    }

    fn elapsed(&self, clock: &dyn Clock) -> Option<Duration> {
        self.row.timed_from.as_ref()?.elapsed(clock)
    }
}
