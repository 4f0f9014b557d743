//! Implements `server`, which puts another MCP server behind the gate.

mod add;
mod definition;
mod grants;
mod list;
mod remove;
mod tools;
mod trust;

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::{Pin, Server, Tool};
use airlock_daemon::config::SourceFile;
use airlock_daemon::exec::servers::list_tools;
use airlock_daemon::home::Home;
use airlock_proto::text::{excerpt, safe};

use super::{Result, runtime, say};
use crate::{downloaders, secret_files};

#[derive(clap::Subcommand)]
pub enum ServerVerb {
    /// Start a server, show its tools, and ask whether to trust them and grant them to an agent
    Add(Box<add::Add>),
    /// Show how a server's tools have changed, and ask whether to trust them as they are now
    Trust {
        name: String,
        /// Trust them without asking
        #[arg(long)]
        yes: bool,
    },
    /// List the servers and their trusted tools; starts none of them
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a server, its trusted tools and its grants
    Remove { name: String },
}

pub fn manage(home: &Home, verb: ServerVerb) -> Result {
    home.require_config()?;
    match verb {
        ServerVerb::Add(options) => add::add(home, *options),
        ServerVerb::Trust { name, yes } => trust::trust(home, &as_configured(&name), yes),
        ServerVerb::List { json } => list::list(home, json),
        ServerVerb::Remove { name } => remove::remove(home, &as_configured(&name)),
    }
}

fn as_configured(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// Loads the servers even if a pin is damaged, since these commands are how it is mended.
fn load(home: &Home, source: &SourceFile) -> Result<Registry> {
    Ok(Registry::from_source(home, source).or_else(|_| Registry::load_unpinned(home, source))?)
}

fn find<'a>(registry: &'a Registry, name: &str) -> Result<&'a Server> {
    registry.server(name).ok_or_else(|| no_such_server(name))
}

fn no_such_server(name: &str) -> Box<dyn std::error::Error> {
    let name = excerpt(name);
    format!("there is no server {name}. `airlock-trusted server list` shows those that there are.")
        .into()
}

/// Warns of what the server would be started with, before it is.
fn warn_before_start(server: &Server) -> Result {
    let of_files = server.secret_variables().filter_map(secret_files::warning);
    for warning in of_files.chain(downloaders::warning_for(server)) {
        say(safe(&format!("Warning: {warning}")))?;
    }
    Ok(())
}

/// Starts the server as the daemon would, shows its standard error, and returns its tools as they are now.
fn current_tools(registry: &Registry, server: &Server) -> Result<Vec<Tool>> {
    say(format!("Starting server {}.", server.name))?;
    let listing = runtime()?.block_on(list_tools(registry, server));
    if !listing.stderr.trim().is_empty() {
        // Loggers pad their lines, and each space at the end would get a mark.
        let lines: Vec<&str> = listing.stderr.lines().map(str::trim_end).collect();
        say(format!(
            "\nIt printed on standard error:\n{}",
            tools::framed("  ", &lines.join("\n"))
        ))?;
    }
    Ok(listing.tools?)
}

/// Saves a pin, and puts the old one back if the step that depends on it fails.
fn pin_then(home: &Home, name: &str, pin: &Pin, step: impl FnOnce() -> Result) -> Result {
    let old = Pin::read(home, name).ok().flatten();
    pin.write(home, name)?;
    let outcome = step();
    if outcome.is_err() {
        match old {
            Some(old) => old.write(home, name)?,
            None => Pin::remove(home, name)?,
        }
    }
    outcome
}
