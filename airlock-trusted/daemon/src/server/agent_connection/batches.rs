//! Answers the calls that create and follow a batch.

use std::time::{Duration, Instant};

use airlock_proto::batch::{AttestedBatch, BatchId};
use airlock_proto::message::{Refusal, Reply};

use super::creation::stored_but_unreadable;
use super::{AfterWait, Connection, note_reported};
use crate::actions::Preparation;
use crate::exec::source::{Caller, Transfers};
use crate::gate::{AskedBatch, BatchIntake};
use crate::server::Daemon;

/// A call that asks for a batch, between its look-ups.
pub(super) struct BatchCall {
    asked: AskedBatch,
    /// A step has one if it offers to send what its `path` names.
    callers: Vec<Option<Caller>>,
    began: Instant,
}

impl BatchCall {
    pub fn new(asked: AskedBatch, transfers: &Transfers, call: u64) -> Self {
        let callers = (1..).zip(asked.steps()).map(|(number, step)| {
            let checkout = step.source.as_ref()?.working_checkout.clone();
            Some(Caller::new(transfers, call, Some(number), checkout))
        });
        Self {
            callers: callers.collect(),
            asked,
            began: Instant::now(),
        }
    }

    /// The look-ups run one after another, and share the time that one request has for its own.
    async fn prepare(
        &mut self,
        daemon: &Daemon,
        preparations: Vec<(usize, Preparation)>,
    ) -> Result<(), Refusal> {
        for (index, preparation) in preparations {
            let caller = self.callers[index].as_ref();
            let preflight = daemon
                .prepare(preparation, caller, self.began.elapsed())
                .await
                .map_err(|refusal| self.asked.refuse(index, refusal))?;
            self.asked.set_preflight(index, preflight);
        }
        Ok(())
    }
}

impl Connection<'_> {
    pub(super) fn create_batch(
        &mut self,
        call: u64,
        mut batch: BatchCall,
    ) -> Result<Option<Reply>, Refusal> {
        let daemon = self.daemon;
        daemon.note_request_of(self.session);
        match daemon.create_batch(self.session, &mut batch.asked)? {
            BatchIntake::Prepare(preparations) => {
                let place = self.place_to_prepare()?;
                self.answer_later(call, async move {
                    batch.prepare(daemon, preparations).await?;
                    drop(place);
                    Ok(AfterWait::CreateBatch(batch))
                })
            }
            BatchIntake::Taken { id, wait_seconds } => {
                let count = batch.asked.steps().len();
                let steps: Vec<_> = (1..=count).map(|number| id.step(number)).collect();
                Ok(Some(Reply::BatchCreated {
                    batch: self.get_batch(id).map_err(|_| stored_but_unreadable(id))?,
                    wait_seconds: self.wait_for(&steps, wait_seconds, batch.began.elapsed()),
                }))
            }
        }
    }

    pub(super) fn get_batch(&self, id: BatchId) -> Result<AttestedBatch, Refusal> {
        let online = self.daemon.reviewers_online() > 0;
        self.daemon
            .gate(|gate| gate.get_batch(self.session, id, online))
    }

    pub(super) fn await_batch(
        &mut self,
        call: u64,
        id: BatchId,
        wait_seconds: u32,
    ) -> Result<Option<Reply>, Refusal> {
        let daemon = self.daemon;
        let steps = daemon.gate(|gate| gate.own_steps(self.session, id))?;
        let reported = self.attempts_reported.clone();
        let wait = Duration::from_secs(wait_seconds.into());
        self.answer_later(call, async move {
            daemon.await_steps(&steps, &reported, wait).await;
            Ok(AfterWait::ReportBatch(id))
        })
    }

    /// Ends a wait, as [`Self::report`] does for one request.
    pub(super) fn report_batch(&mut self, id: BatchId) -> Result<AttestedBatch, Refusal> {
        let online = self.daemon.reviewers_online() > 0;
        self.daemon.gate(|gate| {
            let batch = gate.get_batch(self.session, id, online)?;
            for step in gate.own_steps(self.session, id)? {
                note_reported(&mut self.attempts_reported, gate, step);
            }
            Ok(batch)
        })
    }
}
