//! Takes a new request in: limits, and what the rules say.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::clock::later;
use super::repeats::{Before, identity};
use super::{Gate, Session};
use crate::actions::github::push::Pinned;
use crate::actions::local::{TargetSnapshot, secret_digest};
use crate::actions::{Admitted, Preparation, Prepared, invalid};
use crate::config::Effect;
use crate::exec::local::Output;
use crate::store::{Actor, Facts, Permit, Record};
use airlock_proto::reviewer::Phase;

const DEFAULT_TTL_SECONDS: u32 = 24 * 3600;
const LOCAL_TTL_SECONDS: u32 = 600;

/// What a requester sent.
pub struct Asked {
    /// The id of its frame, and that frame's place on the connection.
    pub message: (u64, u64),
    pub action: String,
    pub sent: Map<String, Value>,
    /// Whether the caller can wait for a person.
    pub can_wait: bool,
}

pub enum Intake {
    /// With a permit if nobody has to be asked.
    Taken(Created, Option<Permit>),
    /// Nothing is stored yet. Ask again with what this probe finds.
    Prepare(Preparation),
}

/// What a [`Preparation`] found.
pub enum Preflight {
    Prepared(Prepared),
    /// The folder goes when this is dropped, unless a stored request has taken it.
    Pinned(Box<Pinned>, TempDir),
    Snapshot(TargetSnapshot),
    /// The local action would end like this, so nobody is asked.
    WouldFail(Output),
}

/// The new request, or the one that it repeats.
pub struct Created {
    pub id: RequestId,
    pub wait_seconds: Option<u32>,
    pub is_local: bool,
}

impl Gate {
    pub fn create(
        &mut self,
        session: &Session,
        asked: &Asked,
        looked: Option<Preflight>,
    ) -> Result<Intake, Refusal> {
        let registry = self.registry.clone();
        let mut admitted = registry.admit(&session.agent, &asked.action, &asked.sent)?;
        let (is_local, wait_seconds) = (
            admitted.action.local().is_some(),
            admitted.options.wait_seconds,
        );
        let taken = |id, permit: Option<Permit>| {
            Intake::Taken(
                Created {
                    id,
                    wait_seconds,
                    is_local,
                },
                permit,
            )
        };
        let identity = identity(session, &admitted);
        let earlier = match self.asked_before(session, &admitted, identity, asked.can_wait)? {
            Before::Standing(id) => return Ok(taken(id, None)),
            Before::Attempted(id) => Some(id),
            Before::Never => None,
        };
        let mut by = Actor::policy(admitted.ruling.rule.clone());
        if earlier.is_some()
            || matches!(&looked, Some(Preflight::Pinned(pinned, _)) if pinned.touches_workflows)
        {
            // A repeat, or a change to workflows, goes to a person, whatever allows it.
            admitted.ruling.effect = admitted.ruling.effect.max(Effect::Review);
        } else if let Some(bypass) = self.bypass_for(&session.agent, &admitted) {
            (admitted.ruling.effect, by) = (Effect::Allow, bypass);
        }
        self.admit_open(session, &admitted, asked.can_wait)?;
        if looked.is_none() {
            self.admit_write(session)?;
            if let Some(preparation) = admitted
                .preparation(&registry.place(&session.agent))
                .map_err(invalid)?
            {
                return Ok(Intake::Prepare(preparation));
            }
        }

        let facts = Facts {
            earlier,
            ..self.facts(session, asked, &admitted, identity)
        };
        let id = facts.id;
        let (looked, folder) = match looked {
            Some(Preflight::Pinned(pinned, folder)) => (
                Some(Preflight::Prepared(Prepared::Pinned(pinned))),
                Some(folder),
            ),
            other => (other, None),
        };
        let permit = self
            .store_new(session, facts, admitted, looked, &by)
            .inspect_err(|_| self.memory.forget(id))?;
        let _kept = folder.map(TempDir::keep);
        Ok(taken(id, permit))
    }

    fn facts(
        &self,
        session: &Session,
        asked: &Asked,
        admitted: &Admitted<'_>,
        identity: Digest,
    ) -> Facts {
        let Admitted {
            action,
            arguments,
            options,
            description,
            ..
        } = admitted;
        let subject =
            json!({"action": action.name, "version": action.version, "arguments": arguments});
        let (digest, arguments, ttl) = match action.local() {
            Some(_) => (
                secret_digest(&subject),
                action.preview(arguments),
                LOCAL_TTL_SECONDS,
            ),
            None => (
                Digest::of_json(&subject),
                arguments.clone(),
                DEFAULT_TTL_SECONDS,
            ),
        };
        let now = self.now();
        Facts {
            id: RequestId::random(),
            agent: session.agent.to_string(),
            action: action.name.clone(),
            version: action.version,
            digest,
            identity,
            summary: description.summary.clone(),
            arguments,
            reason: options.reason.clone(),
            message: asked.message,
            created_at: now,
            expires_at: later(
                now,
                Duration::from_secs(options.ttl_seconds.unwrap_or(ttl).into()),
            ),
            earlier: None,
            prepared: Prepared::Nothing,
            session: action.local().map(|_| session.id.clone()),
        }
    }

    /// Commits a new request together with a rule's or a bypass's decision on it. What can't run as things stand waits for a person.
    fn store_new(
        &mut self,
        session: &Session,
        mut facts: Facts,
        admitted: Admitted<'_>,
        looked: Option<Preflight>,
        by: &Actor,
    ) -> Result<Option<Permit>, Refusal> {
        let Admitted {
            action,
            arguments,
            options,
            ruling,
            ..
        } = admitted;
        let (mut survey, mut hopeless) = (None, None);
        match looked {
            Some(Preflight::Prepared(prepared)) => facts.prepared = prepared,
            Some(Preflight::Snapshot(found)) => survey = Some(found),
            Some(Preflight::WouldFail(output)) => hopeless = Some(output),
            Some(Preflight::Pinned(..)) | None => {}
        }
        if let Some(local) = action.local() {
            if let Some(obstacle) = self.screen_obstacle(local.traits, facts.id) {
                return Err(ErrorCode::NotPermitted.because(obstacle));
            }
            self.memory
                .hold(facts.id, session, local.traits, arguments, survey)?;
        }
        let mut record = Record::new(facts);
        record.unsaved_key = options.idempotency_key;
        match ruling.effect {
            Effect::Deny => {
                self.record_config()?;
                record.end(State::Denied, by, None, self.now());
            }
            _ if let Some(output) = hopeless => {
                let end = self.keep_output(Some(session), record.id(), output);
                record.end_locally(end, self.now());
            }
            Effect::Allow if let Ok(plan) = self.plan_now(&record) => {
                return Ok(Some(self.permit(&mut record, plan, by, false)?));
            }
            Effect::Allow | Effect::Review => self.admit_pending(&session.agent)?,
        }
        self.save(&mut record)?;
        Ok(None)
    }

    fn admit_open(
        &self,
        session: &Session,
        admitted: &Admitted<'_>,
        can_wait: bool,
    ) -> Result<(), Refusal> {
        match admitted.ruling.effect {
            Effect::Review if can_wait => self.admit_pending(&session.agent),
            Effect::Review => Err(ErrorCode::NotPermitted.because(
                "This needs a reviewer's approval, which this call can't wait for. Ask with the tool instead.",
            )),
            Effect::Allow => {
                self.admit_run(&session.agent, admitted.action.local().is_none_or(|local| local.traits.spawns))
            }
            Effect::Deny => Ok(()),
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
