//! The part of a request that is never stored and ends with its session: its exact arguments and its output.

use std::collections::HashMap;

use airlock_proto::ledger::Source;
use airlock_proto::limits::MIB;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::kept_results::Audience;
use super::pending_writes::End;
use super::{Gate, Session};
use crate::actions::Properties;
use crate::actions::local::TargetSnapshot;
use crate::model::{Arguments, LocalEnd, Output};

/// How much of one agent's arguments is held.
const HELD_BYTES: usize = 16 * MIB;

#[derive(Default)]
pub(super) struct SessionMemory {
    open: HashMap<RequestId, HeldRequest>,
}

/// A request that is not final.
pub(super) struct HeldRequest {
    pub arguments: Arguments,
    pub snapshot: Option<TargetSnapshot>,
    pub properties: Properties,
    session: Session,
    /// Whether its session has ended. Until the run has ended too, it counts against the limits.
    is_orphaned: bool,
    bytes: usize,
    stop: CancellationToken,
}

impl SessionMemory {
    pub fn get(&self, id: RequestId) -> Option<&HeldRequest> {
        self.open.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = (&RequestId, &HeldRequest)> {
        self.open.iter()
    }

    pub fn of_agent(&self, agent: &str) -> impl Iterator<Item = (&RequestId, &HeldRequest)> {
        self.all()
            .filter(move |(_, held)| &*held.session.agent == agent)
    }

    pub fn hold(
        &mut self,
        id: RequestId,
        session: &Session,
        properties: Properties,
        arguments: Arguments,
        snapshot: Option<TargetSnapshot>,
    ) -> Result<(), Refusal> {
        let bytes = json_length(&arguments);
        let held_bytes: usize = self
            .of_agent(&session.agent)
            .map(|(_, held)| held.bytes)
            .sum();
        if held_bytes + bytes > HELD_BYTES {
            return Err(ErrorCode::LimitReached.because(
                "This agent is at its limit of 16 MiB in local requests that are still open. Let one end first.",
            ));
        }
        let held = HeldRequest {
            arguments,
            snapshot,
            properties,
            session: session.clone(),
            is_orphaned: false,
            bytes,
            stop: CancellationToken::new(),
        };
        self.open.insert(id, held);
        Ok(())
    }

    pub fn forget(&mut self, id: RequestId) {
        self.open.remove(&id);
    }
}

impl Gate {
    /// Gives a token that is cancelled when the agent withdraws the request or goes away.
    pub fn stop_signal(&self, id: RequestId) -> Option<CancellationToken> {
        self.memory.get(id).map(|held| held.stop.clone())
    }

    /// Stores how a run ended, and keeps its output for the session.
    pub fn finish_with_output(&mut self, id: RequestId, output: Output) {
        let session = self
            .memory
            .get(id)
            .filter(|held| !held.is_orphaned)
            .map(|held| held.session.clone());
        let end = self.keep_output(session.as_ref(), id, output);
        self.queue_write(id, End::Request(end));
    }

    /// Cancels what a session had pending, stops what it had running, and forgets its outputs.
    pub fn end_session(&mut self, session: &Session) {
        self.results.end_session(session);
        let ended: Vec<_> = self
            .memory
            .open
            .extract_if(|_, held| held.session.id == session.id)
            .collect();
        for (id, mut held) in ended {
            held.stop.cancel();
            if self.phase(id) == Phase::Running {
                held.is_orphaned = true;
                self.memory.open.insert(id, held);
            } else {
                self.queue_write(id, End::Request(LocalEnd::cancelled(Source::Requester)));
            }
        }
    }

    pub(super) fn keep_output(
        &mut self,
        session: Option<&Session>,
        id: RequestId,
        output: Output,
    ) -> LocalEnd {
        let code = output.code;
        let result = output.into_result(session.map_or("", |session| &session.id), id);
        let recipient =
            session.map(|session| (&*session.agent, Audience::Session(session.id.clone())));
        LocalEnd {
            code,
            output: Some(self.results.keep(id, result, recipient)),
            source: Source::Executor,
        }
    }
}

fn json_length(object: &Map<String, Value>) -> usize {
    serde_json::to_vec(object).map_or(0, |json| json.len())
}
