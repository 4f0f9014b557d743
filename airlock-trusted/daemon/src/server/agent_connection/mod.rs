//! One agent's connection: create, observe, withdraw.

mod answers;
mod batches;
mod creation;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::batch::BatchId;
use airlock_proto::frame;
use airlock_proto::limits::WAIT_SECONDS;
use airlock_proto::message::{
    Answer, Ask, Attested, Call, ErrorCode, Event, Refusal, Reply, Status,
};
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::Phase;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use tokio::sync::{MutexGuard, mpsc};

use self::answers::{answer, over_limit, unreadable};
use self::batches::BatchCall;
use self::creation::Stage;
use super::agent_socket::{AgentSocket, check_uid};
use super::frames::{Broken, Frames};
use super::socket_file::Stream;
use super::{Changes, Daemon};
use crate::exec::source::{Caller, Transfers};
use crate::gate::{Asked, AskedBatch, Change, Created, Gate, Session};

/// How many calls may be waiting at once on one connection.
const MAX_WAITS: usize = 128;
/// How long a cancellation waits for the command to be gone.
const STOPPING: Duration = Duration::from_secs(5);
/// Output that comes this soon is sent in the reply that creates the request, which saves a round trip.
const AT_ONCE: Duration = Duration::from_millis(5);

struct Connection<'a> {
    daemon: &'a Arc<Daemon>,
    socket: &'a AgentSocket,
    session: &'a Session,
    frames: Frames,
    frames_read: u64,
    /// Each gives the id of the call to answer, and how to go on.
    waits: FuturesUnordered<BoxFuture<'a, (u64, Result<AfterWait, Refusal>)>>,
    /// A call whose output is expected at once, and that is not answered yet.
    under_way: Option<(u64, Created)>,
    watching: Option<Changes>,
    /// The catalog as JSON, to tell when it has changed.
    catalog: Arc<[u8]>,
    /// For each open request, how many failed attempts this connection has been told of.
    attempts_reported: HashMap<RequestId, usize>,
    transfers: Transfers,
    /// The needs of those transfers, and the answers to their parts.
    transfer_frames: mpsc::UnboundedReceiver<Answer>,
}

/// What is left of a call when its wait is over.
enum AfterWait {
    Report(RequestId),
    ReportBatch(BatchId),
    Create(Asked, Box<Stage>),
    CreateBatch(BatchCall),
}

pub(super) async fn serve(
    daemon: &Arc<Daemon>,
    socket: &AgentSocket,
    session: Session,
    stream: Stream,
) {
    let mut setup = daemon.subscribe_to_setup();
    let (transfers, transfer_frames) = Transfers::new();
    let mut connection = Connection {
        daemon,
        socket,
        session: &session,
        frames: Frames::new(stream, socket.buffer.clone()),
        frames_read: 0,
        waits: FuturesUnordered::new(),
        under_way: None,
        watching: None,
        attempts_reported: HashMap::new(),
        transfers,
        transfer_frames,
        catalog: daemon.settings().catalog_json(&session.agent),
    };
    while connection.step(&mut setup).await.is_ok() {}
}

/// However the connection ends, its local actions end with it.
impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.daemon.gate(|gate| gate.end_session(self.session));
    }
}

impl<'a> Connection<'a> {
    async fn step(&mut self, setup: &mut Changes) -> Result<(), Broken> {
        // This answer goes first, since a refusal of the whole connection would suggest that nothing was stored.
        if let Some((call, created)) = self.under_way.take() {
            self.daemon
                .await_outcome(self.session, created.id, 0, AT_ONCE)
                .await;
            let turn = self.socket.turn.lock().await;
            let reply = self.acknowledge(&created, Duration::ZERO);
            return self.send_in_turn(Some(answer(call, reply)), turn).await;
        }
        // These go out before more is read, so that a sender who floods can't make them pile up.
        if let Ok(frame) = self.transfer_frames.try_recv() {
            return self.send(frame).await;
        }
        let answer = tokio::select! {
            () = self.daemon.closing.cancelled() => return Err(Broken::Closed),
            line = self.frames.read() => match line {
                Ok(line) => {
                    let turn = self.socket.turn.lock().await;
                    let answer = self.take(&line);
                    drop(line);
                    return self.send_in_turn(answer, turn).await;
                }
                Err(Broken::Closed) => return Err(Broken::Closed),
                Err(broken) => {
                    self.send(over_limit(None, &broken)).await?;
                    return if matches!(broken, Broken::TooLong) { Ok(()) } else { Err(broken) };
                }
            },
            Some((call, then)) = self.waits.next() => {
                let turn = self.socket.turn.lock().await;
                let resumed = then.and_then(|then| self.resume(call, then));
                return self.send_in_turn(resumed.transpose().map(|result| answer(call, result)), turn).await;
            }
            Some(frame) = self.transfer_frames.recv() => Some(frame),
            () = status_change(&mut self.watching, self.session) => Some(Answer::Event(Event::StatusChanged)),
            () = setup.any() => {
                let registry = self.daemon.registry();
                if let Err(refusal) = check_uid(&registry, self.session) {
                    self.send(Answer::Refusal { id: None, refusal }).await?;
                    return Err(Broken::Closed);
                }
                let catalog = self.daemon.settings().catalog_json(&self.session.agent);
                (std::mem::replace(&mut self.catalog, catalog) != self.catalog).then_some(Answer::Event(Event::CatalogChanged))
            }
        };
        self.send_any(answer).await
    }

    /// Lets other agents go before this one's next turn. That turn doesn't wait for the answer to be read.
    async fn send_in_turn(
        &mut self,
        answer: Option<Answer>,
        turn: MutexGuard<'_, ()>,
    ) -> Result<(), Broken> {
        let let_others_in = async move {
            tokio::task::yield_now().await;
            drop(turn);
        };
        tokio::join!(self.send_any(answer), let_others_in).0
    }

    async fn send_any(&mut self, answer: Option<Answer>) -> Result<(), Broken> {
        match answer {
            Some(answer) => self.send(answer).await,
            None => Ok(()),
        }
    }

    /// Gives no answer yet for a call that waits.
    fn take(&mut self, line: &[u8]) -> Option<Answer> {
        self.frames_read += 1;
        match frame::decode::<Call>(line) {
            Ok(Call { id, ask }) => self
                .perform(id, ask)
                .transpose()
                .map(|result| answer(id, result)),
            Err(error) => Some(unreadable(line, &error)),
        }
    }

    fn perform(&mut self, call: u64, ask: Ask) -> Result<Option<Reply>, Refusal> {
        let daemon = self.daemon;
        let session = self.session;
        let registry = daemon.registry();
        check_uid(&registry, session)?;
        let online = daemon.reviewers_online() > 0;
        let message = (call, self.frames_read);
        let can_wait = !matches!(ask, Ask::CreateUnattended { .. });
        let asked = |action, sent| Asked {
            message,
            action,
            sent,
            can_wait,
        };
        Ok(Some(match ask {
            Ask::Status => Reply::Status(Status {
                agent: session.agent.to_string(),
                session_id: session.id.clone(),
                reviewers_online: daemon.reviewers_online(),
                pending: daemon.gate(|gate| gate.pending_count(&session.agent)),
                workspace: registry
                    .folder_access(&session.agent)
                    .map(|access| access.workspace.real.to_string_lossy().into()),
            }),
            Ask::Catalog => Reply::Catalog(registry.catalog(&session.agent)),
            Ask::Create { action, arguments } | Ask::CreateUnattended { action, arguments } => {
                return self.create(call, asked(action, arguments), Stage::New(None));
            }
            Ask::CreateWithSource {
                action,
                arguments,
                working_checkout,
            } => {
                let caller = Caller::new(&self.transfers, call, None, working_checkout);
                return self.create(call, asked(action, arguments), Stage::New(Some(caller)));
            }
            Ask::CreateBatch { steps, options } => {
                let asked = AskedBatch::new(message, steps, options)?;
                return self.create_batch(call, BatchCall::new(asked, &self.transfers, call));
            }
            Ask::Supply { transfer, part } => {
                self.transfers.deliver(call, transfer, part)?;
                return Ok(None);
            }
            Ask::Get {
                id,
                wait_seconds: 0,
            } => Reply::Request(self.get(id)?),
            Ask::Get { wait_seconds, .. } | Ask::GetBatch { wait_seconds, .. }
                if !WAIT_SECONDS.contains(&wait_seconds.into()) =>
            {
                let most = WAIT_SECONDS.end();
                return Err(ErrorCode::InvalidArguments.because(format!(
                    "`wait_seconds` is over the limit of {most}. Wait in several calls."
                )));
            }
            Ask::Get { id, wait_seconds } => {
                let reported = self.attempts_reported.get(&id).copied().unwrap_or(0);
                let outcome = daemon.await_outcome(
                    session,
                    id,
                    reported,
                    Duration::from_secs(wait_seconds.into()),
                );
                return self.answer_later(call, outcome.map(move |()| Ok(AfterWait::Report(id))));
            }
            Ask::GetBatch {
                id,
                wait_seconds: 0,
            } => Reply::Batch(self.get_batch(id)?),
            Ask::GetBatch { id, wait_seconds } => return self.await_batch(call, id, wait_seconds),
            Ask::CancelBatch { id } => {
                daemon.gate(|gate| gate.cancel_batch(session, id))?;
                Reply::Batch(self.get_batch(id)?)
            }
            Ask::Verify { id } => {
                return self.answer_later(
                    call,
                    daemon
                        .verify_for(session, id)
                        .map_ok(move |()| AfterWait::Report(id)),
                );
            }
            Ask::List {
                state,
                limit,
                cursor,
            } => {
                let (requests, next_cursor) = daemon
                    .gate(|gate| gate.list(session, state, limit, cursor.as_deref(), online))?;
                Reply::Requests {
                    requests,
                    next_cursor,
                }
            }
            Ask::Cancel { id } => {
                if daemon.gate(|gate| gate.cancel(session, id))? {
                    let stopped = daemon.await_outcome(session, id, 0, STOPPING);
                    return self
                        .answer_later(call, stopped.map(move |()| Ok(AfterWait::Report(id))));
                }
                Reply::Request(self.get(id)?)
            }
            Ask::Receipts { id } => {
                Reply::Receipts(daemon.gate(|gate| gate.receipts(session, id))?)
            }
            Ask::Watch => {
                self.watching = Some(daemon.subscribe());
                Reply::Watching
            }
        }))
    }

    fn get(&self, id: RequestId) -> Result<Attested, Refusal> {
        let online = self.daemon.reviewers_online() > 0;
        self.daemon.gate(|gate| gate.get(self.session, id, online))
    }

    /// Ends a wait. Only this counts as hearing of a failure, since a client also looks at a request just before it
    /// waits, and doesn't pass that answer on.
    fn report(&mut self, id: RequestId) -> Result<Attested, Refusal> {
        let online = self.daemon.reviewers_online() > 0;
        self.daemon.gate(|gate| {
            let request = gate.get(self.session, id, online)?;
            note_reported(&mut self.attempts_reported, gate, id);
            Ok(request)
        })
    }

    fn resume(&mut self, call: u64, then: AfterWait) -> Result<Option<Reply>, Refusal> {
        check_uid(&self.daemon.registry(), self.session)?;
        match then {
            AfterWait::Report(id) => Ok(Some(Reply::Request(self.report(id)?))),
            AfterWait::ReportBatch(id) => Ok(Some(Reply::Batch(self.report_batch(id)?))),
            AfterWait::CreateBatch(batch) => self.create_batch(call, batch),
            AfterWait::Create(asked, stage) => self.create(call, asked, *stage),
        }
    }

    fn answer_later(
        &mut self,
        call: u64,
        then: impl Future<Output = Result<AfterWait, Refusal>> + Send + 'a,
    ) -> Result<Option<Reply>, Refusal> {
        if self.waits.len() >= MAX_WAITS {
            return Err(ErrorCode::LimitReached.because(format!(
                "This connection is at its limit of {MAX_WAITS} waiting calls. Let one end first."
            )));
        }
        self.waits
            .push(Box::pin(then.map(move |then| (call, then))));
        Ok(None)
    }
}

fn note_reported(reported: &mut HashMap<RequestId, usize>, gate: &Gate, id: RequestId) {
    if let Some(attempts) = gate.failed_attempts(id) {
        reported.retain(|id, _| gate.phase(*id) != Phase::Final);
        reported.insert(id, attempts);
    }
}

async fn status_change(watching: &mut Option<Changes>, session: &Session) {
    let Some(changes) = watching else {
        return std::future::pending().await;
    };
    changes
        .next(|change| match change {
            Change::Request { agent, .. } => *agent == session.agent,
            Change::ReviewersOnline => true,
            Change::Setup => false,
        })
        .await;
}
