//! Starts and stops the daemon.

use std::panic::resume_unwind;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::page_port::PortError;
use super::{Core, Daemon, ServePage, SocketFile, lock};
use crate::config::ConfigError;
use crate::exec::push;
use crate::gate::Gate;
use crate::home::{Home, HomeError, HomeLock};
use crate::os::{self, SystemClock};
use crate::policy::Settings;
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
#[derive(Clone, Copy)]
pub enum Sockets {
    /// The agents' sockets and the reviewers'. If the page is turned on, this function serves it.
    All(ServePage),
    /// For one command that manages reviewers while no daemon runs.
    ReviewersOnly,
}

/// A daemon on threads of its own. Dropping this stops it.
pub struct Running {
    group_socket: Option<SocketFile>,
    daemon: Arc<Daemon>,
    runtime: Runtime,
}

impl Running {
    pub fn start(home: &Home, sockets: Sockets) -> Result<Self, StartError> {
        Self::start_on(runtime()?, home, sockets)
    }

    /// Reloads on SIGHUP, and returns on SIGTERM or SIGINT.
    pub fn serve(home: &Home, serve_page: ServePage) -> Result<(), StartError> {
        let runtime = runtime()?;
        // The signals are caught before any socket opens, since whoever sees a socket may send one at once.
        let listen = |kind| runtime.block_on(async { signal(kind) });
        let mut hangup = listen(SignalKind::hangup())?;
        let mut terminate = listen(SignalKind::terminate())?;
        let mut interrupt = listen(SignalKind::interrupt())?;
        let running = Self::start_on(runtime, home, Sockets::All(serve_page))?;
        tracing::info!("ready: serving {}", home.root().display());
        running.runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = hangup.recv() => {
                        if running.daemon.reload().is_ok() {
                            tokio::spawn(running.daemon.clone().check_gh_login());
                        }
                    }
                    _ = terminate.recv() => return Ok(()),
                    _ = interrupt.recv() => return Ok(()),
                }
            }
        })
    }

    /// Leaves out the notice about unconfined agents. The demo's agent is its own, and its home holds no login.
    pub fn trust_agents_of_own_user(&self) {
        lock(&self.daemon.unconfined).are_trusted = true;
    }

    fn start_on(runtime: Runtime, home: &Home, sockets: Sockets) -> Result<Self, StartError> {
        os::hide_memory()?;
        os::return_freed_memory();
        let daemon = Arc::new(Daemon::open(home, sockets)?);
        let mut running = Self {
            group_socket: None,
            daemon: daemon.clone(),
            runtime,
        };
        let inside = running.runtime.enter();
        if let Sockets::All(_) = sockets {
            let registry = daemon.registry();
            daemon.forget_unconfined_requests();
            daemon.listen_for(&daemon.settings(), || {})?;
            tokio::spawn(daemon.clone().check_gh_login());
            for id in daemon.gate(|gate| gate.unverified()) {
                daemon.verify_first(id);
            }
            if let Some(reviewers) = &registry.config.reviewers {
                running.group_socket = Some(daemon.open_group_socket(reviewers)?);
            }
        }
        daemon.open_reviewer_socket()?;
        tokio::spawn(daemon.follow_gate());
        drop(inside);
        Ok(running)
    }
}

impl Daemon {
    fn open(home: &Home, sockets: Sockets) -> Result<Self, StartError> {
        home.require_set_up()?;
        let home_lock = home.lock()?;
        // Opening the gate mostly waits for the disk, and loading the settings for the processor.
        let (share, shared) = mpsc::channel();
        let (settings, opened) = thread::scope(|scope| {
            let opening = scope.spawn(|| open_gate(home, home_lock, shared));
            let settings = load_settings(home, share);
            (settings, opening.join())
        });
        let settings = settings?;
        let (gate, public_key_pem) = opened.unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(Self {
            announcer: gate.announcer(),
            core: Core::new(gate).into(),
            settings: settings.into(),
            public_key_pem,
            sockets,
            executor: Default::default(),
            new_work: Default::default(),
            reloading: Default::default(),
            agent_sockets: Default::default(),
            reviewer_socket: Default::default(),
            page: Default::default(),
            health: Default::default(),
            unconfined: Default::default(),
            notify_queues: Default::default(),
            reviewers_online: 0.into(),
            hashing: Semaphore::new(1),
            searching: Semaphore::new(1),
            verifying: Semaphore::new(8),
            fetching_subjects: Semaphore::new(super::subjects::MAX_PROBES).into(),
            rechecking_login: Semaphore::new(2).into(),
            runs: Arc::default(),
            closing: CancellationToken::new(),
            stop_runs: CancellationToken::new(),
        })
    }
}

/// Shares the settings once they have passed every check, and encodes the catalogs while the gate records them.
fn load_settings(
    home: &Home,
    share: mpsc::Sender<Arc<Settings>>,
) -> Result<Arc<Settings>, ConfigError> {
    let settings = Arc::new(Settings::load(home)?);
    // An error only means that the store could not be opened.
    let _ = share.send(settings.clone());
    settings.catalogs();
    Ok(settings)
}

/// Also gives the public key in PEM form. If no settings come, nothing is written.
fn open_gate(
    home: &Home,
    lock: HomeLock,
    settings: mpsc::Receiver<Arc<Settings>>,
) -> Result<(Gate, String), StartError> {
    let store = Store::open(home, lock)?;
    for (name, _) in store.accounts()?.faulty {
        tracing::error!(reviewer = ?name, "the stored account can't be used and is set aside; run `airlock-trusted doctor`");
    }
    let public_key_pem = store.public_key_pem()?;
    let settings = settings.recv().map_err(io::Error::other)?;
    let mut gate = Gate::open(store, settings, Box::new(SystemClock))?;
    push::sweep(home, &gate.open_preparations()?);
    Ok((gate, public_key_pem))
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
        for socket in std::mem::take(&mut *lock(&daemon.agent_sockets)).values() {
            socket.close();
        }
        *lock(&daemon.page) = None;
        *lock(&daemon.reviewer_socket) = None;
        tracing::info!("stopped");
    }
}
