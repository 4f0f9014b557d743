//! Implements `server remove`, which leaves the server's secret files and folders as they are.

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::Pin;
use airlock_daemon::config::{ConfigError, SourceFile};
use airlock_daemon::home::Home;
use toml_edit::{DocumentMut, Item};

use super::{load, no_such_server};
use crate::cli::{Result, config_edit, config_layout, say};

pub fn remove(home: &Home, name: &str) -> Result {
    // A configuration that doesn't load may be mended by this very removal.
    let before = load(home, &SourceFile::read(&home.config())?).ok();
    let own_actions: Vec<&str> = before
        .iter()
        .flat_map(Registry::actions)
        .filter(|action| action.server().is_none())
        .map(|action| action.name.as_str())
        .collect();
    let edited = config_edit::edit(home, |document| {
        if document
            .get("servers")
            .and_then(|servers| servers.get(name))
            .is_none()
        {
            return Err(no_such_server(name));
        }
        remove_grants(document, name, &own_actions);
        config_layout::remove_table(document, "servers", name)
    });
    edited.map_err(|error| match error.downcast_ref() {
        // The line's number is left out, since it is that of a file which was not saved.
        Some(ConfigError::Invalid { cause, .. }) => format!(
            "nothing was removed, since config.toml would not be valid without server {name}. Remove the rules that \
             name it first. ({cause})"
        )
        .into(),
        _ => error,
    })?;
    Pin::remove(home, name)?;
    say(format!(
        "Removed server {name} and its grants. Its secret files are still there, and `confine` no longer guards them."
    ))?;
    if let Some(before) = &before {
        let after = load(home, &SourceFile::read(&home.config())?)?;
        name_lost_actions(before, &after, name)?;
    }
    config_edit::tell_daemon(home)
}

/// Names each of the owner's own actions that an agent held only through a pattern for the server's tools.
fn name_lost_actions(before: &Registry, after: &Registry, server: &str) -> Result {
    for agent in after.agent_names() {
        for action in after.actions() {
            if before.is_held(agent, action) && !after.is_held(agent, action) {
                say(format!(
                    "Agent {agent} also loses your action {0}, which it held through a grant for server {server}. \
                     To give it back, add \"{0}\" to its `actions`.",
                    action.name
                ))?;
            }
        }
    }
    Ok(())
}

/// A grant that names one of the owner's own actions is not the server's, and stays.
fn remove_grants(document: &mut DocumentMut, server: &str, own_actions: &[&str]) {
    let prefix = format!("{server}.");
    let names_server = |pattern: &str| {
        let pattern = pattern.trim().to_ascii_lowercase();
        pattern.starts_with(&prefix) && !own_actions.contains(&pattern.as_str())
    };
    let agents = document
        .as_table_mut()
        .get_mut("agents")
        .and_then(Item::as_table_like_mut);
    for (_, agent) in agents.into_iter().flat_map(|agents| agents.iter_mut()) {
        let actions = agent
            .as_table_like_mut()
            .and_then(|agent| agent.get_mut("actions"));
        if let Some(actions) = actions.and_then(Item::as_array_mut) {
            config_layout::remove_from_list(actions, names_server);
        }
    }
}
