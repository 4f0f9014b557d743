//! Asking twice: when a call gets an earlier request back, and when it makes a new one.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use serde_json::json;

use super::clock::later;
use super::{Gate, Session};
use crate::actions::Admitted;
use crate::actions::local::secret_digest;
use crate::config::Effect;
use crate::store::Record;

/// How long after an attempt the same request counts as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);

pub(super) enum Before {
    /// This request is the answer.
    Standing(RequestId),
    /// This one was attempted lately, or its row can't be believed, so the new one goes to a person.
    Attempted(RequestId),
    Never,
}

/// The same for two requests that are "identical".
pub(super) fn identity(
    session: &Session,
    Admitted {
        action, arguments, ..
    }: &Admitted<'_>,
) -> Digest {
    let asked = json!([
        &*session.agent,
        action.name,
        action.version,
        action.folded(arguments)
    ]);
    if action.local().is_some() {
        secret_digest(&(&session.id, asked))
    } else {
        Digest::of_json(&asked)
    }
}

impl Gate {
    pub(super) fn asked_before(
        &mut self,
        session: &Session,
        admitted: &Admitted<'_>,
        identity: Digest,
        can_wait: bool,
    ) -> Result<Before, Refusal> {
        let (key, is_local) = (
            &admitted.options.idempotency_key,
            admitted.action.local().is_some(),
        );
        if let Some(known) = self.by_key(session, key.as_deref(), identity)? {
            return Ok(Before::Standing(known.id()));
        }
        // A call that can't wait for a person must not be handed a request that does.
        let runs_anew = is_local && (admitted.ruling.effect == Effect::Allow || !can_wait);
        let Some(id) = self.store.latest_identical(identity)? else {
            return Ok(Before::Never);
        };
        let Some(mut latest) = self.load_intact(id)? else {
            return Ok(if is_local {
                Before::Never
            } else {
                Before::Attempted(id)
            });
        };
        if !latest.state().is_final() && !runs_anew || self.denial_holds(&latest) {
            if key.is_some() && !latest.state().is_final() {
                self.admit_write(session)?;
                latest.unsaved_key.clone_from(key);
                self.save(&mut latest)?;
            }
            return Ok(Before::Standing(id));
        }
        if is_local {
            Ok(Before::Never)
        } else {
            self.just_attempted(latest)
        }
    }

    fn by_key(
        &self,
        session: &Session,
        key: Option<&str>,
        identity: Digest,
    ) -> Result<Option<Record>, Refusal> {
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
        record
            .denial_holds_until
            .is_some_and(|until| self.now() < until)
    }

    /// The identical request that was attempted lately, even if one that never ran came after it.
    fn just_attempted(&mut self, latest: Record) -> Result<Before, Refusal> {
        let (id, attempted) = match latest.facts().earlier {
            Some(id) if latest.attempts().is_empty() => (id, self.load_intact(id)?),
            _ => (latest.id(), Some(latest)),
        };
        let is_recent = |record: Record| {
            record
                .attempted_at()
                .is_some_and(|at| self.now() < later(at, REPEAT_WINDOW))
        };
        Ok(if attempted.is_none_or(is_recent) {
            Before::Attempted(id)
        } else {
            Before::Never
        })
    }
}
