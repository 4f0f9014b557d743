//! A moment on the clock that runs from boot, which nobody can set.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::os::Clock;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BootTime {
    boot: String,
    uptime_ms: u64,
}

impl BootTime {
    pub fn now(clock: &dyn Clock) -> Self {
        Self {
            boot: clock.boot().to_owned(),
            uptime_ms: clock.uptime().as_millis().try_into().unwrap_or(u64::MAX),
        }
    }

    /// This is not known once the machine has been started again.
    pub fn elapsed(&self, clock: &dyn Clock) -> Option<Duration> {
        if self.boot != clock.boot() {
            return None;
        }
        clock
            .uptime()
            .checked_sub(Duration::from_millis(self.uptime_ms))
    }
}
