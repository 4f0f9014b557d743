//! The bypasses in force. Each lets one action of one agent run unasked for a few minutes, in a reviewer's name.
//!
//! They live in memory only, so they end at a restart.

use std::time::Duration;

use airlock_proto::reviewer::Bypass;
use jiff::Timestamp;

use super::{Coverage, Matter, Policy};
use crate::actions::Action;
use crate::model::{Actor, Arguments, Automatic};
use crate::os::{Clock, later};

#[derive(Default)]
pub struct Bypasses(Vec<Grant>);

pub struct Grant {
    pub id: String,
    pub reviewer: String,
    pub coverage: Coverage,
    pub uses_left: u32,
    pub ends_at: Timestamp,
    /// The end is kept as an uptime too, so that setting the clock back doesn't extend the bypass.
    ends_at_uptime: Duration,
}

impl Grant {
    pub fn new(
        reviewer: &str,
        coverage: Coverage,
        uses: u32,
        lasts: Duration,
        clock: &dyn Clock,
    ) -> Self {
        Self {
            id: format!("byp_{:08x}", uuid::Uuid::new_v4().as_fields().0),
            reviewer: reviewer.to_owned(),
            coverage,
            uses_left: uses,
            ends_at: later(clock.now(), lasts),
            ends_at_uptime: clock.uptime() + lasts,
        }
    }

    pub fn view(&self, clock: &dyn Clock) -> Bypass {
        Bypass {
            id: self.id.clone(),
            reviewer: self.reviewer.clone(),
            agent: self.coverage.agent.clone(),
            action: self.coverage.action.clone(),
            args: self.coverage.pairs(),
            exact: self.coverage.is_exact(),
            free: self.coverage.free.clone(),
            uses_left: self.uses_left,
            expires_at: later(clock.now(), self.time_left(clock)),
        }
    }

    fn time_left(&self, clock: &dyn Clock) -> Duration {
        if self.uses_left == 0 {
            return Duration::ZERO;
        }
        let by_wall_clock = clock
            .now()
            .duration_until(self.ends_at)
            .try_into()
            .unwrap_or_default();
        self.ends_at_uptime
            .saturating_sub(clock.uptime())
            .min(by_wall_clock)
    }
}

impl Bypasses {
    pub fn add(&mut self, grant: Grant) {
        self.0.push(grant);
    }

    pub fn all(&self) -> &[Grant] {
        &self.0
    }

    /// Finds a bypass for a request that would otherwise be reviewed. None covers what its reviewer could not
    /// approve alone, or what a rule asks a role or a passkey for.
    pub fn covering(
        &self,
        policy: &Policy,
        agent: &str,
        action: &Action,
        arguments: &Arguments,
        clock: &dyn Clock,
    ) -> Option<Automatic> {
        let grant = self.0.iter().find(|grant| {
            !grant.time_left(clock).is_zero()
                && grant.coverage.covers(agent, action, arguments)
                && policy.may_decide(&grant.reviewer, Matter::new(action, arguments))
        })?;
        let requirements = policy.judge(agent, action, arguments).requirements;
        requirements
            .is_empty()
            .then(|| Automatic::by_bypass(&grant.id, &grant.reviewer))
    }

    /// Counts a run that `by` authorised, if that is a bypass.
    pub fn count_use(&mut self, by: &Actor) {
        if let Some(grant) = self
            .0
            .iter_mut()
            .find(|grant| by.rule.as_ref() == Some(&grant.id))
        {
            grant.uses_left = grant.uses_left.saturating_sub(1);
        }
    }

    pub fn remove(&mut self, is_chosen: impl Fn(&Grant) -> bool) -> Vec<Grant> {
        self.0.extract_if(.., |grant| is_chosen(grant)).collect()
    }

    /// Removes the bypasses that have no time or no uses left.
    pub fn remove_ended(&mut self, clock: &dyn Clock) -> Vec<Grant> {
        self.remove(|grant| grant.time_left(clock).is_zero())
    }

    /// How long it is until the next bypass ends.
    pub fn next_end(&self, clock: &dyn Clock) -> Option<Duration> {
        self.0.iter().map(|grant| grant.time_left(clock)).min()
    }
}
