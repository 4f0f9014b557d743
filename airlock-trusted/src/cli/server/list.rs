//! Implements `server list`, which reads the pins and starts nothing.

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::{Server, Tool};
use airlock_daemon::config::SourceFile;
use airlock_daemon::home::Home;
use airlock_proto::text::{safe, safe_json};
use serde_json::{Value, json};

use crate::cli::{Result, say};

pub fn list(home: &Home, json: bool) -> Result {
    let registry = Registry::from_source(home, &SourceFile::read(&home.config())?)?;
    if json {
        let servers: Vec<Value> = registry
            .servers()
            .map(|server| as_json(&registry, server))
            .collect();
        return say(safe_json(&json!({"servers": servers})));
    }
    let servers: Vec<String> = registry
        .servers()
        .map(|server| as_text(&registry, server))
        .collect();
    if servers.is_empty() {
        return say(
            "There is no server. Add one with `airlock-trusted server add NAME -- COMMAND`.",
        );
    }
    say(format!(
        "{}\nThese are the tools as you trusted them; no server was started. A tool that has changed since doesn't \
         run, and `airlock-trusted doctor` looks for such changes.",
        servers.join("\n")
    ))
}

fn as_text(registry: &Registry, server: &Server) -> String {
    let name = &server.name;
    let Some(pin) = &server.pin else {
        return format!("{name}: not trusted yet. Run `airlock-trusted server trust {name}`.\n");
    };
    let actions: Vec<String> = pin
        .tools
        .iter()
        .map(|tool| server.action_name(&tool.name))
        .collect();
    let width = actions.iter().map(String::len).max().unwrap_or(0);
    let mut text = format!("{name}: {} trusted tool(s)\n", pin.tools.len());
    for (tool, action) in pin.tools.iter().zip(&actions) {
        let default = if server.is_read_only(&tool.name) {
            "runs unasked"
        } else {
            "asks"
        };
        let agents = match holders(registry, server, tool).as_slice() {
            [] => "no agent".to_owned(),
            agents => safe(&agents.join(", ")),
        };
        text += &format!("  {action:width$}  {default:12}  for {agents}\n");
    }
    text + &super::tools::left_out(pin)
}

fn as_json(registry: &Registry, server: &Server) -> Value {
    let describe = |tool: &Tool| {
        json!({
            "name": tool.name,
            "action": server.action_name(&tool.name),
            "read_only": server.is_read_only(&tool.name),
            "agents": holders(registry, server, tool),
        })
    };
    let tools: Vec<Value> = server
        .pin
        .iter()
        .flat_map(|pin| &pin.tools)
        .map(describe)
        .collect();
    json!({"name": server.name, "trusted": server.pin.is_some(), "tools": tools})
}

fn holders<'a>(registry: &'a Registry, server: &Server, tool: &Tool) -> Vec<&'a str> {
    let action = server.action_name(&tool.name);
    let agents = registry.config.agents.iter();
    agents
        .filter(|(_, agent)| agent.holds(&action))
        .map(|(name, _)| &**name)
        .collect()
}
