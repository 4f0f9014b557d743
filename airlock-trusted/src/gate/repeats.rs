//! Asking twice: when a call gets an earlier request back, and when it makes a new one.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use serde_json::json;

use super::clock::later;
use super::{Gate, Session};
use crate::config::Effect;
use crate::registry::Admitted;
use crate::registry::local::secret_digest;
use crate::store::Record;

/// How long after an attempt the same request counts as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);

pub(super) enum Before {
    /// This request is the answer.
    Standing(RequestId),
    /// This one was attempted lately, so the new one goes to a person.
    Attempted(RequestId),
    Never,
}

/// The same for two requests that are "identical".
pub(super) fn identity(session: &Session, Admitted { action, arguments, .. }: &Admitted<'_>) -> Digest {
    let asked = json!([&*session.agent, action.name, action.version, action.folded(arguments)]);
    if action.local().is_some() { secret_digest(&(&session.id, asked)) } else { Digest::of_json(&asked) }
}

impl Gate {
    pub(super) fn asked_before(
        &mut self,
        session: &Session,
        admitted: &Admitted<'_>,
        identity: Digest,
        can_wait: bool,
    ) -> Result<Before, Refusal> {
        let (key, is_local) = (&admitted.options.idempotency_key, admitted.action.local().is_some());
        if let Some(known) = self.by_key(session, key.as_deref(), identity)? {
            return Ok(Before::Standing(known.id()));
        }
        // A call that can't wait for a person must not be handed a request that does.
        let runs_anew = is_local && (admitted.ruling.effect == Effect::Allow || !can_wait);
        let mut latest = self.store.latest_identical(identity)?;
        let stands = |latest: &mut Record| !latest.state().is_final() && !runs_anew || self.denial_holds(latest);
        if let Some(mut standing) = latest.take_if(stands) {
            if key.is_some() && !standing.state().is_final() {
                self.admit_write(session)?;
                standing = self.load(standing.id())?.unwrap_or(standing);
                standing.unsaved_key.clone_from(key);
                self.save(&mut standing)?;
            }
            return Ok(Before::Standing(standing.id()));
        }
        Ok(self.just_attempted(latest.filter(|_| !is_local))?.map_or(Before::Never, Before::Attempted))
    }

    fn by_key(&self, session: &Session, key: Option<&str>, identity: Digest) -> Result<Option<Record>, Refusal> {
        let Some(key) = key else { return Ok(None) };
        match self.store.by_idempotency_key(&session.agent, key)? {
            Some(known) if known.facts().identity != identity => Err(ErrorCode::IdempotencyConflict.because(format!(
                "This idempotency_key belongs to {}, which asked for something else or in another session. Use a new key for a new request.",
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
}
