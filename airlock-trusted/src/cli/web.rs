//! Implements `web enable`, which turns the page on and invites this reviewer to enrol a passkey.

use std::collections::BTreeSet;
use std::io::{BufRead, stdin};

use airlock_daemon::admin;
use airlock_daemon::config::{Config, Origin, PasskeySite};
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_daemon::server::{Running, Sockets, passkey_notice};
use airlock_proto::reviewer::View;
use airlock_proto::text::{excerpt, safe};
use airlock_review::client::Client;
use toml_edit::{DocumentMut, Table};

use super::login::LoginOptions;
use super::question::ask;
use super::start::{self, OwnDaemon};
use super::{Result, config, config_edit, config_layout, invitation, say};

/// What the flags ask for. What they leave out stays as it is in `config.toml`.
struct Address {
    origin: Option<String>,
    port: Option<u16>,
    /// The port that the origin implies. It counts only if no other is given or set.
    implied_port: Option<u16>,
}

pub fn enable(login: &LoginOptions, origin: Option<String>, port: Option<u16>) -> Result {
    let address = Address::parse(origin, port)?;
    let home = login.own_home()?;
    if login.socket_override.is_some() {
        return Err(
            "`web enable` changes the daemon's config.toml. Run it as the daemon's own user, with --home for its home."
                .into(),
        );
    }
    if !login.daemon_is_up() {
        return enable_without_daemon(login, &address);
    }
    let (mut client, _) = login.connect(View::Cli)?;
    let reload = || Ok(Client::reload_as_owner(&home.reviewer_socket())?);
    turn_on(home, &address, reload).inspect_err(|_| {
        // This clears the daemon's notice about the configuration that was taken back.
        let _ = reload();
    })?;
    let name = client.reviewer.clone();
    let invitation = invitation::request(&mut client, name)?;
    invitation::show(&invitation, &invitation::how_to_reach(home))?;
    invitation::follow(&mut client, invitation)
}

/// Invitations and logins end with the daemon, so one that is started here goes on as the console's.
fn enable_without_daemon(login: &LoginOptions, address: &Address) -> Result {
    let home = &login.home;
    let new_passphrase = start::set_up_if_new(login)?;
    // Nothing is changed before the login has been checked.
    let for_login = Running::start(home, Sockets::ReviewersOnly)?;
    let (_, credentials) = login.connect_or_ask(new_passphrase, View::Cli)?;
    drop(for_login);

    if start::require_terminal().is_err() {
        turn_on(home, address, || Ok(()))?;
        say(invitation::how_to_reach(home))?;
        return say(
            "No daemon is running, so the page is not served yet, and there is no invitation.\n\
             Start `airlock-trusted serve` and run this command again, or run it in a terminal.",
        );
    }
    let daemon = turn_on(home, address, || OwnDaemon::start(home))?;
    let (mut client, credentials) = login.connect_with(credentials.passphrase, View::Console)?;
    let name = client.reviewer.clone();
    let invitation = invitation::request(&mut client, name)?;
    invitation::show(&invitation, &invitation::how_to_reach(home))?;
    if let Err(error) = invitation::follow(&mut client, invitation) {
        say(safe(&error.to_string()))?;
    }
    say("Airlock is running in this terminal, so leave it open. Press Enter for the console.")?;
    stdin().lock().skip_until(b'\n')?;
    daemon.open_console(login, (client, credentials))
}

/// Changes the configuration and has `serve` put it in force. If that fails the change is taken back, since a
/// port that is in use would keep the daemon from starting.
fn turn_on<T>(home: &Home, address: &Address, serve: impl FnOnce() -> Result<T>) -> Result<T> {
    let changed = config_edit::preview(home, |document| address.write_to(document))?;
    let settings = Settings::from_source(home, &changed)?;
    let site = settings.registry.config.passkey_site()?;
    confirm_loss_of_passkeys(home, &settings.registry.config, &site)?;

    let mut before = DocumentMut::new();
    config_edit::edit(home, |document| {
        before = document.clone();
        address.write_to(document)
    })?;
    match serve() {
        Ok(served) => {
            say(safe(&format!("The page is turned on, at {}.", site.origin)))?;
            Ok(served)
        }
        Err(error) => {
            config_edit::edit(home, |document| {
                *document = before;
                Ok(())
            })?;
            Err(format!(
                "{error} config.toml is as it was. This command takes another port with --port."
            )
            .into())
        }
    }
}

/// Says whose passkeys won't work at the new address. On a terminal it asks before any that works now is lost.
fn confirm_loss_of_passkeys(home: &Home, changed: &Config, site: &PasskeySite) -> Result {
    let passkeys = admin::read_passkeys(home)?;
    let settings = config::load(home).ok();
    let present = settings.and_then(|settings| settings.registry.config.passkey_site().ok());
    let left = present.map(|it| it.origin).filter(|it| *it != site.origin);
    let lost = passkeys
        .iter()
        .filter(|key| Some(&key.origin) == left.as_ref());
    let names: BTreeSet<&str> = lost.map(|key| key.reviewer.as_str()).collect();
    if names.is_empty() {
        return match passkey_notice(changed, &passkeys) {
            Some(notice) => say(safe(&notice.to_string())),
            None => Ok(()),
        };
    }
    say(safe(&format!(
        "The passkeys of {} will stop working, because they were not enrolled at {}. \
         Each person then needs a new one, from `airlock-trusted reviewer invite NAME`.",
        Vec::from_iter(names).join(", "),
        site.origin
    )))?;
    if start::require_terminal().is_ok() && !ask("Change the page's address?")? {
        return Err("nothing was changed, and the passkeys still work.".into());
    }
    Ok(())
}

impl Address {
    fn parse(origin: Option<String>, port: Option<u16>) -> Result<Self> {
        let Some(typed) = origin else {
            return Ok(Self {
                origin: None,
                port,
                implied_port: None,
            });
        };
        let parsed = Origin::try_from(typed.clone())
            .map_err(|problem| format!("--origin {}: {problem}", excerpt(&typed)))?;
        let PasskeySite { origin, .. } = parsed.passkey_site()?;
        Ok(Self {
            origin: Some(origin),
            port,
            implied_port: parsed.direct_port(),
        })
    }

    fn write_to(&self, document: &mut DocumentMut) -> Result {
        if !document.contains_key("web") {
            config_layout::append_table(document, &["web"], &Table::new())?;
        }
        let has_port = document
            .get("web")
            .and_then(|web| web.get("port"))
            .is_some();
        if let Some(port) = self.port.or(self.implied_port.filter(|_| !has_port)) {
            config_edit::set(document, &["web"], "port", i64::from(port))?;
        }
        if let Some(origin) = &self.origin {
            config_edit::set(document, &["web"], "origin", origin.as_str())?;
        }
        Ok(())
    }
}
