//! Finds the servers in a harness's own settings that hold a secret, which the agent can then use without asking.

mod advice;
mod command;
mod settings;

use airlock_daemon::actions::Registry;
use airlock_proto::checkup::Checkup;

const CHECK: &str = "harnesses";

pub fn examine(registry: &Registry, checkup: &mut Checkup) {
    let Some(user_home) = std::env::home_dir() else {
        return;
    };
    let mut projects = Vec::from_iter(std::env::current_dir());
    for agent in registry.config.agents.values() {
        if let Some(workspace) = &agent.workspace {
            projects.push(workspace.get_ref().to_path_buf());
        }
    }
    for file in settings::files(&user_home, &projects) {
        let shown = file.path.display();
        match file.servers() {
            Some(servers) => {
                let advice = servers.iter().filter_map(|(name, server)| {
                    advice::how_to_move(registry, &file.path, name, server)
                });
                checkup.warn(CHECK, advice);
            }
            // A parser's own error would quote the line, which may hold the secret.
            None => checkup.warn(
                CHECK,
                [format!(
                    "{shown} can't be read as settings, so its servers were not checked. Look for secrets in it yourself."
                )],
            ),
        }
    }
    checkup.check(
        CHECK,
        "No server in this user's harness settings seems to hold a secret.",
        [],
    );
}
