//! Checks who can read or replace the files that Airlock relies on.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use airlock_daemon::actions::Registry;
use airlock_daemon::home::{self, Home, Others};
use airlock_daemon::{os, server};
use airlock_proto::home::{PUBLIC_KEY_FILE, SOCKET_FILE};
use airlock_review::client;
use rustix::fs::{Access, access};

pub fn home_problems(home: &Home, registry: Option<&Registry>) -> Vec<String> {
    let mut files = vec![
        (home.root().to_owned(), Others::MayRead),
        (home.config(), Others::MayRead),
    ];
    files.extend(
        [home.private(), home.signing_key(), home.database()].map(|path| (path, Others::KeepOut)),
    );
    if let Some(registry) = registry {
        let agents = &registry.config.agents;
        for agent in agents.keys() {
            let folder = home.agent_dir(agent);
            if folder.exists() {
                files.push((folder, Others::MayRead));
            }
        }
        for agent in agents.values() {
            if let Some(file) = &agent.github_read_token_file {
                files.push((file.get_ref().to_path_buf(), Others::KeepOut));
            }
        }
        if let Some(file) = &registry.config.github.token_file {
            files.push((file.to_path_buf(), Others::KeepOut));
        }
        for file in registry.secret_files() {
            files.push((file, Others::KeepOut));
        }
        for folder in registry.gh_config_dirs() {
            let file = folder.join("hosts.yml");
            if file.exists() {
                files.push((file, Others::KeepOut));
            }
        }
    }
    let reviewers = registry.and_then(|registry| registry.config.reviewers.as_ref());
    let group_error = reviewers.and_then(|reviewers| server::group_id(&reviewers.group).err());

    let mut problems = Vec::new();
    for (path, others) in &files {
        if let Err(error) = home::open_trusted(path, *others) {
            problems.push(error.to_string());
        }
    }
    problems.extend(replacement_risks(home.root()));
    if let Some(error) = group_error {
        problems.push(error.to_string());
    }
    problems
}

/// A daemon that is running has a socket for each agent, unless one was removed or an agent was added since.
pub fn missing_sockets(registry: &Registry) -> Vec<String> {
    let home = &registry.home;
    if client::connect(&home.reviewer_socket()).is_err() {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    for agent in registry.agent_names() {
        for (file, what) in [(SOCKET_FILE, "socket"), (PUBLIC_KEY_FILE, PUBLIC_KEY_FILE)] {
            if !home.agent_dir(agent).join(file).exists() {
                warnings.push(format!(
                    "Agent {agent} has no {what}. Run `airlock-trusted reload` to make it."
                ));
            }
        }
    }
    warnings
}

pub fn executable_problems(registry: &Registry) -> Vec<String> {
    let mut problems = Vec::new();
    let needed = needed_programs(registry);
    for program in &needed {
        if !program.is_file() || access(program, Access::EXEC_OK).is_err() {
            let shown = program.display();
            problems.push(format!(
                "{shown} is missing or not executable. Install it, or correct its path."
            ));
        }
    }
    let bwrap = registry.config.sandbox.bwrap.to_path_buf();
    let desktop = registry
        .config
        .agents
        .keys()
        .flat_map(|agent| registry.desktop_programs(agent));
    for program in needed
        .into_iter()
        .chain(desktop)
        .chain([bwrap])
        .chain(std::env::current_exe())
    {
        problems.extend(replacement_risks(&program));
        let real = program.canonicalize().unwrap_or(program);
        for agent in registry.config.agents.keys() {
            if registry
                .writable_by(agent)
                .any(|folder| real.starts_with(folder))
            {
                problems.push(format!(
                    "Agent {agent} can write to {}. Install it outside that agent's folders.",
                    real.display()
                ));
            }
        }
    }
    problems
}

/// Lists the programs that the configuration needs, except the desktop's, which depend on the display.
fn needed_programs(registry: &Registry) -> BTreeSet<PathBuf> {
    let bwrap = registry.config.sandbox.bwrap.to_path_buf();
    let bwrap = &bwrap;
    let of_actions = registry.config.agents.keys().flat_map(|agent| {
        let credentialed = registry
            .held_by(agent)
            .filter(|action| action.local().is_none());
        // Only a push from a workspace uses the sandbox.
        credentialed
            .flat_map(|action| action.trusted_paths(registry).executables)
            .filter(move |program| program != bwrap || registry.folder_access(agent).is_some())
    });
    let notifiers = registry
        .config
        .notify
        .iter()
        .map(|notify| notify.command.executable.clone());
    let servers = registry.servers().map(|server| server.program().to_owned());
    of_actions.chain(notifiers).chain(servers).collect()
}

/// Reports each step of a path that another user can write to, since that user could replace the file.
fn replacement_risks(path: &Path) -> Vec<String> {
    const STICKY: u32 = 0o1000;
    let is_trusted_sticky_folder = |folder: &&Path| {
        fs::metadata(folder).is_ok_and(|found| {
            found.is_dir()
                && found.mode() & STICKY != 0
                && [0, os::own_uid()].contains(&found.uid())
        })
    };
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let steps = path
        .ancestors()
        .chain(real.ancestors())
        .filter(|step| !is_trusted_sticky_folder(step));
    steps
        .filter_map(|step| Some(home::check_not_shared(step).err()?.to_string()))
        .collect()
}
