//! One agent's folder and socket, and the limits that all its connections share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use airlock_proto::digest::canonical_json;
use airlock_proto::frame;
use airlock_proto::home::{BOUNDARY_FILE, CATALOG_FILE, PUBLIC_KEY_FILE, SOCKET_FILE};
use airlock_proto::limits::AGENT_BUFFER_BYTES;
use airlock_proto::message::{Answer, ErrorCode, Refusal};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;

use super::{SocketFile, agent_connection};
use crate::actions::Registry;
use crate::gate::{Change, Session};
use crate::home::{self, Home, HomeError, Others};
use crate::server::Daemon;

/// Requests of one agent that may wait for a probe at once.
pub(super) const MOST_PREPARING: usize = 4;

pub struct AgentSocket {
    agent: Arc<str>,
    path: PathBuf,
    socket: Mutex<Option<SocketFile>>,
    connections: AtomicUsize,
    /// One permit for each byte of an unfinished frame or an unread reply.
    pub(super) buffer: Arc<Semaphore>,
    /// An agent's calls take turns, so that its many connections weigh no more than another's one.
    pub(super) turn: tokio::sync::Mutex<()>,
    pub(super) preparing: Semaphore,
}

/// Writes what an agent needs besides the socket.
pub fn publish(registry: &Registry, agent: &str, public_key_pem: &str) -> Result<(), HomeError> {
    let folder = registry.home.agent_dir(agent);
    for folder in [folder.parent().unwrap_or(&folder), &folder] {
        home::create_dir(folder, 0o755)?;
        home::open_trusted(folder, Others::MayRead)?;
    }
    home::write_file(
        &folder.join(PUBLIC_KEY_FILE),
        public_key_pem.as_bytes(),
        0o644,
    )?;
    home::write_file(
        &folder.join(BOUNDARY_FILE),
        &canonical_json(&registry.boundary(agent)),
        0o644,
    )?;
    home::write_file(
        &folder.join(CATALOG_FILE),
        &canonical_json(&registry.catalog(agent)),
        0o644,
    )
}

impl AgentSocket {
    pub fn open(daemon: &Arc<Daemon>, home: &Home, agent: &str) -> Result<Arc<Self>, HomeError> {
        let door = Arc::new(Self {
            agent: agent.into(),
            path: home.agent_dir(agent).join(SOCKET_FILE),
            socket: Mutex::new(None),
            connections: 0.into(),
            buffer: Arc::new(Semaphore::new(AGENT_BUFFER_BYTES)),
            turn: tokio::sync::Mutex::new(()),
            preparing: Semaphore::new(MOST_PREPARING),
        });
        let (daemon, welcoming) = (daemon.clone(), door.clone());
        // Anyone may knock. The peer's uid decides who gets in.
        let socket = SocketFile::listen(&door.path, 0o666, move |stream, uid| {
            welcoming.welcome(&daemon, stream, uid)
        })?;
        door.set_socket(Some(socket));
        Ok(door)
    }

    pub fn close(&self) {
        self.set_socket(None);
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    fn set_socket(&self, socket: Option<SocketFile>) {
        if let Ok(mut slot) = self.socket.lock() {
            *slot = socket;
        }
    }

    fn welcome(self: &Arc<Self>, daemon: &Arc<Daemon>, stream: UnixStream, uid: u32) {
        let session = Session {
            agent: self.agent.clone(),
            uid,
            id: format!("ses_{}", uuid::Uuid::new_v4().simple()),
        };
        let registry = daemon.registry();
        if let Err(refusal) = admit(&registry, &session).and_then(|()| self.has_room(&registry)) {
            tracing::debug!(agent = &*self.agent, uid, "refused a connection: {refusal}");
            // A new socket's buffer is empty, so this can't block.
            if let (Ok(mut stream), Ok(line)) = (
                stream.into_std(),
                frame::encode(&Answer::Refusal { id: None, refusal }),
            ) {
                let _ = stream.write_all(&line);
            }
            return;
        }
        let visit = Visit::begin(self, daemon);
        tokio::spawn(async move {
            agent_connection::serve(&visit.daemon, &visit.door, session, stream).await;
            drop(visit)
        });
    }

    fn has_room(&self, registry: &Registry) -> Result<(), Refusal> {
        let limit = registry.config.limits.max_connections.0;
        if self.connections() < limit {
            return Ok(());
        }
        Err(ErrorCode::LimitReached.because(format!(
            "This agent is at its limit of {limit} connections. Close one, then try again."
        )))
    }
}

/// Checked at the connection and again at each call, since a reload may have changed the answer.
pub(super) fn admit(registry: &Registry, session: &Session) -> Result<(), Refusal> {
    if registry
        .agent(&session.agent)
        .is_some_and(|agent| agent.uids.contains(&session.uid))
    {
        return Ok(());
    }
    let Session { uid, agent, .. } = session;
    Err(ErrorCode::NotPermitted.because(format!(
        "uid {uid} may not connect as agent {agent}. Tell the user."
    )))
}

/// Counts a connection for as long as it lasts.
struct Visit {
    door: Arc<AgentSocket>,
    daemon: Arc<Daemon>,
}

impl Visit {
    fn begin(door: &Arc<AgentSocket>, daemon: &Arc<Daemon>) -> Self {
        if door.connections.fetch_add(1, Ordering::Relaxed) == 0 {
            daemon.announce(Change::Setup);
        }
        Self {
            door: door.clone(),
            daemon: daemon.clone(),
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if self.door.connections.fetch_sub(1, Ordering::Relaxed) == 1 {
            self.daemon.announce(Change::Setup);
        }
    }
}
