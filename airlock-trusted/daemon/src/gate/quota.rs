//! How much one agent has asked for and stored lately.

use std::collections::VecDeque;
use std::time::Duration;

use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::reviewer::Notice;

use crate::actions::{Properties, Registry};
use crate::config::Limits;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// How much of an agent's limits a request may use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Share {
    /// Local actions and reads come by the thousand. They leave the last tenth to the others.
    Routine,
    Whole,
}

impl Share {
    pub fn of(action: Properties) -> Self {
        if action.outlives_session && !action.read_only {
            Self::Whole
        } else {
            Self::Routine
        }
    }

    /// The least that any request of this agent may use. No tenth is kept for actions that it doesn't hold.
    pub fn least_of(agent: &str, registry: &Registry) -> Self {
        let mut held = registry.held_by(agent);
        if held.any(|action| Self::of(action.properties()) == Self::Whole) {
            Self::Routine
        } else {
            Self::Whole
        }
    }

    fn part_of(self, limit: usize) -> usize {
        match self {
            Self::Routine => limit - limit / 10,
            Self::Whole => limit,
        }
    }
}

#[derive(Default)]
pub(super) struct Quota {
    writes: Rate,
    pub checks: Rate,
    day_began: Option<Duration>,
    bytes_today: usize,
    /// What the reviewers were last told is used up.
    reported: Option<Share>,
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
        share: Share,
        limits: &Limits,
        uptime: Duration,
    ) -> Result<(), Refusal> {
        if self.day_began.is_none_or(|began| began + DAY <= uptime) {
            self.day_began = Some(uptime);
            self.bytes_today = 0;
        }
        let rate = share.part_of(limits.requests_per_minute.0);
        let mib = limits.stored_mib_per_day.0;
        let others = match share {
            Share::Routine => {
                " That is for local actions and reads, which leave a tenth of the limit to other requests."
            }
            Share::Whole => "",
        };
        let message = if count > rate {
            format!(
                "{count} steps are over this agent's limit of {rate} new requests a minute. Ask for fewer."
            )
        } else if self.has_stored_all_of(share, limits) {
            format!("This agent is at its limit of {mib} MiB stored a day.{others} Tell the user.")
        } else if !self.writes.admit_all(count, rate, uptime) {
            format!(
                "This agent is at its limit of {rate} new requests a minute.{others} Wait a minute, then ask again."
            )
        } else {
            return Ok(());
        };
        Err(ErrorCode::LimitReached.because(message))
    }

    /// Whether the notice is another than it was when this was last asked.
    pub fn take_news(&mut self, least: Share, limits: &Limits, uptime: Duration) -> bool {
        let used_up = self.used_up(least, limits, uptime);
        std::mem::replace(&mut self.reported, used_up) != used_up
    }

    /// Tells the reviewers that the agent's requests are refused for the rest of its day.
    pub fn notice(
        &self,
        agent: &str,
        least: Share,
        limits: &Limits,
        uptime: Duration,
    ) -> Option<Notice> {
        let refused = match self.used_up(least, limits, uptime)? {
            Share::Routine => "local actions and reads",
            Share::Whole => "new requests",
        };
        let hours = (self.day_began? + DAY - uptime).as_secs().div_ceil(3600);
        Some(Notice {
            headline: format!("Agent {agent} has reached its daily limit"),
            advice: format!(
                "Its {refused} are refused. It may store {} MiB a day, and its day ends within {hours} h. \
                 `airlock-trusted list --all` shows what it asked for. To allow more, raise \
                 `stored_mib_per_day` under [limits] and run `airlock-trusted reload`.",
                limits.stored_mib_per_day.0
            ),
            blocking: true,
        })
    }

    /// The largest share of today's bytes that is used up.
    fn used_up(&self, least: Share, limits: &Limits, uptime: Duration) -> Option<Share> {
        if self.day_began? + DAY <= uptime {
            return None;
        }
        [Share::Whole, least]
            .into_iter()
            .find(|share| self.has_stored_all_of(*share, limits))
    }

    fn has_stored_all_of(&self, share: Share, limits: &Limits) -> bool {
        self.bytes_today >= share.part_of(limits.stored_mib_per_day.0.saturating_mul(MIB))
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
        quota
            .admit(1, Share::Whole, &limits, Duration::ZERO)
            .unwrap();
        assert!(
            quota
                .admit(1, Share::Whole, &limits, MINUTE / 2)
                .unwrap_err()
                .message
                .contains("1 new requests a minute")
        );
        quota.admit(1, Share::Whole, &limits, MINUTE).unwrap();
        quota.count_bytes(MIB);
        assert!(
            quota
                .admit(1, Share::Whole, &limits, DAY / 2)
                .unwrap_err()
                .message
                .contains("1 MiB stored a day")
        );
        quota.admit(1, Share::Whole, &limits, DAY).unwrap();
    }
}
