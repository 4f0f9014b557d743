//! How much one agent has asked for and stored lately.

use std::collections::VecDeque;
use std::time::Duration;

use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};

use crate::config::Limits;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub(super) struct Quota {
    writes: Rate,
    pub checks: Rate,
    day_began: Option<Duration>,
    bytes_today: usize,
}

/// When something happened, within the last minute.
#[derive(Default)]
pub(super) struct Rate(VecDeque<Duration>);

impl Rate {
    /// Counts one more, unless there have been `limit` already.
    pub fn admit(&mut self, limit: usize, uptime: Duration) -> bool {
        self.admit_all(1, limit, uptime)
    }

    fn admit_all(&mut self, count: usize, limit: usize, uptime: Duration) -> bool {
        while self.0.pop_front_if(|at| *at + MINUTE <= uptime).is_some() {}
        let has_room = self.0.len() + count <= limit;
        if has_room {
            self.0.extend(std::iter::repeat_n(uptime, count));
        }
        has_room
    }
}

impl Quota {
    /// Counts more writes, or names the limit that forbids them.
    pub fn admit(
        &mut self,
        count: usize,
        limits: &Limits,
        uptime: Duration,
    ) -> Result<(), Refusal> {
        if self.day_began.is_none_or(|began| began + DAY <= uptime) {
            self.day_began = Some(uptime);
            self.bytes_today = 0;
        }
        let rate = limits.requests_per_minute.0;
        let mib = limits.stored_mib_per_day.0;
        if count > rate {
            return Err(ErrorCode::LimitReached.because(format!(
                "{count} steps are over this agent's limit of {rate} new requests a minute. Ask for fewer."
            )));
        }
        if !self.writes.admit_all(count, rate, uptime) {
            let message = format!(
                "This agent is at its limit of {rate} new requests a minute. Wait a minute, then ask again."
            );
            return Err(ErrorCode::LimitReached.because(message));
        }
        if self.bytes_today >= mib.saturating_mul(MIB) {
            let message =
                format!("This agent is at its limit of {mib} MiB stored a day. Tell the user.");
            return Err(ErrorCode::LimitReached.because(message));
        }

        Ok(())
    }

    pub fn count_bytes(&mut self, bytes: usize) {
        self.bytes_today += bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Count;

    #[test]
    fn each_limit_lifts_when_its_time_has_passed() {
        let limits = Limits {
            requests_per_minute: Count(1),
            stored_mib_per_day: Count(1),
            ..Limits::default()
        };
        let mut quota = Quota::default();
        quota.admit(1, &limits, Duration::ZERO).unwrap();
        assert!(
            quota
                .admit(1, &limits, MINUTE / 2)
                .unwrap_err()
                .message
                .contains("1 new requests a minute")
        );
        quota.admit(1, &limits, MINUTE).unwrap();
        quota.count_bytes(MIB);
        assert!(
            quota
                .admit(1, &limits, DAY / 2)
                .unwrap_err()
                .message
                .contains("1 MiB stored a day")
        );
        quota.admit(1, &limits, DAY).unwrap();
    }
}
