//! Puts new settings in force. All that can fail is done first, so that a failure changes nothing.

use std::sync::Arc;

use airlock_proto::reviewer::{Rejection, RejectionCode};

use super::agent_socket::AgentSocket;
use super::reviewer_session::on_blocking_thread;
use super::socket_file::BoundSocket;
use super::{AgentFolder, Daemon, StartError, lock};
use crate::gate::Change;
use crate::policy::Settings;

/// What one agent gets once every agent is ready.
struct StagedAgent {
    socket: Arc<AgentSocket>,
    /// This is there if the agent had no socket file. It is dropped before its folder.
    bound: Option<BoundSocket>,
    folder: AgentFolder,
}

impl Daemon {
    /// Reads the files again. If they are wrong, the old configuration stays in force.
    pub(super) fn reload(self: &Arc<Self>) -> Result<(), StartError> {
        let reloaded = self.load_and_apply();
        match &reloaded {
            Ok(()) => tracing::info!("reloaded the configuration"),
            Err(error) => tracing::error!(
                "the configuration was not reloaded, and the old one stays in force: {error}"
            ),
        }
        lock(&self.health).reload_error = reloaded.as_ref().err().map(ToString::to_string);
        self.announce(Change::Setup);
        reloaded
    }

    /// The files are read on a thread that serves no connection, so that nobody else waits for them.
    pub(super) async fn reload_on_request(self: &Arc<Self>) -> Result<(), Rejection> {
        let daemon = self.clone();
        on_blocking_thread(move || daemon.reload())
            .await?
            .map_err(|error| {
                RejectionCode::Invalid
                    .because(format!("The old configuration stays in force: {error}"))
            })
    }

    fn load_and_apply(self: &Arc<Self>) -> Result<(), StartError> {
        let _turn = lock(&self.reloading);
        self.open_reviewer_socket()?;
        let settings = Arc::new(Settings::load(&self.registry().home)?);
        self.listen_for(&settings, || {
            self.gate(|gate| {
                *lock(&self.settings) = settings.clone();
                gate.reload(settings.clone());
            });
            self.executor.servers.retire_outdated(&settings.registry);
            for warning in settings.registry.name_clashes() {
                tracing::warn!("{warning}");
            }
        })
    }

    /// Makes the agents' folders and sockets, and the page, what the settings say.
    /// `when_certain` is called once nothing can fail any more, before any new socket accepts.
    pub(super) fn listen_for(
        self: &Arc<Self>,
        settings: &Settings,
        when_certain: impl FnOnce(),
    ) -> Result<(), StartError> {
        let registry = &settings.registry;
        let web = registry.config.web.as_ref();
        let page_address = web.map(|web| self.reserve_page_address(web)).transpose()?;
        let mut staged = Vec::new();
        for agent in registry.agent_names() {
            staged.push(self.stage_agent(settings, agent)?);
        }
        let mut sockets = Vec::new();
        for agent in staged {
            // Only renames are left. Stopping at one that fails would leave the earlier agents with rejected files.
            if let Err(error) = agent.folder.commit() {
                tracing::error!("an agent's files are out of date until the next reload: {error}");
            }
            sockets.push((agent.socket, agent.bound));
        }

        when_certain();
        let mut open = lock(&self.agent_sockets);
        for (_, socket) in open.extract_if(.., |agent, _| registry.agent(agent).is_none()) {
            socket.close();
        }
        for (socket, bound) in sockets {
            if let Some(bound) = bound {
                socket.accept_on(bound, self);
            }
            open.insert(socket.agent().to_owned(), socket);
        }
        drop(open);
        self.serve_page_at(page_address);
        Ok(())
    }

    fn stage_agent(&self, settings: &Settings, agent: &str) -> Result<StagedAgent, StartError> {
        let folder = AgentFolder::draft(settings, agent, &self.public_key_pem)?;
        let existing = lock(&self.agent_sockets).get(agent).cloned();
        let socket =
            existing.unwrap_or_else(|| Arc::new(AgentSocket::new(&settings.registry.home, agent)));
        let bound = socket.bind_if_missing()?;
        Ok(StagedAgent {
            socket,
            bound,
            folder,
        })
    }
}
