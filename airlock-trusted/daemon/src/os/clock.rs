//! Provides the time through a trait, so that tests can control it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

pub trait Clock: Send {
    /// The wall-clock time, for the ledger and for deadlines that must survive a restart.
    fn now(&self) -> Timestamp;

    /// The time since boot. Setting the clock back or suspending the machine doesn't extend a span measured with it.
    fn uptime(&self) -> Duration;

    /// Names this boot. Only uptimes of the same boot can be compared.
    fn boot(&self) -> &str;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }

    fn uptime(&self) -> Duration {
        Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
    }

    fn boot(&self) -> &str {
        // Where the kernel's id is hidden, each start of the daemon counts as a new boot.
        static BOOT: LazyLock<String> = LazyLock::new(|| {
            std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .unwrap_or_else(|_| uuid::Uuid::new_v4().to_string())
        });
        BOOT.trim()
    }
}

/// Adds a span to a time. On overflow it returns `at` itself, so that the deadline passes at once.
pub fn later(at: Timestamp, span: Duration) -> Timestamp {
    at.checked_add(span).unwrap_or(at)
}
