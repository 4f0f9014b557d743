//! Slows guessing down.

use std::time::Duration;

use airlock_proto::reviewer::{Rejection, RejectionCode};

/// After five wrong guesses in a row the wait is 15 seconds.
/// Each further one doubles the wait, at most `DOUBLINGS` times.
#[derive(Default)]
pub(super) struct Throttle<const DOUBLINGS: u32> {
    failures: u32,
    closed_until: Duration,
}

impl<const DOUBLINGS: u32> Throttle<DOUBLINGS> {
    const FREE_GUESSES: u32 = 5;

    pub fn check(&self, uptime: Duration) -> Result<(), Rejection> {
        match self
            .closed_until
            .checked_sub(uptime)
            .filter(|wait| !wait.is_zero())
        {
            Some(wait) => Err(RejectionCode::Throttled.because(format!(
                "Too many failed tries. Wait {} s, then try again.",
                wait.as_secs() + 1
            ))),
            None => Ok(()),
        }
    }

    pub fn fail(&mut self, uptime: Duration) {
        self.failures = self.failures.saturating_add(1);
        if let Some(doublings) = self.failures.checked_sub(Self::FREE_GUESSES) {
            self.closed_until = uptime + Duration::from_secs(15 << doublings.min(DOUBLINGS));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_begins_with_the_fifth_failure_and_stops_growing() {
        let mut throttle = Throttle::<2>::default();
        let waits = [0, 0, 0, 0, 15, 30, 60, 60].map(Duration::from_secs);
        for wait in waits {
            throttle.fail(Duration::ZERO);
            assert!(throttle.check(wait).is_ok());
            assert_eq!(throttle.check(wait / 2).is_ok(), wait.is_zero());
        }
    }
}
