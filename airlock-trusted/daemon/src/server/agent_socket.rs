//! One agent's socket, and the limits that all its connections share.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use airlock_proto::frame;
use airlock_proto::home::SOCKET_FILE;
use airlock_proto::limits::AGENT_BUFFER_BYTES;
use airlock_proto::message::{Answer, ErrorCode, Refusal};
use tokio::sync::Semaphore;

use super::socket_file::{BoundSocket, SocketFile, Stream};
use super::{Daemon, agent_connection, lock};
use crate::actions::Registry;
use crate::gate::{Change, Session};
use crate::home::{Home, HomeError};

/// How many requests of one agent may wait for a probe at once.
pub(super) const MAX_PREPARING: usize = 4;

pub(super) struct AgentSocket {
    agent: Arc<str>,
    path: PathBuf,
    file: Mutex<Option<SocketFile>>,
    connections: AtomicUsize,
    /// It has one permit for each byte of an unfinished frame or an unread reply.
    pub buffer: Arc<Semaphore>,
    /// An agent's calls take turns, so that its many connections weigh no more than another agent's one.
    pub turn: tokio::sync::Mutex<()>,
    pub preparing: Semaphore,
}

impl AgentSocket {
    pub fn new(home: &Home, agent: &str) -> Self {
        Self {
            agent: agent.into(),
            path: home.agent_dir(agent).join(SOCKET_FILE),
            file: Mutex::new(None),
            connections: 0.into(),
            buffer: Arc::new(Semaphore::new(AGENT_BUFFER_BYTES)),
            turn: tokio::sync::Mutex::new(()),
            preparing: Semaphore::new(MAX_PREPARING),
        }
    }

    pub fn bind_if_missing(&self) -> Result<Option<BoundSocket>, HomeError> {
        if lock(&self.file)
            .as_ref()
            .is_some_and(SocketFile::is_present)
        {
            return Ok(None);
        }
        // Anyone may connect, and then the peer's uid decides whether they may stay.
        BoundSocket::bind(&self.path, 0o666).map(Some)
    }

    pub fn accept_on(self: &Arc<Self>, bound: BoundSocket, daemon: &Arc<Daemon>) {
        let socket = self.clone();
        let daemon = daemon.clone();
        *lock(&self.file) =
            Some(bound.accept(move |stream, uid| socket.on_connection(&daemon, stream, uid)));
    }

    pub fn close(&self) {
        *lock(&self.file) = None;
    }

    pub fn agent(&self) -> &str {
        &self.agent
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    fn on_connection(self: &Arc<Self>, daemon: &Arc<Daemon>, stream: Stream, uid: u32) {
        let session = Session {
            agent: self.agent.clone(),
            uid,
            id: format!("ses_{}", uuid::Uuid::new_v4().simple()),
        };
        let registry = daemon.registry();
        if let Err(refusal) =
            check_uid(&registry, &session).and_then(|()| self.check_room(&registry))
        {
            tracing::debug!(agent = &*self.agent, uid, "refused a connection: {refusal}");
            // A new socket's buffer is empty, so the line fits without waiting.
            if let Ok(line) = frame::encode(&Answer::Refusal { id: None, refusal }) {
                let _ = rustix::io::write(&stream, &line);
            }
            return;
        }
        let counted = CountedConnection::new(self, daemon);
        let unconfined = daemon.note_if_unconfined(&stream, &session);
        tokio::spawn(async move {
            agent_connection::serve(&counted.daemon, &counted.socket, session, stream).await;
            drop(unconfined);
            drop(counted)
        });
    }

    fn check_room(&self, registry: &Registry) -> Result<(), Refusal> {
        let limit = registry.config.limits.max_connections.0;
        if self.connections() < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} connections. Close one, then try again."
        )))
    }
}

/// This is checked at the connection and again at each call, since a reload may have changed the answer.
pub(super) fn check_uid(registry: &Registry, session: &Session) -> Result<(), Refusal> {
    let Session { uid, agent, .. } = session;
    if registry
        .agent(agent)
        .is_some_and(|agent| agent.uids.contains(uid))
    {
        return Ok(());
    }
    Err(ErrorCode::NotPermitted.because(format!(
        "uid {uid} may not connect as agent {agent}. Tell the user."
    )))
}

/// Counts a connection for as long as it lasts.
struct CountedConnection {
    socket: Arc<AgentSocket>,
    daemon: Arc<Daemon>,
}

impl CountedConnection {
    fn new(socket: &Arc<AgentSocket>, daemon: &Arc<Daemon>) -> Self {
        if socket.connections.fetch_add(1, Ordering::Relaxed) == 0 {
            daemon.announce(Change::Setup);
        }
        Self {
            socket: socket.clone(),
            daemon: daemon.clone(),
        }
    }
}

impl Drop for CountedConnection {
    fn drop(&mut self) {
        if self.socket.connections.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.daemon.announce(Change::Setup);
        }
    }
}
