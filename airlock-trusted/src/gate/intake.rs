//! Takes a new request in: capability, validation, asking twice, limits.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::text::excerpt;
use serde_json::{Map, Value, json};

use super::clock::later;
use super::{Gate, Session};
use crate::registry::{Action, Reading, Registry};
use crate::review::api::Phase;
use crate::store::{Facts, Record};

const DEFAULT_TTL_SECONDS: u32 = 24 * 3600;
/// How long after an attempt the same request counts as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);

/// The new request, or the one that it repeats.
pub struct Created {
    pub id: RequestId,
    pub wait_seconds: Option<u32>,
}

impl Gate {
    pub fn create(
        &mut self,
        session: &Session,
        message: (u64, u64),
        action: &str,
        sent: &Map<String, Value>,
    ) -> Result<Created, Refusal> {
        let registry = self.registry.clone();
        let action = held_action(&registry, &session.agent, action)?;
        let invalid = |problems| {
            ErrorCode::InvalidArguments.because(format!("No request was made: {problems}. Correct this and ask again."))
        };
        let Reading { arguments, options } = action.read(sent, &registry).map_err(invalid)?;
        let identity =
            Digest::of_json(&json!([&*session.agent, action.name, action.version, action.folded(&arguments)]));
        let created = |record: &Record| Created { id: record.id(), wait_seconds: options.wait_seconds };

        if let Some(known) = self.by_key(session, options.idempotency_key.as_deref(), identity)? {
            return Ok(created(&known));
        }
        let mut latest = self.store.latest_identical(identity)?;
        if let Some(mut standing) = latest.take_if(|latest| !latest.state().is_final() || self.denial_holds(latest)) {
            if options.idempotency_key.is_some() && !standing.state().is_final() {
                self.admit_write(session)?;
                standing = self.load(standing.id())?.unwrap_or(standing);
                standing.unsaved_key = options.idempotency_key;
                self.save(&mut standing)?;
            }
            return Ok(created(&standing));
        }

        self.admit_pending(session)?;
        self.admit_write(session)?;
        let now = self.now();
        let ttl = Duration::from_secs(options.ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS).into());
        let mut record = Record::new(Facts {
            id: RequestId::random(),
            agent: session.agent.to_string(),
            action: action.name.clone(),
            version: action.version,
            digest: Digest::of_json(&json!({"action": action.name, "version": action.version, "arguments": arguments})),
            identity,
            summary: action.describe(&arguments, &registry).map_err(invalid)?.summary,
            arguments,
            reason: options.reason,
            message,
            created_at: now,
            expires_at: later(now, ttl),
            earlier: self.just_attempted(latest)?,
        });
        record.unsaved_key = options.idempotency_key;
        self.save(&mut record)?;
        Ok(created(&record))
    }

    fn by_key(&self, session: &Session, key: Option<&str>, identity: Digest) -> Result<Option<Record>, Refusal> {
        let Some(key) = key else { return Ok(None) };
        match self.store.by_idempotency_key(&session.agent, key)? {
            Some(known) if known.facts().identity != identity => Err(ErrorCode::IdempotencyConflict.because(format!(
                "This idempotency_key belongs to {}, which asked for something else. Use a new key for a new request.",
                known.id()
            ))),
            known => Ok(known),
        }
    }

    pub(super) fn denial_holds(&self, record: &Record) -> bool {
        record.denial_holds_until.is_some_and(|until| self.now() < until)
    }

    /// The identical request that was attempted lately, even if one that never ran came after it.
    fn just_attempted(&mut self, latest: Option<Record>) -> Result<Option<RequestId>, Refusal> {
        let attempted = match latest {
            Some(latest) if latest.attempts().is_empty() => {
                latest.facts().earlier.map(|id| self.load(id)).transpose()?.flatten()
            }
            latest => latest,
        };
        let is_recent = |record: &Record| record.attempted_at().is_some_and(|at| self.now() < later(at, REPEAT_WINDOW));
        Ok(attempted.filter(is_recent).map(|record| record.id()))
    }

    fn admit_pending(&self, session: &Session) -> Result<(), Refusal> {
        let limit = self.registry.config.limits.max_pending.0;
        if self.queue.count(&session.agent, Phase::Deciding) < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} pending requests. Wait for a decision, or withdraw one with cancel_request."
        )))
    }

    fn admit_write(&mut self, session: &Session) -> Result<(), Refusal> {
        let quota = self.quotas.entry(session.agent.to_string()).or_default();
        quota.admit(&self.registry.config.limits, self.clock.uptime())
    }
}

/// An action that doesn't exist and one that isn't held get the same answer.
fn held_action<'a>(registry: &'a Registry, agent: &str, name: &str) -> Result<&'a Action, Refusal> {
    let is_held = |action: &&Action| registry.agent(agent).is_some_and(|agent| agent.holds(&action.name));
    registry.action(name).filter(is_held).ok_or_else(|| {
        let held: Vec<&str> = registry.held_by(agent).map(|action| action.name.as_str()).collect();
        let held = if held.is_empty() { "nothing".to_owned() } else { held.join(", ") };
        ErrorCode::NotPermitted.because(format!(
            "This agent has no action {}. It may ask for: {held}. If none of that fits, tell the user.",
            excerpt(name)
        ))
    })
}
