//! An agent's calls that need more than the gate: a probe, a run, or a wait.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::limits::PROBE_TIME;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;

use super::Daemon;
use crate::actions::{Preflight, Preparation};
use crate::exec::probe;
use crate::exec::source::Caller;
use crate::gate::{Asked, AskedBatch, BatchIntake, Created, Intake, Session};

pub(super) enum Creation {
    Done(Created),
    /// Nothing is stored yet. Call [`Daemon::prepare`], then ask again.
    Prepare(Preparation),
}

impl Daemon {
    pub(super) fn create(
        self: &Arc<Self>,
        session: &Session,
        asked: &Asked,
        preflight: Option<Preflight>,
    ) -> Result<Creation, Refusal> {
        let share = self.share_of_runs().ok_or_else(stopping)?;
        Ok(
            match self.gate(|gate| gate.create(session, asked, preflight))? {
                Intake::Prepare(preparation) => Creation::Prepare(preparation),
                Intake::Taken(created, permit) => {
                    if let Some(permit) = permit {
                        self.execute(permit, share);
                    }
                    Creation::Done(created)
                }
            },
        )
    }

    pub(super) fn create_batch(
        self: &Arc<Self>,
        session: &Session,
        asked: &mut AskedBatch,
    ) -> Result<BatchIntake, Refusal> {
        let _share = self.share_of_runs().ok_or_else(stopping)?;
        let intake = self.gate(|gate| gate.create_batch(session, asked))?;
        self.start_queued();
        Ok(intake)
    }

    /// A call may need several preparations. The time that the earlier ones `took` counts against this one.
    pub(super) async fn prepare(
        &self,
        preparation: Preparation,
        caller: Option<&Caller>,
        took: Duration,
    ) -> Result<Preflight, Refusal> {
        // A preparation may outlive its call, but must not go on waiting for the caller.
        let ends_transfers = caller.map(|caller| caller.ended.drop_guard_ref());
        let late = |_| {
            ErrorCode::Unavailable.because(format!("No request was made: the checks that come first did not finish in {} s. Try again, or tell the user.", PROBE_TIME.as_secs()))
        };
        let registry = self.registry();
        let preparing = probe::prepare(preparation, caller, &registry, &self.closing);
        let preflight = tokio::time::timeout(PROBE_TIME.saturating_sub(took), preparing)
            .await
            .map_err(late)??;
        if let Some(guard) = ends_transfers.filter(|_| !preflight.is_complete()) {
            guard.disarm();
        }
        Ok(preflight)
    }

    /// Returns when the request is final and has its first verdict, when an attempt fails of which the agent has not
    /// heard, or when the wait is over.
    pub(super) async fn await_outcome(
        &self,
        session: &Session,
        id: RequestId,
        attempts_reported: usize,
        wait: Duration,
    ) {
        let settled = async {
            self.wait_while(id, |gate| gate.is_awaited(session, id, attempts_reported))
                .await;
            if self.gate(|gate| gate.phase(id)) == Phase::Final {
                self.await_first_verdicts(&[id]).await;
            }
        };
        let _ = tokio::time::timeout(wait, settled).await;
    }

    /// Works like [`Self::await_outcome`] for all the steps of a batch.
    pub(super) async fn await_steps(
        &self,
        steps: &[RequestId],
        attempts_reported: &HashMap<RequestId, usize>,
        wait: Duration,
    ) {
        let reported = |id| attempts_reported.get(&id).copied().unwrap_or(0);
        let settled = async {
            self.wait_while_any(|gate| gate.are_awaited(steps, reported))
                .await;
            let mut ended = steps.to_vec();
            self.gate(|gate| ended.retain(|id| gate.phase(*id) == Phase::Final));
            self.await_first_verdicts(&ended).await;
        };
        let _ = tokio::time::timeout(wait, settled).await;
    }

    pub(super) async fn verify_for(
        self: &Arc<Self>,
        session: &Session,
        id: RequestId,
    ) -> Result<(), Refusal> {
        let Some(job) = self.gate(|gate| gate.verify_job_for_agent(session, id))? else {
            return Ok(());
        };
        let late = |_| {
            ErrorCode::Unavailable
                .because("The check is taking long. Its verdict will be in get_request.")
        };
        tokio::time::timeout(PROBE_TIME, self.verify(job))
            .await
            .map_err(late)??;
        Ok(())
    }
}

fn stopping() -> Refusal {
    ErrorCode::Unavailable
        .because("The daemon is stopping, so no request was made. Ask again later.")
}
