//! Finds grants and rules that cancel each other out. They may be intended, so they are only warnings.

use airlock_daemon::actions::Registry;
use airlock_daemon::config::SandboxMode;
use airlock_daemon::policy::Settings;
use airlock_daemon::server::{display_notice, recorded_shared_user_notice};
use airlock_proto::checkup::Checkup;

pub fn examine(settings: &Settings, checkup: &mut Checkup) {
    let registry = &settings.registry;
    for agent in registry.config.agents.keys() {
        checkup.warn("grants", rule_loopholes(settings, agent));
    }
    checkup.warn("grants", settings.ineffective_rules());
    checkup.warn("grants", settings.loose_rules());
    checkup.warn("grants", registry.name_clashes());
    checkup.warn("grants", shared_uids(registry));
    checkup.warn(
        "grants",
        display_notice(registry).map(|notice| notice.to_string()),
    );
    checkup.check("grants", "None cancels another.", []);
    checkup.warn(
        "boundary",
        recorded_shared_user_notice(registry).map(|notice| notice.to_string()),
    );
    checkup.check(
        "boundary",
        "No agent has asked unconfined as this user since the daemon last started.",
        [],
    );
}

/// Warns where an agent can get around a rule by doing the same thing with a command that needs no review.
fn rule_loopholes(settings: &Settings, agent: &str) -> Vec<String> {
    let registry = &settings.registry;
    let Some(access) = registry.folder_access(agent) else {
        return Vec::new();
    };
    let command_can_do = |name: &str| match name {
        "fs.read_file" => true,
        "fs.delete" | "fs.move" | "fs.write_file" => access.sandbox == SandboxMode::WorkspaceWrite,
        _ => false,
    };
    let policy = &settings.policy;
    let unreviewed = registry
        .held_by(agent)
        .filter(|action| action.runs_any_command() && !policy.holds_back_all(agent, action));
    let unreviewed: Vec<&str> = unreviewed.map(|action| action.name.as_str()).collect();
    if unreviewed.is_empty() {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for action in registry.held_by(agent) {
        if command_can_do(&action.name) && policy.holds_back_some(agent, action) {
            warnings.push(format!(
                "Agent {agent} is held back from {}, but can do the same unasked with {}. Add a review rule for that too.",
                action.name,
                unreviewed.join(" or ")
            ));
        }
    }
    warnings
}

/// Warns about agents that share a uid, since only `confine` keeps those apart.
fn shared_uids(registry: &Registry) -> Vec<String> {
    let agents = &registry.config.agents;
    let mut warnings = Vec::new();
    for (name, agent) in agents {
        for (other_name, other) in agents {
            if name < other_name
                && let Some(uid) = agent.uids.iter().find(|uid| other.uids.contains(uid))
            {
                warnings.push(format!(
                    "Unconfined, uid {uid} has the grants of both {name} and {other_name}. Give each its own `uids`, or confine both."
                ));
            }
        }
    }
    warnings
}
