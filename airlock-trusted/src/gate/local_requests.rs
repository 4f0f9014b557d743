//! The part of a local action that is never stored: its exact arguments and its output. Both end with the session.

use std::collections::{HashMap, VecDeque};

use airlock_proto::ledger::Source;
use airlock_proto::limits::MIB;
use airlock_proto::local::ResultCode;
use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::request::RequestId;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::{Gate, Session};
use crate::actions::Arguments;
use crate::actions::local::{TargetSnapshot, Traits, secret_digest};
use crate::exec::local::Output;
use crate::store::{LocalEnd, Record, StoreError};
use airlock_proto::reviewer::Phase;

/// Of one agent's arguments, and again of its results.
const HELD_BYTES: usize = 16 * MIB;
const KEPT_RESULTS: usize = 256;

#[derive(Default)]
pub(super) struct Memory {
    open: HashMap<RequestId, Live>,
    /// For each agent, oldest first.
    results: HashMap<String, VecDeque<Kept>>,
    /// Ends that are not stored yet.
    owed: HashMap<RequestId, LocalEnd>,
}

/// A local request that is not final.
pub(super) struct Live {
    pub arguments: Arguments,
    pub survey: Option<TargetSnapshot>,
    session: Session,
    /// Its session has ended, but until it has too, it counts against the limits and holds the screen.
    is_orphaned: bool,
    pub traits: Traits,
    bytes: usize,
    stop: CancellationToken,
}

struct Kept {
    id: RequestId,
    session: String,
    result: Map<String, Value>,
    bytes: usize,
}

impl Memory {
    pub fn get(&self, id: RequestId) -> Option<&Live> {
        self.open.get(&id)
    }

    pub fn hold(
        &mut self,
        id: RequestId,
        session: &Session,
        traits: Traits,
        arguments: Arguments,
        survey: Option<TargetSnapshot>,
    ) -> Result<(), Refusal> {
        let bytes = weight(&arguments);
        let held: usize = self
            .of_agent(&session.agent)
            .map(|(_, live)| live.bytes)
            .sum();
        if held + bytes > HELD_BYTES {
            return Err(ErrorCode::LimitReached.because(
                "This agent is at its limit of 16 MiB in local requests that are still open. Let one end first.",
            ));
        }
        let (session, stop) = (session.clone(), CancellationToken::new());
        self.open.insert(
            id,
            Live {
                arguments,
                survey,
                session,
                is_orphaned: false,
                traits,
                bytes,
                stop,
            },
        );
        Ok(())
    }

    pub fn forget(&mut self, id: RequestId) {
        self.open.remove(&id);
        self.owed.remove(&id);
    }

    pub fn owes(&self) -> bool {
        !self.owed.is_empty()
    }

    /// Only the session that asked gets the output. Everyone else of that agent's gets the code.
    pub fn result(&self, record: &Record, session: Option<&Session>) -> Option<Map<String, Value>> {
        let mut kept = self
            .results
            .get(&record.facts().agent)
            .into_iter()
            .flatten()
            .rev();
        let is_theirs = |kept: &&Kept| {
            kept.id == record.id() && session.is_some_and(|asker| asker.id == kept.session)
        };
        let output = kept
            .find(is_theirs)
            .filter(|_| record.state().is_final())
            .map(|kept| kept.result.clone());
        output.or_else(|| {
            Some(Map::from_iter([(
                "code".to_owned(),
                record.result_code()?.as_str().into(),
            )]))
        })
    }

    fn keep(&mut self, session: &Session, id: RequestId, result: Map<String, Value>, bytes: usize) {
        let results = self.results.entry(session.agent.to_string()).or_default();
        results.push_back(Kept {
            id,
            session: session.id.clone(),
            result,
            bytes,
        });
        while results.len() > KEPT_RESULTS
            || results.iter().map(|kept| kept.bytes).sum::<usize>() > HELD_BYTES
        {
            results.pop_front();
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (&RequestId, &Live)> {
        self.open.iter()
    }

    pub fn of_agent(&self, agent: &str) -> impl Iterator<Item = (&RequestId, &Live)> {
        self.open
            .iter()
            .filter(move |(_, live)| &*live.session.agent == agent)
    }
}

impl Gate {
    /// Cancelled when the agent withdraws the request or goes away.
    pub fn stop_signal(&self, id: RequestId) -> Option<CancellationToken> {
        self.memory.get(id).map(|live| live.stop.clone())
    }

    /// Stores how a local action ended, and keeps its output for the session.
    pub fn finish_locally(&mut self, id: RequestId, output: Output) {
        let session = self
            .memory
            .get(id)
            .filter(|live| !live.is_orphaned)
            .map(|live| live.session.clone());
        let end = self.keep_output(session.as_ref(), id, output);
        self.queue_write(id, end);
    }

    pub(super) fn keep_output(
        &mut self,
        session: Option<&Session>,
        id: RequestId,
        output: Output,
    ) -> LocalEnd {
        let code = output.code;
        let result = output.into_result(session.map_or("", |session| &session.id), id);
        let (digest, bytes) = (secret_digest(&result), weight(&result));
        if let Some(session) = session {
            self.memory.keep(session, id, result, bytes);
        }
        LocalEnd {
            code,
            output: Some((digest, bytes)),
            source: Source::Executor,
        }
    }

    /// Cancels what a session had pending, stops what it had running, and forgets its outputs.
    pub fn end_session(&mut self, session: &Session) {
        let ended: Vec<_> = self
            .memory
            .open
            .extract_if(|_, live| live.session.id == session.id)
            .collect();
        self.memory
            .results
            .entry(session.agent.to_string())
            .or_default()
            .retain(|kept| kept.session != session.id);
        for (id, live) in ended {
            live.stop.cancel();
            if self.phase(id) == Phase::Running {
                self.memory.open.insert(
                    id,
                    Live {
                        is_orphaned: true,
                        ..live
                    },
                );
            } else {
                self.queue_write(id, cancellation(Source::Requester));
            }
        }
    }

    /// Stores an end now or, if the store fails, as soon as it works again.
    pub(super) fn queue_write(&mut self, id: RequestId, end: LocalEnd) {
        self.memory.owed.insert(id, end);
        if let Err(error) = self.write_what_is_owed() {
            tracing::error!(%id, "the end of a local action could not be stored: {error}");
            self.announce(super::Change::Setup);
        }
    }

    pub(super) fn write_what_is_owed(&mut self) -> Result<(), StoreError> {
        while let Some((&id, &end)) = self.memory.owed.iter().next() {
            if let Some(mut record) = self
                .load_intact(id)?
                .filter(|record| !record.state().is_final())
            {
                record.end_locally(end, self.now());
                self.save(&mut record)?;
            }
            self.memory.forget(id);
        }
        Ok(())
    }
}

pub(super) fn cancellation(source: Source) -> LocalEnd {
    LocalEnd {
        code: Some(ResultCode::Cancelled),
        output: None,
        source,
    }
}

/// The length of its JSON.
fn weight(object: &Map<String, Value>) -> usize {
    serde_json::to_vec(object).map_or(0, |json| json.len())
}
