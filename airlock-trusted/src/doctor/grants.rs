//! Grants and rules that cancel each other out. Each may be meant, so each is a warning.

use airlock_daemon::actions::Registry;
use airlock_daemon::config::SandboxMode;
use airlock_daemon::policy::Settings;
use airlock_daemon::server::{display_notice, shared_user_notice};
use airlock_proto::checkup::Checkup;

pub fn examine(settings: &Settings, checkup: &mut Checkup) {
    let registry = &settings.registry;
    for agent in registry.config.agents.keys() {
        checkup.warn("grants", ways_round(settings, agent));
    }
    checkup.warn("grants", settings.ineffective_rules());
    checkup.warn("grants", shared_uids(registry));
    checkup.warn(
        "grants",
        display_notice(registry).map(|notice| notice.to_string()),
    );
    checkup.check("grants", "None cancels another.", []);
    checkup.warn(
        "boundary",
        shared_user_notice(registry).map(|notice| notice.to_string()),
    );
}

/// An action that runs unasked, and can do what another is held back from.
fn ways_round(settings: &Settings, agent: &str) -> Vec<String> {
    let registry = &settings.registry;
    let Some(reach) = registry.folder_access(agent) else {
        return Vec::new();
    };
    let within_its_power = |name: &str| match name {
        "fs.read_file" => true,
        "fs.delete" | "fs.move" | "fs.write_file" => reach.sandbox == SandboxMode::WorkspaceWrite,
        _ => false,
    };
    let policy = &settings.policy;
    let free = registry
        .held_by(agent)
        .filter(|action| action.runs_any_command() && !policy.holds_back_all(agent, action));
    let free: Vec<&str> = free.map(|action| action.name.as_str()).collect();
    let guarded = registry
        .held_by(agent)
        .filter(|action| within_its_power(&action.name) && policy.holds_back_some(agent, action));
    let doubts = guarded.filter(|_| !free.is_empty()).map(|action| {
        format!(
            "Agent {agent} is held back from {}, but can do the same unasked with {}. Add a review rule for that too.",
            action.name,
            free.join(" or ")
        )
    });
    doubts.collect()
}

/// Only `confine` keeps one user's agents apart.
fn shared_uids(registry: &Registry) -> Vec<String> {
    let agents = &registry.config.agents;
    let pairs = agents
        .iter()
        .flat_map(|one| agents.iter().map(move |other| (one, other)));
    let doubts = pairs.filter(|(one, other)| one.0 < other.0).filter_map(|((one, first), (other, second))| {
        let uid = first.uids.iter().find(|uid| second.uids.contains(uid))?;
        Some(format!(
            "Unconfined, uid {uid} has the grants of both {one} and {other}. Give each its own `uids`, or confine both."
        ))
    });
    doubts.collect()
}
