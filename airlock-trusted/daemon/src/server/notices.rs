//! The overview, and what reviewers should know about the set-up before they approve anything.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::cause::Cause;
use airlock_proto::reviewer::{AgentSummary, Notice, Overview, Rejection, Review};
use airlock_proto::text::excerpt;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Core, Daemon, lock, passkey_notice};
use crate::actions::Registry;
use crate::actions::servers::Server;
use crate::auth::Reviewer;
use crate::exec::probe::{self, GhLogin};
use crate::gate::Change;
use crate::store::{FaultyRows, RowFault};

/// The pause before `gh`'s login is checked again after a trouble that may pass. It doubles each time.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Health {
    gh_login: Option<GhLogin>,
    /// This is held while the login is checked again and again. Dropping it ends those checks and their timer.
    rechecking: Option<DropGuard>,
    pub reload_error: Option<String>,
}

impl Core {
    /// The part of the overview that comes from the gate and the store.
    pub(super) fn overview(&mut self, by: &Reviewer) -> Result<Overview, Rejection> {
        let set_aside = self.gate.requests_set_aside();
        let faulty = FaultyRows {
            requests: set_aside
                .iter()
                .map(|(id, fault)| (id.to_string(), *fault))
                .collect(),
            accounts: self.auth().faulty_accounts()?,
        };
        let mut notices = faulty_row_notices(&faulty);
        let listed = self.auth().all_passkeys(by)?;
        let passkeys: Vec<_> = listed.into_iter().map(|one| one.passkey).collect();
        notices.extend(self.gate.role_notices(&passkeys));
        notices.extend(self.gate.quota_notices());
        notices.extend(passkey_notice(self.gate.config(), &passkeys));
        Ok(Overview {
            queue: self.gate.queue(by),
            notices,
            bypasses: self.gate.bypasses(),
            has_factor: self.auth().has_factor(by),
            has_passkey: self.auth().has_passkey(by),
            must_sign: by.must_sign(),
            has_roles: self.gate.has_roles(),
            ..Overview::default()
        })
    }
}

impl Daemon {
    pub(super) fn add_setup_to(&self, overview: &mut Overview) {
        let registry = self.registry();
        let mut notices = Vec::from_iter(self.gh_login_notice());
        if let Some(error) = &lock(&self.health).reload_error {
            notices.push(Notice {
                headline: "The configuration has an error; the old one is still in force"
                    .to_owned(),
                advice: error.clone(),
                blocking: false,
            });
        }
        notices.append(&mut overview.notices);
        notices.extend(self.notification_notices(&registry));
        notices.extend(
            registry
                .servers()
                .filter_map(|server| self.server_notice(server)),
        );
        notices.extend(display_notice(&registry));
        notices.extend(self.shared_user_notice());
        overview.notices = notices;
        overview.page = lock(&self.page)
            .as_ref()
            .map(|page| page.address.origin.clone());
        for (name, socket) in &*lock(&self.agent_sockets) {
            overview.agents.push(AgentSummary {
                name: name.clone(),
                socket: socket.path().to_owned(),
                connections: socket.connections(),
            });
        }
    }

    /// Finds out now whether `gh` is logged in, and not after somebody has approved a request.
    pub(super) async fn check_gh_login(self: Arc<Self>) {
        self.update_gh_login().await;
        let mut health = lock(&self.health);
        if health.gh_login.is_some_and(GhLogin::may_pass) && health.rechecking.is_none() {
            let cleared = self.closing.child_token();
            health.rechecking = Some(cleared.clone().drop_guard());
            tokio::spawn(self.clone().recheck_gh_login_until(cleared));
        }
    }

    async fn recheck_gh_login_until(self: Arc<Self>, cleared: CancellationToken) {
        let mut pause = FIRST_PAUSE;
        while cleared
            .run_until_cancelled(tokio::time::sleep(pause))
            .await
            .is_some()
        {
            self.update_gh_login().await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn update_gh_login(&self) {
        let registry = self.registry();
        let uses_github = |agent: &str| {
            registry
                .held_by(agent)
                .any(|action| action.name.starts_with("github."))
        };
        if !registry.agent_names().into_iter().any(uses_github) {
            self.set_gh_login(None);
            return;
        }
        let login = probe::check_login(&registry, &self.closing).await.login;
        if self.closing.is_cancelled() || !Arc::ptr_eq(&registry, &self.registry()) {
            return;
        }
        let before = self.set_gh_login(Some(login));
        if before == Some(login) && login.may_pass() {
            return;
        }
        if let Some(notice) = login_notice(login, &registry) {
            tracing::warn!("{notice}");
        } else if before.is_some_and(|before| before != GhLogin::Works) {
            tracing::info!("gh's login works again");
        }
        self.announce(Change::Setup);
    }

    /// Gives what it was before.
    fn set_gh_login(&self, login: Option<GhLogin>) -> Option<GhLogin> {
        let mut health = lock(&self.health);
        if !login.is_some_and(GhLogin::may_pass) {
            health.rechecking = None;
        }
        std::mem::replace(&mut health.gh_login, login)
    }

    /// Says in the review itself that approving it is likely to fail.
    pub(super) fn warn_of_gh_login(&self, review: &mut Review) {
        if review.request.phase.awaits_reviewer()
            && review.request.action.starts_with("github.")
            && let Some(notice) = self.gh_login_notice()
        {
            review.warnings.push(notice.to_string());
        }
    }

    pub(super) fn recheck_gh_login_if_failing(self: &Arc<Self>) {
        if lock(&self.health)
            .gh_login
            .is_some_and(|login| login != GhLogin::Works)
        {
            self.recheck_gh_login();
        }
    }

    pub(super) fn recheck_gh_login_after(self: &Arc<Self>, cause: Option<Cause>) {
        if cause == Some(Cause::NotLoggedIn) {
            self.recheck_gh_login();
        } else {
            self.recheck_gh_login_if_failing();
        }
    }

    /// Many runs that fail together don't each start a check.
    fn recheck_gh_login(self: &Arc<Self>) {
        if let Ok(turn) = self.rechecking_login.clone().try_acquire_owned() {
            let daemon = self.clone();
            tokio::spawn(async move {
                daemon.check_gh_login().await;
                drop(turn);
            });
        }
    }

    fn server_notice(&self, server: &Server) -> Option<Notice> {
        const NAMED: usize = 5;
        let name = &server.name;
        let untrusted = self.executor.servers.untrusted_tools(server);
        let mut tools: Vec<String> = untrusted
            .iter()
            .take(NAMED)
            .map(|tool| excerpt(tool))
            .collect();
        if untrusted.len() > NAMED {
            tools.push(format!("and {} more", untrusted.len() - NAMED));
        }
        (!tools.is_empty()).then(|| Notice {
            headline: format!("The server {name} has changed its tools"),
            advice: format!(
                "These don't run until you trust them: {}. `airlock-trusted server trust {name}` shows what changed.",
                tools.join(", ")
            ),
            blocking: false,
        })
    }

    fn gh_login_notice(&self) -> Option<Notice> {
        let login = lock(&self.health).gh_login?;
        login_notice(login, &self.registry())
    }
}

fn faulty_row_notices(faulty: &FaultyRows) -> Vec<Notice> {
    let names = |rows: &[(String, RowFault)], wanted| {
        let rows = rows.iter().filter(|(_, fault)| *fault == wanted);
        rows.map(|(name, _)| name.clone()).collect::<Vec<_>>()
    };
    let mut notices = Vec::new();
    let mut add = |headline: &str, advice| {
        notices.push(Notice {
            headline: headline.to_owned(),
            advice,
            blocking: false,
        })
    };
    let requests = names(&faulty.requests, RowFault::Tampered);
    if !requests.is_empty() {
        let advice = format!(
            "These requests can't run as they are: {}. `airlock-trusted log ID` shows what each did before. \
             Find out who can write to the home.",
            requests.join(", ")
        );
        add("The database was changed outside Airlock", advice);
    }
    let accounts = names(&faulty.accounts, RowFault::Tampered);
    if !accounts.is_empty() {
        let advice = format!(
            "These reviewers can't log in: {}. Find out who can write to the home. Then run \
             `airlock-trusted reviewer remove NAME` or, to give the account back, stop the daemon and run `reviewer reset NAME`.",
            accounts.join(", ")
        );
        add("A reviewer's account was changed outside Airlock", advice);
    }
    let mut unreadable = names(&faulty.requests, RowFault::Unreadable);
    unreadable.extend(names(&faulty.accounts, RowFault::Unreadable));
    if !unreadable.is_empty() {
        let advice = format!(
            "They were not tampered with, but are set aside: {}. Install the version that stored them, or a later one.",
            unreadable.join(", ")
        );
        add(
            "This version of Airlock can't read some stored rows",
            advice,
        );
    }
    notices
}

pub fn login_notice(login: GhLogin, registry: &Registry) -> Option<Notice> {
    let gh = registry.config.github.gh.display();
    let host = &registry.config.github.host;
    let config = registry.home.config();
    let config = config.display();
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
                "Try `gh api --hostname {host} user`. Behind a proxy, set HTTPS_PROXY under [github.env] in {config}, \
                 and run `airlock-trusted reload`."
            ),
        ),
        GhLogin::RateLimited => (
            "GitHub's rate limit was reached".to_owned(),
            "GitHub actions will fail until the limit is lifted, which takes up to an hour."
                .to_owned(),
        ),
        GhLogin::ProviderError => (
            "GitHub reports an error of its own".to_owned(),
            format!("GitHub actions may fail until {host} has recovered."),
        ),
    };
    let then = if login.may_pass() {
        "The daemon checks again by itself."
    } else {
        "Then run `airlock-trusted reload`."
    };
    Some(Notice {
        headline,
        advice: format!("{advice} {then}"),
        blocking: true,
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
