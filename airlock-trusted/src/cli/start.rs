//! Implements `init`, `serve`, `console`, and `airlock-trusted` with no command.

use std::io::{self, IsTerminal};

use airlock_daemon::admin::PassphraseHash;
use airlock_daemon::config::Name;
use airlock_daemon::home::{self, Home};
use airlock_daemon::server::{Running, Sockets};
use airlock_daemon::{admin, os, server};
use airlock_proto::reviewer::{Passphrase, View};
use airlock_proto::text::safe;
use airlock_review::client::{Client, Credentials};
use airlock_review::console;

use super::login::{LoginOptions, PASSPHRASE_FLAG, new_passphrase};
use super::{Result, say};
use crate::log_file::LogFile;
use crate::logging;
use crate::page_backend::serve_page;

/// Attaches to a running daemon. If there is none, this sets up the home if needed, starts one and opens the
/// console.
pub fn start_or_attach(login: &LoginOptions) -> Result {
    require_terminal()?;
    if login.socket_override.is_some() || login.daemon_is_up() {
        return attach(login);
    }
    let new_passphrase = set_up_if_new(login)?;
    let daemon = OwnDaemon::start(&login.home)?;
    let connected = login.connect_or_ask(new_passphrase, View::Console)?;
    daemon.open_console(login, connected)
}

/// Sets up the home on a first run, and then returns the new passphrase. Only call this while no daemon runs.
pub fn set_up_if_new(login: &LoginOptions) -> Result<Option<Passphrase>> {
    if admin::is_set_up(&login.home)? {
        return Ok(None);
    }
    say(format!(
        "Setting up Airlock in {}.",
        safe(&login.home.root().to_string_lossy())
    ))?;
    say("Approving takes a passphrase, so that an agent can't approve for itself.")?;
    set_up(login, None).map(Some)
}

/// A daemon that shares this process and its terminal, and so logs to a file. Dropping this stops it.
pub struct OwnDaemon {
    _running: Running,
    _log: logging::Log,
}

impl OwnDaemon {
    pub fn start(home: &Home) -> Result<Self> {
        let file = LogFile::create(&home.log());
        let log = logging::start(file.map_err(home::at(&home.log()))?)?;
        Ok(Self {
            _running: Running::start(home, Sockets::All(serve_page))?,
            _log: log,
        })
    }

    pub fn open_console(self, login: &LoginOptions, connected: (Client, Credentials)) -> Result {
        let result = open_console(login, connected, true);
        // The terminal may be gone.
        let _ = say(
            "The daemon has stopped with the console. Pending requests wait until you run `airlock-trusted` again.",
        );
        result
    }
}

pub fn init(login: &LoginOptions, group: Option<&str>) -> Result {
    if (login.socket_override.is_none() && login.daemon_is_up()) || admin::is_set_up(&login.home)? {
        let home = login.home.root().display();
        return Err(format!(
            "{home} is already set up. Add a reviewer with `airlock-trusted reviewer add NAME`."
        )
        .into());
    }
    if group.is_some() && login.home.config().exists() {
        let config = login.home.config();
        return Err(format!(
            "{} is kept as it is. Set `group` under [reviewers] there, and leave out --reviewer-group.",
            config.display()
        )
        .into());
    }
    if let Some(group) = group {
        server::group_id(group)?;
    }
    set_up(login, group)?;
    say(format!(
        "Airlock is set up. Its configuration is {}.",
        safe(&login.home.config().to_string_lossy())
    ))?;
    say("Start it with `airlock-trusted`, or without the console with `airlock-trusted serve`.")
}

pub fn serve(home: &Home) -> Result {
    let _log = logging::start(io::stderr())?;
    Ok(Running::serve(home, serve_page)?)
}

pub fn attach(login: &LoginOptions) -> Result {
    require_terminal()?;
    os::hide_memory()?;
    open_console(login, login.connect(View::Console)?, false)
}

fn set_up(login: &LoginOptions, group: Option<&str>) -> Result<Passphrase> {
    let unix_user = || {
        std::env::var("USER")
            .ok()
            .filter(|user| Name::try_from(user.clone()).is_ok())
    };
    let name = login.reviewer.clone().or_else(unix_user);
    let name = Name::try_from(name.unwrap_or_else(|| "owner".to_owned()))?;
    let passphrase = new_passphrase(login.passphrase_file.as_deref(), PASSPHRASE_FLAG, &name)?;
    admin::init(&login.home, name, PassphraseHash::new(&passphrase)?, group)?;
    Ok(passphrase)
}

fn open_console(
    login: &LoginOptions,
    (mut client, credentials): (Client, Credentials),
    owns_daemon: bool,
) -> Result {
    // The console shows how to connect an agent. That needs the daemon's home, which may not be this user's.
    let agents = if login.socket_override.is_some() {
        client.overview()?.agents
    } else {
        Vec::new()
    };
    // An agent's socket lies in HOME/agents/NAME.
    let home = agents
        .first()
        .and_then(|agent| agent.socket.ancestors().nth(3))
        .unwrap_or(login.home.root());
    let options = console::Options {
        socket: login.socket(),
        credentials,
        home: home.to_owned(),
        owns_daemon,
        until: None,
    };
    Ok(console::run(client, options)?)
}

pub fn require_terminal() -> Result {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return Ok(());
    }
    Err("the console needs a terminal. Without one, use `airlock-trusted init`, `serve` and `list`.".into())
}
