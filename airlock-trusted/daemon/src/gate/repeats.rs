//! Decides when asking twice gets the earlier request back, and when it makes a new one.

use std::time::Duration;

use airlock_proto::digest::Digest;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::{RequestId, State};
use serde_json::json;

use super::quota::Share;
use super::{Gate, Session};
use crate::actions::local::secret_digest;
use crate::config::Effect;
use crate::policy::Admitted;
use crate::store::Record;

/// For this long after an attempt, the same request counts as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);

/// An identical request that was made before.
pub(super) enum Earlier {
    /// It is the answer to this call, and nothing new is made.
    Answers(RequestId),
    /// It was attempted lately, or its row can't be used, so the new request goes to a person.
    WasAttempted(RequestId),
    None,
}

/// Two requests are identical if they have the same identity.
pub(super) fn identity(session: &Session, admitted: &Admitted<'_>) -> Digest {
    let action = admitted.action;
    let mut arguments = action.folded(&admitted.arguments);
    // A request that was stored before a parameter was added must stay identical to its twin.
    for param in &action.params {
        if param.is_added_later && !param.is_set_in(&admitted.arguments) {
            arguments.remove(&param.name);
        }
    }
    let mut asked = vec![
        json!(&*session.agent),
        json!(action.name),
        json!(action.version),
        json!(arguments),
    ];
    if let Some(object) = &admitted.object {
        asked.push(json!(object));
    }
    if action.properties().outlives_session {
        Digest::of_json(&asked)
    } else {
        secret_digest(&(&session.id, asked))
    }
}

impl Gate {
    pub(super) fn find_earlier(
        &mut self,
        session: &Session,
        admitted: &Admitted<'_>,
        identity: Digest,
        can_wait: bool,
    ) -> Result<Earlier, Refusal> {
        let key = &admitted.options.idempotency_key;
        if let Some(key) = key
            && let Some(id) = self.find_by_key(session, key, identity)?
        {
            return Ok(Earlier::Answers(id));
        }
        let guards_repeats = admitted.action.properties().guards_repeats;
        // A call that can't wait for a person must not be handed a request that does.
        let runs_anew = !guards_repeats && (admitted.ruling.effect == Effect::Allow || !can_wait);
        let Some((id, state)) = self.store.latest_identical(identity)? else {
            return Ok(Earlier::None);
        };
        if runs_anew && state != Some(State::Denied) {
            return Ok(Earlier::None);
        }
        let Some(mut latest) = self.load_intact(id)? else {
            return Ok(if guards_repeats {
                Earlier::WasAttempted(id)
            } else {
                Earlier::None
            });
        };
        if !latest.state().is_final() && !runs_anew {
            if key.is_some() {
                self.count_write(session, Share::of(admitted.action.properties()))?;
                latest.unsaved_key.clone_from(key);
                self.save(&mut latest)?;
            }
            Ok(Earlier::Answers(id))
        } else if latest.denial_holds(&*self.clock) {
            Ok(Earlier::Answers(id))
        } else if guards_repeats {
            let attempted = self.find_recent_attempt(latest)?;
            Ok(attempted.map_or(Earlier::None, Earlier::WasAttempted))
        } else {
            Ok(Earlier::None)
        }
    }

    fn find_by_key(
        &self,
        session: &Session,
        key: &str,
        identity: Digest,
    ) -> Result<Option<RequestId>, Refusal> {
        match self.store.by_idempotency_key(&session.agent, key)? {
            Some(known) if known.facts().identity != identity => Err(ErrorCode::IdempotencyConflict.because(format!(
                "This idempotency_key belongs to {}, which asked for something else or in another session. Use a new key for a new request.",
                known.id()
            ))),
            known => Ok(known.map(|known| known.id())),
        }
    }

    /// Finds the identical request that was attempted lately, even if one that never ran came after it.
    pub(super) fn find_recent_attempt(
        &mut self,
        latest: Record,
    ) -> Result<Option<RequestId>, Refusal> {
        let (id, attempted) = match latest.facts().earlier {
            Some(id) if latest.attempts().is_empty() => (id, self.load_intact(id)?),
            _ => (latest.id(), Some(latest)),
        };
        let is_recent = |record: Record| record.was_attempted_within(REPEAT_WINDOW, &*self.clock);
        Ok(attempted.is_none_or(is_recent).then_some(id))
    }
}
