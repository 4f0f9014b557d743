//! Tells the owner which agents get a server's tools, and which rules let them run unasked.

use airlock_daemon::actions::Registry;
use airlock_daemon::actions::servers::{Difference, Pin, Server, Tool};
use airlock_daemon::policy::Policy;
use airlock_proto::text::{safe, word};

use super::tools;

/// Finds each agent that holds any of the tools, by whatever pattern, with those that it holds.
pub fn holders<'a>(
    registry: &'a Registry,
    server: &Server,
    pin: &'a Pin,
) -> Vec<(&'a str, Vec<&'a Tool>)> {
    let mut holders = Vec::new();
    for (name, agent) in &registry.config.agents {
        let is_held = |tool: &&Tool| agent.holds(&server.action_name(&tool.name));
        let held: Vec<&Tool> = pin.tools.iter().filter(is_held).collect();
        if !held.is_empty() {
            holders.push((&**name, held));
        }
    }
    holders
}

pub fn describe_holders(registry: &Registry, server: &Server, pin: &Pin) -> String {
    let describe = |(agent, held): (&str, Vec<&Tool>)| {
        let held = if held.len() == pin.tools.len() {
            "all of them".to_owned()
        } else {
            tools::names(held)
        };
        format!("\n  {}: {held}", safe(agent))
    };
    let lines: String = holders(registry, server, pin)
        .into_iter()
        .map(describe)
        .collect();
    if lines.is_empty() {
        return "No agent's `actions` matches its tools.".to_owned();
    }
    format!("The agents whose `actions` match its tools:{lines}")
}

/// Names the allow rules for a new or changed tool, since they were not written for it as it is now.
pub fn describe_allow_rules(policy: &Policy, server: &Server, difference: &Difference) -> String {
    let action = server.action_name(difference.name());
    let rules: Vec<&str> = policy.allow_rules(&action).collect();
    if rules.is_empty() {
        return String::new();
    }
    format!(
        "  Warning: these allow rules would let {} run unasked as it is now: {}\n",
        word(difference.name()),
        rules.join(", ")
    )
}
