//! Talks to the daemon over one shared connection, which is opened on first use and reopened after
//! it is lost.

mod batches;
mod calls;
mod error;
mod guarded_tty;
mod session;
mod steps;
mod supply;
mod view;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::time::Duration;

use airlock_proto::catalog::Catalog;
use airlock_proto::home::{CATALOG_FILE, PUBLIC_KEY_FILE};
use airlock_proto::ledger::PublicKey;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, Notify};

use crate::key_file;
pub use calls::{COMMON_OPTIONS, Created, DaemonStatus, Page};
pub use error::LinkError;
pub use session::Session;
pub use steps::read_steps;
pub use view::{View, awaits_verdict, needs_another_request};

pub struct Link {
    socket: PathBuf,
    session: Mutex<Option<Session>>,
    opened: Notify,
    /// The text that the key's file had last, and the key in it. Parsing takes as long as checking a signature.
    last_key: std::sync::Mutex<Option<(String, PublicKey)>>,
}

impl Link {
    /// Creates the link. The socket is not opened until the first call.
    pub fn new(socket: PathBuf) -> Self {
        Self {
            socket,
            session: Mutex::new(None),
            opened: Notify::new(),
            last_key: Default::default(),
        }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Returns the current session, and opens a new one if there is none or it has closed.
    pub async fn session(&self) -> Result<Session, LinkError> {
        let mut current = self.session.lock().await;
        if let Some(session) = current.as_ref()
            && session.is_open()
        {
            return Ok(session.clone());
        }
        let session = Session::open(&self.socket).await?;
        self.opened.notify_waiters();
        Ok(current.insert(session).clone())
    }

    /// Waits until another call opens a new session.
    pub async fn reopened(&self) {
        self.opened.notified().await;
    }

    /// Reads the copy of the catalog that the daemon last wrote beside its socket.
    pub fn cached_catalog(&self) -> Option<Catalog> {
        self.read_cached()
    }

    /// Whether that copy has this action. The schemas are skipped, since servers' can be large.
    pub fn has_cached_action(&self, name: &str) -> bool {
        #[derive(Deserialize)]
        struct Names {
            actions: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        self.read_cached::<Names>()
            .is_some_and(|catalog| catalog.actions.iter().any(|action| action.name == name))
    }

    fn read_cached<T: DeserializeOwned>(&self) -> Option<T> {
        let json = std::fs::read(self.socket.with_file_name(CATALOG_FILE)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Reads the daemon's public key. The file is read each time, so replacing it needs no restart.
    pub fn key(&self) -> Result<PublicKey, LinkError> {
        let path = self.socket.with_file_name(PUBLIC_KEY_FILE);
        key_file::read(&path).and_then(|pem| self.parse_key(pem)).map_err(|cause| {
            LinkError::Untrusted(format!(
                "No receipt can be checked, because {} can't be used: {cause}. The daemon writes it when it starts.",
                path.display()
            ))
        })
    }

    fn parse_key(&self, pem: String) -> io::Result<PublicKey> {
        let mut last = self.last_key.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, key)) = last.as_ref().filter(|(known, _)| *known == pem) {
            return Ok(key.clone());
        }
        let key = key_file::parse(&pem)?;
        *last = Some((pem, key.clone()));
        Ok(key)
    }
}

/// Exponential backoff between attempts to reach a daemon that is down.
#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub async fn pause(&mut self) {
        self.0 = (self.0 * 2).clamp(Duration::from_millis(50), Duration::from_secs(2));
        tokio::time::sleep(self.0).await;
    }
}
