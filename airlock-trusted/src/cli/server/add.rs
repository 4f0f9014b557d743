//! Implements `server add`, which saves nothing until the owner has seen the tools and trusted them.

use std::error::Error;
use std::io::{self, IsTerminal};

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::{Pin, Server, Tool};
use airlock_daemon::config::{ConfigError, ServerName};
use airlock_daemon::home::{self, Home, Others};
use airlock_daemon::policy::Settings;
use airlock_proto::text::safe;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::definition::Definition;
use super::{as_configured, current_tools, find, grants, load, pin_then, tools, warn_before_start};
use crate::cli::config::choose_agent;
use crate::cli::question::ask;
use crate::cli::{Result, config_edit, config_layout, say};
use crate::downloaders;

#[derive(clap::Args)]
pub struct Add {
    /// Its tools become the actions NAME.TOOL
    name: String,
    /// Who may ask for its tools; optional when there is one agent, or one called default
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Trust its tools without asking; only those that --read-only names then run unasked
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    definition: Definition,
}

pub fn add(home: &Home, options: Add) -> Result {
    try_to_add(home, options).map_err(|error| without_unsaved_line(home, error))
}

/// The new table comes last, so an error beyond the end of the saved file is about the flags.
fn without_unsaved_line(home: &Home, error: Box<dyn Error>) -> Box<dyn Error> {
    if let Some(ConfigError::Invalid { path, line, cause }) = error.downcast_ref()
        && *path == home.config()
        && home::read_trusted(path, Others::MayRead)
            .is_ok_and(|saved| *line > saved.lines().count())
    {
        return format!("nothing was saved: {cause}").into();
    }
    error
}

fn try_to_add(home: &Home, options: Add) -> Result {
    let name = ServerName::try_from(as_configured(&options.name))?.to_string();
    let mut table = options.definition.table()?;
    let source = config_edit::preview(home, |document| insert(document, &name, &table))?;
    let registry = load(home, &source)?;
    let agent = choose_agent(&registry, options.agent)?;
    let server = find(&registry, &name)?;
    check_name_is_free(&registry, &name)?;

    warn_before_start(server)?;
    // Listing its tools already runs the download with the secret. A script's answers are for the later questions.
    if downloaders::warning_for(server).is_some()
        && server.secret_variables().next().is_some()
        && !options.yes
        && io::stdin().is_terminal()
        && !ask("Start it anyway?")?
    {
        return Err("the server was not started, and nothing was saved.".into());
    }
    let listed = current_tools(&registry, server)?;
    if let Some(mistake) = server.unmatched_settings(&listed) {
        say(format!("Warning: {mistake}"))?;
    }
    let pin = registry.pin_for(server, listed)?;
    let described: String = pin
        .tools
        .iter()
        .map(|tool| tools::describe("", tool))
        .collect();
    say(described + &tools::describe_results(&pin.tools) + &tools::left_out(&pin))?;
    if pin.tools.is_empty() {
        return Err("the server has no tool to take, so nothing was saved. Check its arguments, and any --tool.".into());
    }
    let change = |document: &mut DocumentMut, table: &Table| {
        insert(document, &name, table)?;
        if holds_all(&registry, &agent, server, &pin) {
            return Ok(());
        }
        grant(document, &agent, &name)
    };
    let source = config_edit::preview(home, |document| change(document, &table))?;
    let proposed = Settings::with_pin(home, &source, &name, &pin)?.registry;
    for warning in options.definition.warnings() {
        say(format!("\nWarning: {warning}"))?;
    }
    say(format!(
        "\n{}",
        grants::describe_holders(&proposed, server, &pin)
    ))?;
    let names_read_only = !options.definition.read_only.is_empty();
    if names_read_only {
        say(format!("\n{}", tools::unasked(server, &pin)))?;
    }
    let count = pin.tools.len();
    let agents = name_holders(&proposed, server, &pin);
    let question = format!("Trust these {count} tool(s), and let {agents} ask for them?");
    if !options.yes && !ask(&safe(&question))? {
        return Err(
            "the tools were not trusted, so nothing was saved. Answer y, or give --yes.".into(),
        );
    }
    if !options.yes
        && !names_read_only
        && let Some(accepted) = offer_hints(&pin)?
    {
        table["read_only"] = value(accepted);
    }

    pin_then(home, &name, &pin, || {
        config_edit::edit(home, |document| change(document, &table))
    })?;
    let saved = crate::cli::config::load(home)?.registry;
    say(format!(
        "\nAdded server {name}. Its {count} tool(s) are the actions `{name}.*`."
    ))?;
    say(grants::describe_holders(&saved, server, &pin))?;
    say(tools::unasked(find(&saved, &name)?, &pin))?;
    config_edit::tell_daemon(home)
}

fn insert(document: &mut DocumentMut, name: &str, table: &Table) -> Result {
    if document
        .get("servers")
        .and_then(|servers| servers.get(name))
        .is_some()
    {
        return Err(format!(
            "there is a server {name} already. Choose another name, or run `airlock-trusted server remove {name}` first."
        )
        .into());
    }
    config_layout::append_table(document, &["servers", name], table)
}

/// The grant of `NAME.*` would also cover the owner's own actions that start like that.
fn check_name_is_free(registry: &Registry, name: &str) -> Result {
    let prefix = format!("{name}.");
    let mut own = registry
        .actions()
        .filter(|action| action.server().is_none());
    match own.find(|action| action.name.starts_with(&prefix)) {
        Some(action) => Err(format!(
            "your action {} starts with that name, so the grant of `{name}.*` would cover it too. Give the server another name, or rename the action.",
            action.name
        )
        .into()),
        None => Ok(()),
    }
}

/// Returns the tools that the server calls read-only, if the owner takes its word for that.
fn offer_hints(pin: &Pin) -> Result<Option<Array>> {
    // `read_only` holds patterns, so any other name could match more tools than its own.
    let is_plain = |tool: &Tool| {
        tool.name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
    };
    let hinted: Vec<&Tool> = pin
        .tools
        .iter()
        .filter(|tool| tool.hints_read_only() && is_plain(tool))
        .collect();
    if hinted.is_empty() {
        return Ok(None);
    }
    say(format!(
        "\nThe server says that these only read: {}\nNothing checks that, and what they read goes to the agent.",
        tools::names(hinted.iter().copied())
    ))?;
    let is_accepted = ask("Let them run unasked?")?;
    Ok(is_accepted.then(|| hinted.iter().map(|tool| &tool.name).collect()))
}

fn name_holders(registry: &Registry, server: &Server, pin: &Pin) -> String {
    let holders = grants::holders(registry, server, pin);
    let names: Vec<&str> = holders.iter().map(|(name, _)| *name).collect();
    let noun = if names.len() == 1 { "agent" } else { "agents" };
    format!("{noun} {}", names.join(", "))
}

fn holds_all(registry: &Registry, agent: &str, server: &Server, pin: &Pin) -> bool {
    registry.agent(agent).is_some_and(|agent| {
        pin.tools
            .iter()
            .all(|tool| agent.holds(&server.action_name(&tool.name)))
    })
}

fn grant(document: &mut DocumentMut, agent: &str, server: &str) -> Result {
    let pattern = format!("{server}.*");
    let held = document
        .get("agents")
        .and_then(|agents| agents.get(agent)?.get("actions"))
        .and_then(Item::as_array);
    let mut actions = held.cloned().unwrap_or_default();
    actions.push(pattern);
    config_edit::set(document, &["agents", agent], "actions", actions)
}
