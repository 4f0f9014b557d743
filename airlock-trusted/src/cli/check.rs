//! `check`, which reads the files and runs nothing.

use airlock_daemon::home::Home;
use airlock_proto::text::safe;

use super::config::load;
use super::{Result, say};

pub fn check(home: &Home) -> Result {
    let registry = load(home)?.registry;
    say(safe(&format!(
        "{} is valid, with {} rule(s).",
        home.config().display(),
        registry.config.rules.len()
    )))?;
    for agent in registry.config.agents.keys() {
        let held = registry.names_held_by(agent);
        say(format!(
            "Agent {agent} may ask for: {}",
            if held.is_empty() {
                "nothing".to_owned()
            } else {
                held.join(", ")
            }
        ))?;
        for path in registry
            .desktop_programs(agent)
            .iter()
            .filter(|path| !path.exists())
        {
            say(safe(&format!(
                "Warning: its desktop actions need {}, which is not there.",
                path.display()
            )))?;
        }
    }
    let is_held = |name: &str| {
        registry
            .config
            .agents
            .values()
            .any(|agent| agent.holds(name))
    };
    for action in registry
        .actions()
        .filter(|action| !action.is_built_in() && !is_held(&action.name))
    {
        say(format!(
            "No agent holds {} yet. Add it to an agent's `actions`.",
            action.name
        ))?;
    }
    for action in registry.actions().filter(|action| !action.is_built_in()) {
        let paths = action.trusted_paths(&registry);
        for path in paths
            .executables
            .iter()
            .chain(&paths.credentials)
            .filter(|path| !path.exists())
        {
            say(safe(&format!(
                "Warning: {} names {}, which is not there.",
                action.name,
                path.display()
            )))?;
        }
    }
    for path in registry
        .config
        .notify
        .iter()
        .map(|notify| &notify.command.executable)
        .filter(|path| !path.exists())
    {
        say(safe(&format!(
            "Warning: a notification needs {}, which is not there.",
            path.display()
        )))?;
    }
    Ok(())
}
