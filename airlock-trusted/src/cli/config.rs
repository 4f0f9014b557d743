//! Loads the configuration and chooses the agent, for commands that need no daemon.

use airlock_daemon::actions::Registry;
use airlock_daemon::home::Home;
use airlock_daemon::policy::Settings;
use airlock_proto::home::DEFAULT_AGENT;
use airlock_proto::text::excerpt;

use super::Result;

pub fn load(home: &Home) -> Result<Settings> {
    home.require_config()?;
    Ok(Settings::load(home)?)
}

pub fn choose_agent(registry: &Registry, requested: Option<String>) -> Result<String> {
    let names = registry.agent_names();
    match (requested.as_deref().map(str::trim), names.as_slice()) {
        (_, []) => Err(
            "the configuration has no agent. Add an [agents.NAME] table with its `actions`.".into(),
        ),
        (None, [only]) => Ok((*only).to_owned()),
        (None, _) if names.contains(&DEFAULT_AGENT) => Ok(DEFAULT_AGENT.to_owned()),
        (Some(name), _) if names.contains(&name) => Ok(name.to_owned()),
        (Some(name), _) => Err(format!(
            "there is no agent {}. There are: {}",
            excerpt(name),
            names.join(", ")
        )
        .into()),
        (None, _) => Err(format!(
            "say which agent with --agent. There are: {}",
            names.join(", ")
        )
        .into()),
    }
}
