//! Notices agents that run as the daemon's user outside a sandbox. The kernel tells which do, never the peer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use airlock_proto::reviewer::Notice;
use interprocess::local_socket::traits::StreamCommon;

use super::socket_file::Stream;
use super::{Daemon, lock};
use crate::actions::Registry;
use crate::gate::{Change, Session};
use crate::{home, os};

#[derive(Default)]
pub(super) struct Unconfined {
    /// The agent of each unconfined connection that is open, by the session's id.
    connected: BTreeMap<String, Arc<str>>,
    /// An agent stays here once it has made a request. A harness that only tries the connection, as during
    /// `airlock connect`, leaves no notice behind.
    have_asked: BTreeSet<Arc<str>>,
    pub are_trusted: bool,
}

/// Counts a connection as unconfined until it is dropped.
pub(super) struct UnconfinedConnection {
    daemon: Arc<Daemon>,
    session_id: String,
}

impl Unconfined {
    fn agents(&self) -> BTreeSet<Arc<str>> {
        let connected = self.connected.values();
        connected.chain(&self.have_asked).cloned().collect()
    }
}

impl Daemon {
    pub(super) fn note_if_unconfined(
        self: &Arc<Self>,
        stream: &Stream,
        session: &Session,
    ) -> Option<UnconfinedConnection> {
        if ![0, os::own_uid()].contains(&session.uid)
            || lock(&self.unconfined).are_trusted
            || !is_unconfined(stream, &self.registry())
        {
            return None;
        }
        self.change_unconfined(|unconfined| {
            let agent = session.agent.clone();
            unconfined.connected.insert(session.id.clone(), agent);
        });
        Some(UnconfinedConnection {
            daemon: self.clone(),
            session_id: session.id.clone(),
        })
    }

    pub(super) fn note_request_of(&self, session: &Session) {
        let mut unconfined = lock(&self.unconfined);
        let is_first = unconfined.connected.contains_key(&session.id)
            && unconfined.have_asked.insert(session.agent.clone());
        drop(unconfined);
        if is_first {
            // The file is only for `doctor`, so a request doesn't fail for the lack of it.
            let folder = self.registry().home.unconfined_agents();
            if home::create_dir(&folder, 0o700).is_ok() {
                let _ = fs::File::create(folder.join(&*session.agent));
            }
        }
    }

    pub(super) fn forget_unconfined_requests(&self) {
        let _ = fs::remove_dir_all(self.registry().home.unconfined_agents());
    }

    pub(super) fn shared_user_notice(&self) -> Option<Notice> {
        let agents = lock(&self.unconfined).agents();
        notice(agents.iter().map(|agent| &**agent).collect())
    }

    fn change_unconfined(&self, change: impl FnOnce(&mut Unconfined)) {
        let mut unconfined = lock(&self.unconfined);
        let before = unconfined.agents();
        change(&mut unconfined);
        if unconfined.agents() != before {
            self.announce(Change::Setup);
        }
    }
}

impl Drop for UnconfinedConnection {
    fn drop(&mut self) {
        self.daemon.change_unconfined(|unconfined| {
            unconfined.connected.remove(&self.session_id);
        });
    }
}

/// A peer that can't be examined counts as unconfined, unless it has closed the connection already.
fn is_unconfined(stream: &Stream, registry: &Registry) -> bool {
    let logins = registry
        .gh_config_dirs()
        .map(|folder| folder.join("hosts.yml"));
    let secrets: Vec<PathBuf> = logins
        .chain(registry.secret_files())
        .chain([registry.home.signing_key()])
        .collect();
    let pid = stream.peer_creds().ok().and_then(|peer| peer.pid());
    let secrets = secrets.iter().map(PathBuf::as_path);
    match pid.map(|pid| os::peer_is_cut_off_from(pid, secrets)) {
        Some(Ok(is_cut_off)) => !is_cut_off,
        _ => !os::peer_has_left(stream),
    }
}

/// Gives the notice from what the daemon has recorded, for a command that has no login.
pub fn recorded_shared_user_notice(registry: &Registry) -> Option<Notice> {
    let folder = registry.home.unconfined_agents();
    let mut agents = registry.agent_names();
    agents.retain(|agent| folder.join(agent).exists());
    notice(agents)
}

fn notice(agents: Vec<&str>) -> Option<Notice> {
    (!agents.is_empty()).then(|| Notice {
        headline: "An agent shares the daemon's user".to_owned(),
        advice: format!(
            "It connected unconfined, and so a hostile one can take gh's token. Start the agent ({}) with \
             `airlock-trusted confine -- COMMAND`, in a container, or as another user named in its `uids`. Once it \
             has made a request, this notice stays until the daemon restarts.",
            agents.join(", ")
        ),
        blocking: false,
    })
}
