//! One agent's connection: create, observe, withdraw.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::catalog::Catalog;
use airlock_proto::frame::{self, FrameError};
use airlock_proto::limits::{DEFAULT_WAIT_SECONDS, WAIT_SECONDS};
use airlock_proto::message::{Answer, Ask, Attested, Call, ErrorCode, Event, Refusal, Reply, Status};
use airlock_proto::request::RequestId;
use airlock_proto::text::excerpt;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::net::UnixStream;

use super::door::{Door, admit};
use super::frames::{Broken, Frames};
use crate::daemon::{Changes, Daemon};
use crate::gate::{Change, Session};

/// Calls that may be waiting at once on one connection.
const MOST_WAITS: usize = 128;

struct Connection<'a> {
    daemon: &'a Arc<Daemon>,
    door: &'a Door,
    session: &'a Session,
    frames: Frames,
    frames_read: u64,
    /// Each gives the call to answer and the request that it is about.
    waits: FuturesUnordered<BoxFuture<'a, (u64, RequestId)>>,
    watching: Option<Changes>,
    catalog: Catalog,
}

pub(super) async fn serve(daemon: &Arc<Daemon>, door: &Door, session: Session, stream: UnixStream) {
    let mut setup = daemon.subscribe();
    let mut connection = Connection {
        daemon,
        door,
        session: &session,
        frames: Frames::new(stream, door.buffer.clone()),
        frames_read: 0,
        waits: FuturesUnordered::new(),
        watching: None,
        catalog: daemon.registry().catalog(&session.agent),
    };
    while connection.step(&mut setup).await.is_ok() {}
}

impl<'a> Connection<'a> {
    async fn step(&mut self, setup: &mut Changes) -> Result<(), Broken> {
        let answer = tokio::select! {
            () = self.daemon.closing().cancelled() => return Err(Broken::Closed),
            line = self.frames.read() => match line {
                Ok(line) => {
                    let _turn = self.door.turn.lock().await;
                    let answer = self.take(&line);
                    tokio::task::yield_now().await;
                    answer
                }
                Err(Broken::Closed) => return Err(Broken::Closed),
                Err(broken) => {
                    self.send(over_limit(None, &broken)).await?;
                    return if matches!(broken, Broken::TooLong) { Ok(()) } else { Err(broken) };
                }
            },
            Some((call, id)) = self.waits.next() => {
                let _turn = self.door.turn.lock().await;
                Some(answer(call, admit(&self.daemon.registry(), self.session).and_then(|()| self.get(id)).map(Reply::Request)))
            }
            () = status_change(&mut self.watching, self.session) => Some(Answer::Event(Event::StatusChanged)),
            () = setup.next(|change| matches!(change, Change::Setup)) => {
                let registry = self.daemon.registry();
                if let Err(refusal) = admit(&registry, self.session) {
                    self.send(Answer::Refusal { id: None, refusal }).await?;
                    return Err(Broken::Closed);
                }
                let catalog = registry.catalog(&self.session.agent);
                (std::mem::replace(&mut self.catalog, catalog) != self.catalog).then_some(Answer::Event(Event::CatalogChanged))
            }
        };
        match answer {
            Some(answer) => self.send(answer).await,
            None => Ok(()),
        }
    }

    /// Gives no answer yet for a call that waits.
    fn take(&mut self, line: &[u8]) -> Option<Answer> {
        self.frames_read += 1;
        match frame::decode::<Call>(line) {
            Ok(Call { id, ask }) => self.perform(id, ask).transpose().map(|result| answer(id, result)),
            Err(error) => Some(unreadable(line, &error)),
        }
    }

    fn perform(&mut self, call: u64, ask: Ask) -> Result<Option<Reply>, Refusal> {
        let (daemon, session) = (self.daemon, self.session);
        let registry = daemon.registry();
        admit(&registry, session)?;
        let online = daemon.reviewers_online() > 0;
        Ok(Some(match ask {
            Ask::Status => Reply::Status(Status {
                agent: session.agent.to_string(),
                session_id: session.id.clone(),
                reviewers_online: daemon.reviewers_online(),
                pending: daemon.gate(|gate| gate.pending_count(&session.agent)),
                workspace: None,
            }),
            Ask::Catalog => Reply::Catalog(registry.catalog(&session.agent)),
            Ask::Create { action, arguments } => {
                let created =
                    daemon.gate(|gate| gate.create(session, (call, self.frames_read), &action, &arguments))?;
                let wait_seconds = created.wait_seconds.unwrap_or(if online { DEFAULT_WAIT_SECONDS } else { 0 });
                let unread = |_| {
                    let id = created.id;
                    ErrorCode::Unavailable
                        .because(format!("{id} was stored, but can't be read back. Don't ask again; tell the user."))
                };
                Reply::Created { request: self.get(created.id).map_err(unread)?, wait_seconds }
            }
            Ask::Get { id, wait_seconds: 0 } => Reply::Request(self.get(id)?),
            Ask::Get { id, wait_seconds } => return self.wait(call, id, wait_seconds).map(|()| None),
            Ask::List { state, limit, cursor } => {
                let (requests, next_cursor) =
                    daemon.gate(|gate| gate.list(session, state, limit, cursor.as_deref(), online))?;
                Reply::Requests { requests, next_cursor }
            }
            Ask::Cancel { id } => {
                daemon.gate(|gate| gate.cancel(session, id))?;
                Reply::Request(self.get(id)?)
            }
            Ask::Receipts { id } => Reply::Receipts(daemon.gate(|gate| gate.receipts(session, id))?),
            Ask::Watch => {
                self.watching = Some(daemon.subscribe());
                Reply::Watching
            }
        }))
    }

    fn get(&self, id: RequestId) -> Result<Attested, Refusal> {
        self.daemon.gate(|gate| gate.get(self.session, id, self.daemon.reviewers_online() > 0))
    }

    fn wait(&mut self, call: u64, id: RequestId, seconds: u32) -> Result<(), Refusal> {
        if !WAIT_SECONDS.contains(&seconds.into()) {
            let most = WAIT_SECONDS.end();
            return Err(ErrorCode::InvalidArguments
                .because(format!("`wait_seconds` is over the limit of {most}. Wait in several calls.")));
        }
        if self.waits.len() >= MOST_WAITS {
            return Err(ErrorCode::LimitReached.because(format!(
                "This connection is at its limit of {MOST_WAITS} waiting calls. Let one end first."
            )));
        }
        let (daemon, session) = (self.daemon, self.session);
        self.waits.push(Box::pin(async move {
            let settled = daemon.wait_while(id, |gate| gate.is_awaited(session, id));
            let _ = tokio::time::timeout(Duration::from_secs(seconds.into()), settled).await;
            (call, id)
        }));
        Ok(())
    }

    async fn send(&mut self, answer: Answer) -> Result<(), Broken> {
        let (id, is_creation) = match &answer {
            Answer::Reply { id, reply } => (Some(*id), matches!(**reply, Reply::Created { .. })),
            _ => (None, false),
        };
        let line = frame::encode(&answer);
        drop(answer);
        let written = match line {
            Ok(line) if is_creation => self.frames.write_unbudgeted(&line).await,
            Ok(line) => self.frames.write(&line).await,
            Err(_) => Err(Broken::TooLong),
        };
        match written {
            Err(broken @ (Broken::TooLong | Broken::OverBudget)) => {
                self.frames.write(&frame::encode(&over_limit(id, &broken)).map_err(|_| Broken::Closed)?).await
            }
            written => written,
        }
    }
}

async fn status_change(watching: &mut Option<Changes>, session: &Session) {
    let Some(changes) = watching else { return std::future::pending().await };
    changes
        .next(|change| match change {
            Change::Request { agent, .. } => *agent == session.agent,
            Change::ReviewersOnline => true,
            Change::Setup => false,
        })
        .await;
}

fn answer(id: u64, result: Result<Reply, Refusal>) -> Answer {
    match result {
        Ok(reply) => Answer::Reply { id, reply: reply.into() },
        Err(refusal) => Answer::Refusal { id: Some(id), refusal },
    }
}

fn over_limit(id: Option<u64>, broken: &Broken) -> Answer {
    Answer::Refusal { id, refusal: ErrorCode::LimitReached.because(format!("Refused: {broken}.")) }
}

/// Names the call if it can, so that the requester doesn't go on waiting for it.
fn unreadable(line: &[u8], error: &FrameError) -> Answer {
    #[derive(serde::Deserialize)]
    struct OnlyId {
        id: u64,
    }
    let refusal = match error {
        // The parser's message repeats the input, which may be of any length.
        FrameError::Malformed(cause) => ErrorCode::InvalidArguments.because(format!(
            "This is not a call that a requester can make ({}). Use airlock-mcp or airlock of the daemon's version.",
            excerpt(&cause.to_string())
        )),
        limit => ErrorCode::LimitReached.because(format!("Refused: {limit}.")),
    };
    Answer::Refusal { id: serde_json::from_slice::<OnlyId>(line).ok().map(|only| only.id), refusal }
}
