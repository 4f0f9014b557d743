//! Implements `server remove`, which leaves the server's secret files and folders as they are.

use airlock_daemon::actions::servers::Pin;
use airlock_daemon::config::ConfigError;
use airlock_daemon::home::Home;
use toml_edit::{DocumentMut, Item};

use super::no_such_server;
use crate::cli::{Result, config_edit, config_layout, say};

pub fn remove(home: &Home, name: &str) -> Result {
    let edited = config_edit::edit(home, |document| {
        if document
            .get("servers")
            .and_then(|servers| servers.get(name))
            .is_none()
        {
            return Err(no_such_server(name));
        }
        remove_grants(document, name);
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
    config_edit::tell_daemon(home)
}

fn remove_grants(document: &mut DocumentMut, server: &str) {
    let prefix = format!("{server}.");
    let names_server = |pattern: &str| pattern.trim().to_ascii_lowercase().starts_with(&prefix);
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
