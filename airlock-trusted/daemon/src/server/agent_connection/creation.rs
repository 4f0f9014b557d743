//! Takes a call that creates a request through its look-ups, and acknowledges it.

use std::fmt::Display;
use std::time::{Duration, Instant};

use airlock_proto::limits::{DEFAULT_WAIT_SECONDS, WAIT_SECONDS};
use airlock_proto::message::{ErrorCode, Refusal, Reply};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;
use tokio::sync::SemaphorePermit;

use super::{AfterWait, Connection};
use crate::actions::Preflight;
use crate::exec::source::Caller;
use crate::gate::{Asked, Created};
use crate::server::agent_calls::Creation;
use crate::server::agent_socket::MAX_PREPARING;

/// How far a call that creates a request has come.
pub(super) enum Stage {
    /// There is a caller if the call offers to send what its `path` names.
    New(Option<Caller>),
    Prepared {
        caller: Option<Caller>,
        preflight: Preflight,
        took: Duration,
    },
}

impl<'a> Connection<'a> {
    pub(super) fn create(
        &mut self,
        call: u64,
        asked: Asked,
        stage: Stage,
    ) -> Result<Option<Reply>, Refusal> {
        let daemon = self.daemon;
        daemon.note_request_of(self.session);
        let (caller, preflight, took) = match stage {
            Stage::New(caller) => (caller, None, Duration::ZERO),
            Stage::Prepared {
                caller,
                preflight,
                took,
            } => (caller, Some(preflight), took),
        };
        let created = match daemon.create(self.session, &asked, preflight)? {
            Creation::Done(created) => created,
            Creation::Prepare(preparation) => {
                let place = self.place_to_prepare()?;
                return self.answer_later(call, async move {
                    let began = Instant::now();
                    let preflight = daemon.prepare(preparation, caller.as_ref(), took).await?;
                    drop(place);
                    let took = took + began.elapsed();
                    Ok(AfterWait::Create(
                        asked,
                        Box::new(Stage::Prepared {
                            caller,
                            preflight,
                            took,
                        }),
                    ))
                });
            }
        };
        let is_under_way = created.properties.returns_output
            && daemon.gate(|gate| gate.phase(created.id)) == Phase::Running;
        if is_under_way && asked.can_wait {
            self.under_way = Some((call, created));
            return Ok(None);
        }
        self.acknowledge(&created, took).map(Some)
    }

    pub(super) fn acknowledge(
        &mut self,
        created: &Created,
        took: Duration,
    ) -> Result<Reply, Refusal> {
        let id = created.id;
        let request = self.get(id).map_err(|_| stored_but_unreadable(id))?;
        Ok(Reply::Created {
            request,
            wait_seconds: self.wait_for(&[id], created.wait_seconds, took),
            is_local: !created.properties.outlives_session,
        })
    }

    /// How long the caller should go on to wait. The time that the call `took` so far counts against that, since
    /// harnesses give up after about a minute.
    pub(super) fn wait_for(
        &mut self,
        ids: &[RequestId],
        asked_seconds: Option<u32>,
        took: Duration,
    ) -> u32 {
        // The caller must not wait for a failure that came before this reply.
        for id in ids {
            self.attempts_reported.remove(id);
        }
        let is_unattended = self.daemon.reviewers_online() == 0
            && self
                .daemon
                .gate(|gate| ids.iter().any(|id| gate.phase(*id).awaits_reviewer()));
        let default = if is_unattended {
            0
        } else {
            DEFAULT_WAIT_SECONDS
        };
        let longest_call = Duration::from_secs(WAIT_SECONDS.end().unsigned_abs());
        let seconds_left = longest_call.saturating_sub(took).as_secs();
        asked_seconds
            .unwrap_or(default)
            .min(seconds_left.try_into().unwrap_or(u32::MAX))
    }

    /// Takes one of the agent's places for calls that wait for a look-up.
    pub(super) fn place_to_prepare(&self) -> Result<SemaphorePermit<'a>, Refusal> {
        self.socket.preparing.try_acquire().map_err(|_| {
            ErrorCode::LimitReached.because(format!(
                "This agent is at its limit of {MAX_PREPARING} requests being looked into. Let one be made first."
            ))
        })
    }
}

pub(super) fn stored_but_unreadable(id: impl Display) -> Refusal {
    ErrorCode::Unavailable.because(format!(
        "{id} was stored, but can't be read back. Don't ask again; tell the user."
    ))
}
