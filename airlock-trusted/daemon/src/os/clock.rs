//! Provides the time through a trait, so that tests can control it.

use std::time::Duration;

use jiff::Timestamp;

pub trait Clock: Send {
    /// The wall-clock time, for the ledger and for deadlines that must survive a restart.
    fn now(&self) -> Timestamp;

    /// The time since boot. Setting the clock back or suspending the machine doesn't extend a span measured with it.
    fn uptime(&self) -> Duration;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }

    fn uptime(&self) -> Duration {
        super::uptime()
    }
}

/// Adds a span to a time. On overflow it returns `at` itself, so that the deadline passes at once.
pub fn later(at: Timestamp, span: Duration) -> Timestamp {
    at.checked_add(span).unwrap_or(at)
}
