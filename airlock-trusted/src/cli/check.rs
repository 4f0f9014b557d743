//! Implements `check`, which validates the configuration and runs nothing.

use std::path::Path;

use airlock_daemon::home::Home;
use airlock_proto::text::safe;

use super::config::load;
use super::{Result, say};
use crate::doctor::team;

pub fn check(home: &Home) -> Result {
    let settings = load(home)?;
    let registry = &settings.registry;
    say(safe(&format!(
        "{} is valid, with {} rule(s).",
        home.config().display(),
        registry.config.rules.len()
    )))?;
    for agent in registry.config.agents.keys() {
        let held = registry.names_held_by(agent);
        let actions = if held.is_empty() {
            "nothing".to_owned()
        } else {
            held.join(", ")
        };
        say(format!("Agent {agent} may ask for: {actions}"))?;
        for path in registry.desktop_programs(agent) {
            warn_if_missing("its desktop actions need", &path)?;
        }
    }

    let mut warnings = settings.loose_rules();
    warnings.extend(registry.name_clashes());
    warnings.extend(registry.untrusted_servers());
    warnings.extend(team::warnings(home, &settings));
    for warning in warnings {
        say(safe(&format!("Warning: {warning}")))?;
    }

    let custom_actions = || registry.actions().filter(|action| !action.is_built_in());
    let agents = &registry.config.agents;
    for action in custom_actions() {
        if !agents.values().any(|agent| agent.holds(&action.name)) {
            say(format!(
                "No agent holds {} yet. Add it to an agent's `actions`.",
                action.name
            ))?;
        }
    }
    for action in custom_actions() {
        let paths = action.trusted_paths(registry);
        for path in paths.executables.iter().chain(&paths.credentials) {
            warn_if_missing(&format!("{} names", action.name), path)?;
        }
    }
    for notify in &registry.config.notify {
        warn_if_missing("a notification needs", &notify.command.executable)?;
    }
    Ok(())
}

/// A reviewer who can't read the configuration gets no warning. The daemon's log has it too.
pub fn warn_of_name_clashes(home: &Home) -> Result {
    let Ok(settings) = load(home) else {
        return Ok(());
    };
    for warning in settings.registry.name_clashes() {
        say(safe(&format!("Warning: {warning}")))?;
    }
    Ok(())
}

fn warn_if_missing(who_needs_it: &str, path: &Path) -> Result {
    if path.exists() {
        return Ok(());
    }
    say(safe(&format!(
        "Warning: {who_needs_it} {}, which is not there.",
        path.display()
    )))
}
