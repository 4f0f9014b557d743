//! Takes a new request in: asking twice, limits, and what the rules say.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State};
use serde_json::{Map, Value, json};

use super::clock::later;
use super::{Gate, Session};
use crate::config::Effect;
use crate::registry::{Admitted, Preparation, Prepared, Ruling, invalid};
use crate::review::api::Phase;
use crate::store::{Actor, Facts, Permit, Record};

const DEFAULT_TTL_SECONDS: u32 = 24 * 3600;
/// How long after an attempt the same request counts as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);

/// What a requester sent.
pub struct Asked {
    /// The id of its frame, and that frame's place on the connection.
    pub message: (u64, u64),
    pub action: String,
    pub sent: Map<String, Value>,
}

pub enum Intake {
    /// With a permit if a rule allows it.
    Taken(Created, Option<Permit>),
    /// Nothing is stored yet. Ask again with what this probe finds.
    Prepare(Preparation),
}

/// The new request, or the one that it repeats.
pub struct Created {
    pub id: RequestId,
    pub wait_seconds: Option<u32>,
}

impl Gate {
    pub fn create(&mut self, session: &Session, asked: &Asked, prepared: Option<Prepared>) -> Result<Intake, Refusal> {
        let registry = self.registry.clone();
        let Admitted { action, arguments, options, description, ruling } =
            registry.admit(&session.agent, &asked.action, &asked.sent)?;
        let identity =
            Digest::of_json(&json!([&*session.agent, action.name, action.version, action.folded(&arguments)]));
        let taken = |record: &Record, permit| {
            Intake::Taken(Created { id: record.id(), wait_seconds: options.wait_seconds }, permit)
        };

        if let Some(known) = self.by_key(session, options.idempotency_key.as_deref(), identity)? {
            return Ok(taken(&known, None));
        }
        let mut latest = self.store.latest_identical(identity)?;
        if let Some(mut standing) = latest.take_if(|latest| !latest.state().is_final() || self.denial_holds(latest)) {
            if options.idempotency_key.is_some() && !standing.state().is_final() {
                self.admit_write(session)?;
                standing = self.load(standing.id())?.unwrap_or(standing);
                standing.unsaved_key = options.idempotency_key;
                self.save(&mut standing)?;
            }
            return Ok(taken(&standing, None));
        }

        let earlier = self.just_attempted(latest)?;
        // A repeat goes to a person, whatever allows it.
        let effect = if earlier.is_some() { ruling.effect.max(Effect::Review) } else { ruling.effect };
        self.admit_open(session, effect)?;
        if prepared.is_none() {
            self.admit_write(session)?;
            if let Some(preparation) =
                action.preparation(&arguments).map_err(invalid)?.filter(|_| effect != Effect::Deny)
            {
                return Ok(Intake::Prepare(preparation));
            }
        }
        let now = self.now();
        let ttl = Duration::from_secs(options.ttl_seconds.unwrap_or(DEFAULT_TTL_SECONDS).into());
        let mut record = Record::new(Facts {
            id: RequestId::random(),
            agent: session.agent.to_string(),
            action: action.name.clone(),
            version: action.version,
            digest: Digest::of_json(&json!({"action": action.name, "version": action.version, "arguments": arguments})),
            identity,
            summary: description.summary,
            arguments,
            reason: options.reason,
            message: asked.message,
            created_at: now,
            expires_at: later(now, ttl),
            earlier,
            prepared: prepared.unwrap_or_default(),
        });
        record.unsaved_key = options.idempotency_key;
        let permit = self.store_new(&mut record, Ruling { effect, ..ruling })?;
        Ok(taken(&record, permit))
    }

    /// Commits a new request together with a rule's decision on it. What can't run as things stand waits for a person.
    fn store_new(&mut self, record: &mut Record, ruling: Ruling) -> Result<Option<Permit>, Refusal> {
        let by = Actor::policy(ruling.rule);
        match ruling.effect {
            Effect::Allow if let Ok(plan) = self.plan_now(record) => {
                return Ok(Some(self.permit(record, plan, &by, false)?));
            }
            Effect::Deny => {
                self.record_config()?;
                record.end(State::Denied, &by, None, self.now());
            }
            Effect::Allow | Effect::Review => self.admit_pending(&record.facts().agent)?,
        }
        self.save(record)?;
        Ok(None)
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

    fn admit_open(&self, session: &Session, effect: Effect) -> Result<(), Refusal> {
        let limit = self.registry.config.limits.max_running.0;
        match effect {
            Effect::Review => self.admit_pending(&session.agent),
            Effect::Allow if self.queue.count(&session.agent, Phase::Running) >= limit => Err(ErrorCode::LimitReached
                .because(format!(
                    "This agent is at its limit of {limit} commands running. Let one end, then ask again."
                ))),
            Effect::Allow | Effect::Deny => Ok(()),
        }
    }

    fn admit_pending(&self, agent: &str) -> Result<(), Refusal> {
        let limit = self.registry.config.limits.max_pending.0;
        if self.queue.count(agent, Phase::Deciding) < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} pending requests. Wait for a decision, or withdraw one with cancel_request."
        )))
    }

    pub(super) fn admit_write(&mut self, session: &Session) -> Result<(), Refusal> {
        let quota = self.quotas.entry(session.agent.to_string()).or_default();
        quota.admit(&self.registry.config.limits, self.clock.uptime())
    }
}
