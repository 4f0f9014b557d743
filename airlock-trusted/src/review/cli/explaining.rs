//! `check` and `explain`, which read the files and run nothing.

use airlock_proto::home::DEFAULT_AGENT;
use airlock_proto::lenient;
use airlock_proto::text::{excerpt, safe, safe_json};
use serde_json::json;

use super::listing::sections_text;
use super::{Result, say};
use crate::config::Effect;
use crate::home::Home;
use crate::registry::{Admitted, Preparation, Prepared, Registry};
use crate::review::layout;

pub fn check(home: &Home) -> Result {
    let registry = load(home)?;
    say(safe(&format!("{} is valid, with {} rule(s).", home.config().display(), registry.config.rules.len())))?;
    for agent in registry.config.agents.keys() {
        let held = registry.names_held_by(agent);
        say(format!(
            "Agent {agent} may ask for: {}",
            if held.is_empty() { "nothing".to_owned() } else { held.join(", ") }
        ))?;
        for path in registry.desktop_programs(agent).iter().filter(|path| !path.exists()) {
            say(safe(&format!("Warning: its desktop actions need {}, which is not there.", path.display())))?;
        }
    }
    let is_held = |name: &str| registry.config.agents.values().any(|agent| agent.holds(name));
    for action in registry.actions().filter(|action| !action.is_built_in() && !is_held(&action.name)) {
        say(format!("No agent holds {} yet. Add it to an agent's `actions`.", action.name))?;
    }
    for action in registry.actions().filter(|action| !action.is_built_in()) {
        let paths = action.trusted_paths(&registry);
        for path in paths.executables.iter().chain(&paths.credentials).filter(|path| !path.exists()) {
            say(safe(&format!("Warning: {} names {}, which is not there.", action.name, path.display())))?;
        }
    }
    for path in registry.config.notify.iter().map(|notify| &notify.command.executable).filter(|path| !path.exists()) {
        say(safe(&format!("Warning: a notification needs {}, which is not there.", path.display())))?;
    }
    Ok(())
}

pub fn explain(home: &Home, agent: Option<String>, action: &str, pairs: Vec<(String, String)>, json: bool) -> Result {
    let registry = load(home)?;
    let agent = choose_agent(&registry, agent)?;
    let mut sent = lenient::arguments(pairs);
    sent.entry("reason").or_insert("explain".into());
    let Admitted { action, arguments, description, ruling, .. } = registry
        .admit(&agent, action, &sent)
        .map_err(|refusal| format!("agent {agent} would be refused with {}: {refusal}", refusal.code))?;
    let plan = action.plan(&arguments, &Prepared::Nothing, &registry.place(&agent))?;
    if json {
        return say(safe_json(&json!({
            "agent": agent, "action": action.name, "arguments": arguments, "summary": description.summary,
            "effect": ruling.effect, "rule": ruling.rule, "plan": plan.command(),
            "plan_digest": plan.credentialed().map(|_| plan.digest()),
        })));
    }
    let mut text = sections_text(&layout::preview(&description, &plan, &arguments));
    if let Some(Preparation::WhoseAccount(owner)) = action.preparation(&arguments, &registry.place(&agent))? {
        text += &format!("\nIf gh is logged in as {owner}, the call goes to user/repos instead.\n");
    }
    if let Err(obstacle) = plan.check_files() {
        text += &format!("\nIt could not run as things stand: {}\n", safe(&obstacle.to_string()));
    }
    let outcome = match ruling.effect {
        Effect::Allow => "It would run without asking",
        Effect::Review => "A reviewer would be asked",
        Effect::Deny => "It would be denied",
    };
    let decider = ruling.rule.unwrap_or_else(|| "default, since no rule matches".to_owned());
    say(format!("{text}\nFor agent {agent}: {}, by {decider}. {outcome}.", ruling.effect))
}

pub fn load(home: &Home) -> Result<Registry> {
    home.require_config()?;
    Ok(Registry::load(home)?)
}

pub fn choose_agent(registry: &Registry, typed: Option<String>) -> Result<String> {
    let names = registry.agent_names();
    match (typed.as_deref().map(str::trim), names.as_slice()) {
        (_, []) => Err("the configuration has no agent. Add an [agents.NAME] table with its `actions`.".into()),
        (None, [only]) => Ok((*only).to_owned()),
        (None, _) if names.contains(&DEFAULT_AGENT) => Ok(DEFAULT_AGENT.to_owned()),
        (Some(name), _) if names.contains(&name) => Ok(name.to_owned()),
        (Some(name), _) => Err(format!("there is no agent {}. There are: {}", excerpt(name), names.join(", ")).into()),
        (None, _) => Err(format!("say which agent with --agent. There are: {}", names.join(", ")).into()),
    }
}
