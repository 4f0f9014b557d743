//! Who can read or replace the files that Airlock relies on.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use airlock_daemon::actions::Registry;
use airlock_daemon::home::{self, Home, Others};
use airlock_daemon::{os, server};
use airlock_proto::home::SOCKET_FILE;
use airlock_review::client;
use rustix::fs::{Access, access};

pub fn of_home(home: &Home, registry: Option<&Registry>) -> Vec<String> {
    let mut files = vec![
        (home.root().to_owned(), Others::MayRead),
        (home.config(), Others::MayRead),
    ];
    files.extend(
        [home.private(), home.signing_key(), home.database()].map(|path| (path, Others::KeepOut)),
    );
    if let Some(registry) = registry {
        let agents = &registry.config.agents;
        let folders = agents
            .keys()
            .map(|agent| home.agent_dir(agent))
            .filter(|folder| folder.exists());
        files.extend(folders.map(|folder| (folder, Others::MayRead)));
        let read_tokens = agents
            .values()
            .filter_map(|agent| Some(agent.github_read_token_file.as_ref()?.get_ref()));
        let tokens = read_tokens.chain(&registry.config.github.token_file);
        files.extend(tokens.map(|file| (file.to_path_buf(), Others::KeepOut)));
        files.extend(
            registry
                .secret_files()
                .into_iter()
                .map(|file| (file, Others::KeepOut)),
        );
        let logins = registry
            .gh_config_dirs()
            .map(|folder| folder.join("hosts.yml"))
            .filter(|file| file.exists());
        files.extend(logins.map(|file| (file, Others::KeepOut)));
    }
    let group = registry.and_then(|registry| registry.config.reviewers.as_ref());
    let no_group =
        group.and_then(|reviewers| Some(server::group_id(&reviewers.group).err()?.to_string()));
    let wrong = files
        .iter()
        .filter_map(|(path, others)| home::open_trusted(path, *others).err());
    wrong
        .map(|error| error.to_string())
        .chain(replaceable(home.root()))
        .chain(no_group)
        .collect()
}

/// A daemon that is running has a socket for each agent, unless one was removed or an agent was added since.
pub fn missing_sockets(registry: &Registry) -> Vec<String> {
    let home = &registry.home;
    if client::connect(&home.reviewer_socket()).is_err() {
        return Vec::new();
    }
    let is_missing = |agent: &&str| !home.agent_dir(agent).join(SOCKET_FILE).exists();
    let missing = registry.agent_names().into_iter().filter(is_missing);
    missing
        .map(|agent| {
            format!("Agent {agent} has no socket. Run `airlock-trusted reload` to make it.")
        })
        .collect()
}

pub fn executables(registry: &Registry) -> Vec<String> {
    let mut problems = Vec::new();
    let needed = needed(registry);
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
        problems.extend(replaceable(&program));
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

/// But for the desktop's, which depend on the display.
fn needed(registry: &Registry) -> BTreeSet<PathBuf> {
    let held = registry.config.agents.keys().flat_map(|agent| {
        // With no workspace there is nothing to push.
        registry.held_by(agent).filter(move |action| {
            action.name != "github.push" || registry.folder_access(agent).is_some()
        })
    });
    let credentialed = held.filter(|action| action.local().is_none());
    let notifiers = registry
        .config
        .notify
        .iter()
        .map(|notify| notify.command.executable.clone());
    credentialed
        .flat_map(|action| action.trusted_paths(registry).executables)
        .chain(notifiers)
        .collect()
}

/// Whoever can write to any folder on the way can put something else in a file's place.
fn replaceable(path: &Path) -> Vec<String> {
    const STICKY: u32 = 0o1000;
    let guards_its_entries = |folder: &&Path| {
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
        .filter(|step| !guards_its_entries(step));
    steps
        .filter_map(|step| Some(home::check_not_shared(step).err()?.to_string()))
        .collect()
}
