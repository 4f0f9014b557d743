//! Starts, reloads and stops the daemon.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Daemon, lock};
use crate::actions::Registry;
use crate::config::ConfigError;
use crate::gate::{Change, Gate, SystemClock};
use crate::home::{Home, HomeError};
use crate::os;
use crate::review::page::{Page, Port, PortError};
use crate::server::{self, AgentSocket, SocketFile};
use crate::store::{Store, StoreError};

/// How long runs may go on after a stop was asked for.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Port(#[from] PortError),
    #[error("the daemon could not start ({0}). Check the limits on threads and open files.")]
    System(#[from] io::Error),
}

/// Which sockets to open.
#[derive(Clone, Copy, PartialEq)]
pub enum Sockets {
    All,
    /// For one command that manages reviewers while no daemon runs.
    ReviewersOnly,
}

/// A daemon on threads of its own. Dropping this stops it.
pub struct Running {
    _reviewer_socket: SocketFile,
    _group_socket: Option<SocketFile>,
    daemon: Arc<Daemon>,
    runtime: Runtime,
}

impl Running {
    pub fn start(home: &Home, doors: Sockets) -> Result<Self, StartError> {
        Self::start_on(runtime()?, home, doors)
    }

    /// Reloads on SIGHUP, and returns on SIGTERM or SIGINT.
    pub fn serve(home: &Home) -> Result<(), StartError> {
        let runtime = runtime()?;
        // Before any socket opens, since whoever sees one may signal at once.
        let listen = |kind| runtime.block_on(async { signal(kind) });
        let (mut hangup, mut terminate) = (
            listen(SignalKind::hangup())?,
            listen(SignalKind::terminate())?,
        );
        let mut interrupt = listen(SignalKind::interrupt())?;
        let running = Self::start_on(runtime, home, Sockets::All)?;
        tracing::info!("ready: serving {}", home.root().display());
        running.runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = hangup.recv() => {
                        if running.daemon.reload().is_ok() {
                            tokio::spawn(running.daemon.clone().check_login());
                        }
                    }
                    _ = terminate.recv() => return Ok(()),
                    _ = interrupt.recv() => return Ok(()),
                }
            }
        })
    }

    fn start_on(runtime: Runtime, home: &Home, doors: Sockets) -> Result<Self, StartError> {
        os::hide_memory()?;
        os::return_freed_memory();
        home.require_set_up()?;
        let home_lock = home.lock()?;
        let registry = Registry::load(home)?;
        let mut gate = Gate::open(
            Store::open(home, home_lock)?,
            registry,
            Box::new(SystemClock),
        )?;
        crate::exec::push::sweep(home, &gate.open_pins()?);

        let _inside = runtime.enter();
        let daemon = Arc::new(Daemon {
            changes: gate.changes(),
            gate: gate.into(),
            executor: Default::default(),
            doors: Default::default(),
            page: Default::default(),
            health: Default::default(),
            lanes: Default::default(),
            reviewers_online: 0.into(),
            hashing: Semaphore::new(1),
            verifying: Semaphore::new(8),
            runs: Arc::default(),
            closing: CancellationToken::new(),
            stop_runs: CancellationToken::new(),
        });
        if doors == Sockets::All {
            daemon.listen(&daemon.registry())?;
            tokio::spawn(daemon.clone().check_login());
            tokio::spawn(daemon.clone().pass_on_news());
            daemon
                .gate(|gate| gate.unverified())
                .into_iter()
                .for_each(|id| daemon.verify_first(id));
        }
        let registry = daemon.registry();
        let group = registry
            .config
            .reviewers
            .as_ref()
            .filter(|_| doors == Sockets::All);
        let _group_socket = group
            .map(|group| server::open_to_group(&daemon, group))
            .transpose()?;
        let _reviewer_socket = server::open_to_reviewers(&daemon, home)?;
        tokio::spawn(daemon.clone().keep_time());
        Ok(Self {
            _reviewer_socket,
            _group_socket,
            daemon,
            runtime,
        })
    }
}

/// While one thread waits for the disk, the other keeps reading and answering.
fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
}

impl Drop for Running {
    fn drop(&mut self) {
        let daemon = &self.daemon;
        daemon.closing.cancel();
        self.runtime.block_on(async {
            let finished = tokio::time::timeout(GRACE, daemon.runs.write())
                .await
                .is_ok();
            daemon.stop_runs.cancel();
            if !finished {
                drop(daemon.runs.write().await);
            }
        });
        std::mem::take(&mut *lock(&daemon.doors))
            .values()
            .for_each(|door| door.close());
        lock(&daemon.page).take();
        tracing::info!("stopped");
    }
}

impl Daemon {
    /// Takes up the files as they are now. If they are wrong, the old configuration stays in force.
    pub fn reload(self: &Arc<Self>) -> Result<(), StartError> {
        let loaded = Registry::load(&self.registry().home).map_err(StartError::from);
        let reloaded = loaded.and_then(|registry| {
            self.listen(&registry)?;
            self.gate(|gate| gate.reload(Arc::new(registry)));
            Ok(())
        });
        match &reloaded {
            Ok(()) => tracing::info!("reloaded the configuration"),
            Err(error) => {
                tracing::error!(
                    "the configuration was not reloaded, and the old one stays in force: {error}"
                )
            }
        }
        lock(&self.health).reload_error = reloaded.as_ref().err().map(ToString::to_string);
        self.close_unlisted_doors();
        self.announce(Change::Setup);

        reloaded
    }

    /// The page's port is taken first and served last, so that a failure leaves the page as it was.
    fn listen(self: &Arc<Self>, registry: &Registry) -> Result<(), StartError> {
        let mut page = lock(&self.page);
        let held = page.as_ref().map(|page| &page.port);
        let port = |number| {
            held.filter(|port| port.number == number)
                .cloned()
                .map_or_else(|| Port::bind(number), Ok)
        };
        let wanted = match &registry.config.web {
            Some(web) => Some((port(web.port())?, web.origin())),
            None => None,
        };
        self.open_doors(registry)?;
        // Logins end with the address, since whoever gets it next could read their secrets.
        let address = wanted.as_ref().map(|(port, origin)| (port.number, origin));
        if address != page.as_ref().map(|page| (page.port.number, &page.origin)) {
            *page = wanted.map(|(port, origin)| Page::serve(self, port, origin));
        }
        Ok(())
    }

    fn open_doors(self: &Arc<Self>, registry: &Registry) -> Result<(), StartError> {
        let public_key = self.gate(|gate| gate.public_key_pem())?;
        let mut doors = lock(&self.doors);
        for agent in registry.config.agents.keys() {
            server::publish(registry, agent, &public_key)?;
            if !doors.contains_key(&**agent) {
                doors.insert(
                    agent.to_string(),
                    AgentSocket::open(self, &registry.home, agent)?,
                );
            }
        }
        Ok(())
    }

    fn close_unlisted_doors(&self) {
        let registry = self.registry();
        lock(&self.doors)
            .extract_if(.., |agent, _| registry.agent(agent).is_none())
            .for_each(|(_, door)| door.close());
    }
}
