//! Keeps a confined harness from changing the code of a server, which runs with a secret.

use std::path::Path;

use airlock_daemon::actions::Registry;
use airlock_daemon::exec::confinement::{Mounts, show_installation};

use super::{Result, refuse, warn};

/// Refuses a writable folder that holds a server's packages or its interpreter. A file among its arguments may be
/// data that both are meant to change, so that only gets a warning.
pub fn check(granted: &Mounts, registry: &Registry) -> Result {
    for server in registry.servers() {
        let name = &server.name;
        let changeable_part_of = |program: &Path| {
            let mut installation = Mounts::new(registry).or_else(refuse)?;
            show_installation(&mut installation, program, server.search_path());
            Result::Ok(granted.writable_part_of(&installation))
        };
        if let Some(part) = changeable_part_of(server.program())? {
            return refuse(format!(
                "the agent could change {}, which server {name} runs with its secrets. Move one of them",
                part.display()
            ));
        }
        for file in server.argument_files() {
            if let Some(part) = changeable_part_of(file)? {
                warn(format!(
                    "The agent can change {}, which server {name} is started with. If that is code, the agent can \
                     take the server's secrets: move it out of the agent's folders.",
                    part.display()
                ));
            }
        }
    }
    Ok(())
}
