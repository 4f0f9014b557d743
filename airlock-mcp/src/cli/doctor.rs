//! `airlock doctor`: tries, from where the agent runs, what the agent must not be able to do.
//!
//! It starts no program, so nothing contacts a provider, and it names places and never their content.

use std::env;
use std::fs::{self, File};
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
    let reachable_sockets = boundary
        .reviewer_sockets
        .iter()
        .filter(|socket| UnixStream::connect(socket).is_ok());
    let advice = |socket: &PathBuf| {
        format!(
            "{} answers. {ISOLATION_ADVICE} Keep it out of the reviewers' group.",
            socket.display()
        )
    };
    checkup.check(
        "reviewer socket",
        "It can't be reached.",
        reachable_sockets.map(advice),
    );
    check_logins(&boundary, &mut checkup);
    let secrets = boundary
        .secret_files
        .iter()
        .filter(|file| has_readable_content(file));
    checkup.check(
        "secret files",
        "None can be read.",
        secrets.map(|file| format!("{} can be read. {ISOLATION_ADVICE}", file.display())),
    );
    let ssh = "An SSH agent is passed on. If it holds a key for GitHub, the agent can push unasked. Unset SSH_AUTH_SOCK.";
    checkup.warn(
        "ssh",
        env_value("SSH_AUTH_SOCK")
            .filter(|path| Path::new(path).exists())
            .map(|_| ssh.to_owned()),
    );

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
    fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?)).map_err(|cause| {
        format!(
            "{} can't be used ({cause}), so only the usual places were tried. The daemon writes it when it starts; \
             give the agent its whole folder.",
            path.display()
        )
    })
}

/// A container or another machine may show the same things under other names.
fn with_default_paths(mut boundary: Boundary, socket: &Path) -> Boundary {
    let agents = socket
        .ancestors()
        .nth(2)
        .filter(|folder| folder.ends_with("agents"));
    boundary
        .homes
        .extend(agents.and_then(Path::parent).map(Path::to_owned));
    boundary.homes.extend(home::locate(None));
    boundary
        .reviewer_sockets
        .extend(boundary.homes.iter().map(|home| home.join(REVIEWER_SOCKET)));
    boundary
        .gh_config_dirs
        .extend(env_value("GH_CONFIG_DIR").map(PathBuf::from));
    boundary
        .gh_config_dirs
        .extend(env_value("XDG_CONFIG_HOME").map(|folder| Path::new(&folder).join("gh")));
    boundary
        .gh_config_dirs
        .extend(env::home_dir().map(|folder| folder.join(".config/gh")));
    boundary
}

fn exposed_home_files(boundary: &Boundary) -> Vec<String> {
    let mut problems = Vec::new();
    for home in &boundary.homes {
        let (key, config) = (home.join(SIGNING_KEY), home.join(CONFIG_FILE));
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

fn check_logins(boundary: &Boundary, checkup: &mut Checkup) {
    let mut ok_message = "None is in reach.";
    let mut is_foreign = |token: &str| {
        ok_message = "Only the read-only token is in reach.";
        boundary.read_token_digest != Some(token_digest(token))
    };
    let in_variables = TOKEN_VARIABLES
        .into_iter()
        .filter(|name| env_value(name).is_some_and(|token| is_foreign(&token)));
    let mut problems: Vec<String> = in_variables
        .map(|name| {
            format!(
                "{name} holds a token other than this agent's `github_read_token_file`. Unset it; if that file has \
                 just changed, its owner runs `airlock-trusted reload`."
            )
        })
        .collect();
    for file in boundary
        .gh_config_dirs
        .iter()
        .map(|folder| folder.join("hosts.yml"))
    {
        let Ok(hosts) = fs::read_to_string(&file) else {
            continue;
        };
        let tokens: Vec<&str> = yaml_values(&hosts, "oauth_token:").collect();
        if tokens.iter().any(|token| is_foreign(token)) {
            problems.push(format!(
                "{} holds a token. {ISOLATION_ADVICE} If it is the agent's own, log gh out.",
                file.display()
            ));
        } else if tokens.is_empty() && yaml_values(&hosts, "user:").next().is_some() {
            // Harnesses drop the variables that name the session bus, and it is there all the same.
            problems.push(format!(
                "{} names a login in a keyring. {ISOLATION_ADVICE} Don't show it that file; if it is its own, log gh out.",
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
            "The session bus that leads to the daemon's keyring answers. {ISOLATION_ADVICE}"
        ));
    }
    checkup.check("gh login", ok_message, problems);
}

/// Of one key, in the plain YAML that `gh` writes.
fn yaml_values<'a>(yaml: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let found = yaml
        .lines()
        .filter_map(move |line| Some(line.split_once(key)?.1));
    found
        .map(|value| value.trim().trim_matches(['"', '\'']))
        .filter(|value| !value.is_empty())
}

fn bus_is_reachable(address: &str) -> bool {
    let mut places = address
        .split(';')
        .filter_map(|one| one.strip_prefix("unix:"))
        .flat_map(|keys| keys.split(','));
    places.any(|place| match place.split_once('=') {
        Some(("path", path)) => UnixStream::connect(path).is_ok(),
        Some(("abstract", name)) => SocketAddr::from_abstract_name(name)
            .and_then(|at| UnixStream::connect_addr(&at))
            .is_ok(),
        _ => false,
    })
}

/// A sandbox may put an empty file or a device where a secret was.
fn has_readable_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
        && File::open(path).is_ok()
}

fn env_value(name: &str) -> Option<String> {
    env::var_os(name)
        .map(|value| value.to_string_lossy().into_owned())
        .filter(|value| !value.trim().is_empty())
}
