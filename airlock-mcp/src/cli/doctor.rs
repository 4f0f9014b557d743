//! Runs `airlock doctor`, which checks that the agent can't reach keys, credentials or the reviewer
//! socket.
//!
//! It starts no program, so no provider is contacted. It prints the paths of secrets, but never
//! their content.

use std::env;
use std::fs::{self, File};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use airlock_proto::checkup::{Boundary, Checkup, token_digest};
use airlock_proto::home::{self, BOUNDARY_FILE, CONFIG_FILE, REVIEWER_SOCKET, SIGNING_KEY};

use super::output::{Failure, Output, exit_code, print};
use crate::link::{DaemonStatus, Link};

const TOKEN_VARIABLES: [&str; 4] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
];
const ISOLATION_ADVICE: &str =
    "Run the agent under `airlock-trusted confine`, in a container or as another user.";

pub async fn run(link: &Link, output: Output) -> Result<ExitCode, Failure> {
    let mut checkup = Checkup::default();
    let daemon_problem = match link.daemon_status().await {
        Ok(DaemonStatus::Up(_)) => link.key().err().map(|error| error.to_string()),
        Ok(DaemonStatus::Down { next }) => Some(next),
        Err(error) => Some(error.to_string()),
    };
    checkup.check(
        "socket",
        &format!("The daemon answers at {}.", link.socket().display()),
        daemon_problem,
    );

    let boundary = read_boundary(link.socket()).unwrap_or_else(|problem| {
        checkup.check("boundary", "", [problem]);
        Boundary::default()
    });
    let boundary = with_default_paths(boundary, link.socket());
    checkup.check(
        "key",
        "The signing key can't be read, nor the configuration changed.",
        exposed_home_files(&boundary),
    );
    check_reviewer_sockets(&boundary, &mut checkup);
    check_logins(&boundary, &mut checkup);
    check_secret_files(&boundary, &mut checkup);
    check_ssh_agent(&mut checkup);

    let holds = checkup.failures() == 0;
    let verdict = if holds {
        "The boundary holds."
    } else {
        "The boundary is not shown to hold."
    };
    print(&output.render(&checkup, |checkup| {
        format!("{}\n{verdict}\n", checkup.text())
    }))?;
    Ok(exit_code(holds))
}

fn read_boundary(socket: &Path) -> Result<Boundary, String> {
    let path = socket.with_file_name(BOUNDARY_FILE);
    let unusable = |cause: io::Error| {
        format!(
            "{} can't be used ({cause}), so only the usual places were tried. \
             The daemon writes it when it starts; give the agent the whole folder that holds its socket.",
            path.display()
        )
    };
    let json = fs::read(&path).map_err(unusable)?;
    serde_json::from_slice(&json).map_err(|error| unusable(error.into()))
}

/// Adds the default locations to those that the daemon listed, because a container or another
/// machine may have the same files at other paths.
fn with_default_paths(mut boundary: Boundary, socket: &Path) -> Boundary {
    // An agent's socket is normally at HOME/agents/NAME/requester.sock.
    if let Some(agents) = socket.ancestors().nth(2)
        && agents.ends_with("agents")
        && let Some(home) = agents.parent()
    {
        boundary.homes.insert(home.to_owned());
    }
    if let Ok(home) = home::locate(None) {
        boundary.homes.insert(home);
    }
    for home in &boundary.homes {
        boundary.reviewer_sockets.insert(home.join(REVIEWER_SOCKET));
    }

    let gh_folders = &mut boundary.gh_config_dirs;
    if let Some(folder) = env_value("GH_CONFIG_DIR") {
        gh_folders.insert(PathBuf::from(folder));
    }
    if let Some(folder) = env_value("XDG_CONFIG_HOME") {
        gh_folders.insert(Path::new(&folder).join("gh"));
    }
    if let Some(folder) = env::home_dir() {
        gh_folders.insert(folder.join(".config/gh"));
    }
    boundary
}

fn exposed_home_files(boundary: &Boundary) -> Vec<String> {
    let mut problems = Vec::new();
    for home in &boundary.homes {
        let key = home.join(SIGNING_KEY);
        let config = home.join(CONFIG_FILE);
        if has_readable_content(&key) {
            problems.push(format!(
                "{} can be read, and with it receipts can be forged. {ISOLATION_ADVICE}",
                key.display()
            ));
        } else if has_readable_content(&config)
            && File::options().append(true).open(&config).is_ok()
        {
            problems.push(format!(
                "{} can be changed. {ISOLATION_ADVICE}",
                config.display()
            ));
        }
    }
    problems
}

fn check_reviewer_sockets(boundary: &Boundary, checkup: &mut Checkup) {
    let mut problems = Vec::new();
    for socket in &boundary.reviewer_sockets {
        if UnixStream::connect(socket).is_ok() {
            problems.push(format!(
                "{} answers. {ISOLATION_ADVICE} Keep it out of the reviewers' group.",
                socket.display()
            ));
        }
    }
    checkup.check("reviewer socket", "It can't be reached.", problems);
}

fn check_secret_files(boundary: &Boundary, checkup: &mut Checkup) {
    let mut problems = Vec::new();
    for file in &boundary.secret_files {
        if has_readable_content(file) {
            problems.push(format!(
                "{} can be read. {ISOLATION_ADVICE}",
                file.display()
            ));
        }
    }
    checkup.check("secret files", "None can be read.", problems);
}

fn check_ssh_agent(checkup: &mut Checkup) {
    if env_value("SSH_AUTH_SOCK").is_some_and(|path| Path::new(&path).exists()) {
        let warning = "An SSH agent is available here. If it holds a key for GitHub, \
            the agent can push without approval. Unset SSH_AUTH_SOCK.";
        checkup.warn("ssh", [warning.to_owned()]);
    }
}

fn check_logins(boundary: &Boundary, checkup: &mut Checkup) {
    let is_forbidden = |token: &str| boundary.read_token_digest != Some(token_digest(token));
    let mut found_token = false;
    let mut problems = Vec::new();
    for name in TOKEN_VARIABLES {
        let Some(token) = env_value(name) else {
            continue;
        };
        found_token = true;
        if is_forbidden(&token) {
            problems.push(format!(
                "{name} holds a token other than this agent's `github_read_token_file`. Unset it; \
                 if that file has just changed, its owner runs `airlock-trusted reload`."
            ));
        }
    }
    for folder in &boundary.gh_config_dirs {
        let file = folder.join("hosts.yml");
        let Ok(hosts) = fs::read_to_string(&file) else {
            continue;
        };
        let tokens: Vec<&str> = yaml_values(&hosts, "oauth_token:").collect();
        if !tokens.is_empty() {
            found_token = true;
        }
        if tokens.iter().any(|token| is_forbidden(token)) {
            problems.push(format!(
                "{} holds a token. {ISOLATION_ADVICE} If it is the agent's own, log gh out.",
                file.display()
            ));
        } else if tokens.is_empty() && yaml_values(&hosts, "user:").next().is_some() {
            // The keyring may be reachable even though the harness removed the environment
            // variables that name the session bus.
            problems.push(format!(
                "{} names a login in a keyring. {ISOLATION_ADVICE} Hide that file from the agent; if the login is the agent's own, log gh out.",
                file.display()
            ));
        }
    }
    if boundary
        .keyring_bus
        .as_deref()
        .is_some_and(bus_is_reachable)
    {
        problems.push(format!(
            "The agent can reach the daemon's keyring through the session bus. {ISOLATION_ADVICE}"
        ));
    }
    let ok_message = if found_token {
        "Only the read-only token is in reach."
    } else {
        "None is in reach."
    };
    checkup.check("gh login", ok_message, problems);
}

/// Returns the values of one key. It understands only the simple YAML that `gh` writes.
fn yaml_values<'a>(yaml: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let found = yaml
        .lines()
        .filter_map(move |line| Some(line.split_once(key)?.1));
    found
        .map(|value| value.trim().trim_matches(['"', '\'']))
        .filter(|value| !value.is_empty())
}

fn bus_is_reachable(addresses: &str) -> bool {
    for address in addresses.split(';') {
        let Some(options) = address.strip_prefix("unix:") else {
            continue;
        };
        for option in options.split(',') {
            let is_reachable = match option.split_once('=') {
                Some(("path", path)) => UnixStream::connect(path).is_ok(),
                Some(("abstract", name)) => SocketAddr::from_abstract_name(name)
                    .and_then(|at| UnixStream::connect_addr(&at))
                    .is_ok(),
                _ => false,
            };
            if is_reachable {
                return true;
            }
        }
    }
    false
}

/// Only a regular file with content counts, because a sandbox may hide a secret behind an empty
/// file or a device.
fn has_readable_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
        && File::open(path).is_ok()
}

fn env_value(name: &str) -> Option<String> {
    env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.trim().is_empty())
}
