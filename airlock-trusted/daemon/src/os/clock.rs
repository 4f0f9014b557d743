//! Time, passed in so that tests can move it.

use std::time::Duration;

use jiff::Timestamp;

pub trait Clock: Send {
    /// For deadlines, which must survive a restart, and for the ledger.
    fn now(&self) -> Timestamp;

    /// For spans that neither a changed clock nor a suspend may lengthen.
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

/// A time too far off to be written gives `at` itself, so that what it bounds ends at once.
pub fn later(at: Timestamp, span: Duration) -> Timestamp {
    at.checked_add(span).unwrap_or(at)
}
