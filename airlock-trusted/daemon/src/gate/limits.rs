//! Refuses a new request that would take an agent over one of its limits.

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::reviewer::{Notice, Phase};

use super::quota::Share;
use super::{Change, Gate, Session};
use crate::actions::Action;

/// How many file actions of one agent may run at once.
const MAX_FILE_ACTIONS: usize = 64;

impl Gate {
    pub(super) fn check_pending_limit(&self, agent: &str, new: usize) -> Result<(), Refusal> {
        let limit = self.registry().config.limits.max_pending.0;
        let pending = self.pending_count(agent);
        if pending + new <= limit {
            return Ok(());
        }
        if pending < limit {
            return Err(ErrorCode::LimitReached.because(format!(
                "{new} steps would take this agent over its limit of {limit} pending requests, which leaves room for {}. Ask for fewer, or wait for a decision.",
                limit - pending
            )));
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} pending requests. Wait for a decision, or withdraw one with cancel_request."
        )))
    }

    /// Checks that one more run may start with no person asked. Those that start no process are counted apart, and so
    /// are each server's calls, so that a slow server holds up nothing else.
    pub(super) fn check_running_limit(&self, agent: &str, action: &Action) -> Result<(), Refusal> {
        let same_server = self
            .queue
            .running_actions(agent)
            .filter(|name| self.registry().action(name).and_then(Action::server) == action.server())
            .count();
        let max_running = self.registry().config.limits.max_running.0;
        let file_actions = self
            .memory
            .of_agent(agent)
            .filter(|(id, held)| {
                !held.properties.starts_process && self.phase(**id) == Phase::Running
            })
            .count();
        let (count, limit, kind) = if action.server().is_some() {
            (same_server, max_running, "calls to this server")
        } else if action.properties().starts_process {
            (
                same_server.saturating_sub(file_actions),
                max_running,
                "commands",
            )
        } else {
            (file_actions, MAX_FILE_ACTIONS, "file actions")
        };
        if count < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} {kind} running. Let one end, then ask again."
        )))
    }

    pub(super) fn count_write(&mut self, session: &Session, share: Share) -> Result<(), Refusal> {
        self.count_writes(session, 1, share)
    }

    /// Counts all of these writes or none against the agent's limits for a minute and for a day.
    pub(super) fn count_writes(
        &mut self,
        session: &Session,
        count: usize,
        share: Share,
    ) -> Result<(), Refusal> {
        let least = self.least_share(&session.agent);
        let limits = &self.settings.registry.config.limits;
        let uptime = self.clock.uptime();
        let quota = self.quotas.entry(session.agent.to_string()).or_default();
        let admitted = quota.admit(count, share.max(least), limits, uptime);
        if quota.take_news(least, limits, uptime) {
            if let Some(notice) = quota.notice(&session.agent, least, limits, uptime) {
                tracing::warn!("{notice}");
            }
            self.announce(Change::Setup);
        }
        admitted
    }

    fn least_share(&self, agent: &str) -> Share {
        self.least_shares
            .get(agent)
            .copied()
            .unwrap_or(Share::Whole)
    }

    /// Names the agents that have stored as much as they may today.
    pub fn quota_notices(&self) -> Vec<Notice> {
        let registry = self.registry();
        let notice = |agent: &str| {
            let quota = self.quotas.get(agent)?;
            let least = self.least_share(agent);
            quota.notice(agent, least, &registry.config.limits, self.clock.uptime())
        };
        registry
            .agent_names()
            .into_iter()
            .filter_map(notice)
            .collect()
    }
}
