//! What reviewers should know about the set-up before they approve anything.

use std::sync::Arc;

use super::{Daemon, lock};
use crate::actions::Registry;
use crate::exec::Outcome;
use crate::exec::probe::{self, GhLogin};
use crate::gate::{Change, Reviewer};
use crate::os;
use airlock_proto::reviewer::{AgentSummary, Notice, Overview, Review};

#[derive(Default)]
pub(super) struct Health {
    login: Option<GhLogin>,
    pub reload_error: Option<String>,
}

impl Daemon {
    pub(super) fn overview(&self, by: &Reviewer) -> Overview {
        let registry = self.registry();
        let (queue, damaged) = self.gate(|gate| {
            (
                gate.queue(),
                gate.damaged().map(String::from).collect::<Vec<_>>(),
            )
        });
        let (bypasses, has_factor) = self.gate(|gate| (gate.bypasses(), gate.has_factor(by)));
        let page = lock(&self.page).as_ref().map(|page| page.origin.clone());
        let health = lock(&self.health);
        let mut notices: Vec<Notice> = health
            .login
            .and_then(|login| login_notice(login, &registry))
            .into_iter()
            .collect();
        notices.extend(health.reload_error.iter().map(|error| Notice {
            headline: "The configuration has an error; the old one is still in force".to_owned(),
            advice: error.clone(),
            blocking: false,
        }));
        notices.extend((!damaged.is_empty()).then(|| Notice {
            headline: "The database was changed outside Airlock".to_owned(),
            advice: format!(
                "These requests can't run as they are: {}. `airlock-trusted log ID` shows what each did before. \
                 Find out who can write to the home.",
                damaged.join(", ")
            ),
            blocking: false,
        }));
        notices.extend(self.notification_notices(&registry));
        notices.extend(display_notice(&registry));
        notices.extend(shared_user_notice(&registry));
        let agents = lock(&self.doors)
            .iter()
            .map(|(name, door)| AgentSummary {
                name: name.clone(),
                socket: door.path().to_owned(),
                connections: door.connections(),
            })
            .collect();
        Overview {
            queue,
            notices,
            agents,
            bypasses,
            has_factor,
            page,
        }
    }

    /// Finds a missing login now, and not after somebody approved a request.
    pub(super) async fn check_login(self: Arc<Self>) {
        let registry = self.registry();
        let uses_github = |agent: &str| {
            registry
                .held_by(agent)
                .any(|action| action.name.starts_with("github."))
        };
        if !registry
            .config
            .agents
            .keys()
            .any(|agent| uses_github(agent))
        {
            lock(&self.health).login = None;
            return;
        }
        let login = probe::check_login(&registry, &self.closing).await;
        if self.closing.is_cancelled() || !Arc::ptr_eq(&registry, &self.registry()) {
            return;
        }
        if let Some(Notice {
            headline, advice, ..
        }) = login_notice(login, &registry)
        {
            tracing::warn!("{headline}. {advice}");
        }
        lock(&self.health).login = Some(login);
        self.announce(Change::Setup);
    }

    /// Says in the review itself that approving it is likely to fail.
    pub(super) fn warn_of_login(&self, mut review: Review) -> Review {
        if review.request.phase.awaits_reviewer() && review.request.action.starts_with("github.") {
            let registry = self.registry();
            let notice = lock(&self.health)
                .login
                .and_then(|login| login_notice(login, &registry));
            review.warnings.extend(notice.map(
                |Notice {
                     headline, advice, ..
                 }| format!("{headline}. {advice}"),
            ));
        }
        review
    }

    pub(super) fn recheck_login_if_failing(self: &Arc<Self>) {
        if lock(&self.health)
            .login
            .is_some_and(|login| login != GhLogin::Works)
        {
            tokio::spawn(self.clone().check_login());
        }
    }

    pub(super) fn recheck_login_after(self: &Arc<Self>, outcome: Outcome) {
        if outcome.http_status == Some(401) {
            tokio::spawn(self.clone().check_login());
        } else {
            self.recheck_login_if_failing();
        }
    }
}

pub fn login_notice(login: GhLogin, registry: &Registry) -> Option<Notice> {
    let (github, config) = (&registry.config.github, registry.home.config());
    let (gh, host, config) = (github.gh.display(), &github.host, config.display());
    let (headline, advice) = match login {
        GhLogin::Works => return None,
        GhLogin::NoExecutable => (
            "gh was not found, so GitHub actions can't run".to_owned(),
            format!(
                "There is no {gh}. Install the GitHub CLI and run `gh auth login`; if it is elsewhere, set `gh` in {config}."
            ),
        ),
        GhLogin::CannotStart => (
            "gh can't be started, so GitHub actions can't run".to_owned(),
            format!(
                "Check that {gh} is executable, that no other user can write to it or to `config_dir`, and that any \
                 `token_file` in {config} holds a token and has mode 600. The daemon's log has the cause."
            ),
        ),
        GhLogin::LoggedOut => (
            "gh is not logged in, so GitHub actions will fail".to_owned(),
            format!(
                "Run `gh auth login --hostname {host}`. If gh keeps the token in a keyring, it needs \
                 DBUS_SESSION_BUS_ADDRESS under [github.env] in {config}; or name a `token_file` there."
            ),
        ),
        GhLogin::Unreachable => (
            "gh could not reach GitHub".to_owned(),
            format!(
                "Try `gh api --hostname {host} user`. Behind a proxy, set HTTPS_PROXY under [github.env] in {config}."
            ),
        ),
    };
    Some(Notice {
        headline,
        advice: format!("{advice} Then run `airlock-trusted reload`."),
        blocking: true,
    })
}

pub fn shared_user_notice(registry: &Registry) -> Option<Notice> {
    let shares = |uids: &[u32]| uids.contains(&os::own_uid()) || uids.contains(&0);
    let agents: Vec<&str> = registry
        .config
        .agents
        .iter()
        .filter(|(_, agent)| shares(&agent.uids))
        .map(|(name, _)| &**name)
        .collect();
    (!agents.is_empty()).then(|| Notice {
        headline: "An agent shares the daemon's user".to_owned(),
        advice: format!(
            "Unconfined, a hostile one can take gh's token. Start the agent ({}) with `airlock-trusted confine -- \
             COMMAND`, in a container, or as another user named in its `uids`.",
            agents.join(", ")
        ),
        blocking: false,
    })
}

pub fn display_notice(registry: &Registry) -> Option<Notice> {
    let acts_as_owner = |action: &&str| matches!(*action, "input.click" | "clipboard.write");
    let grants = registry.config.agents.keys().flat_map(|agent| {
        let held = registry
            .held_by(agent)
            .map(|action| action.name.as_str())
            .filter(acts_as_owner);
        held.map(move |action| format!("{agent} holds {action}"))
    });
    let grants = grants.collect::<Vec<_>>().join(", ");
    (!grants.is_empty()).then(|| Notice {
        headline: "An agent can click or paste as you".to_owned(),
        advice: format!(
            "Agent {grants}. Airlock stops its mistakes, but a hostile one can reach a terminal of yours, and with \
             that gh's token. Take that out of its `actions`, or set a display of its own under [desktop.env]."
        ),
        blocking: false,
    })
}
