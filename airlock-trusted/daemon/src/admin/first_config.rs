//! Writes the first `config.toml` from what this user's `gh` uses now. Nothing is searched for again.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::{GitHub, Host, Program, Sandbox};

/// What `gh` may need to reach its keyring and GitHub, and gets from nowhere else.
const CARRIED_OVER: [&str; 7] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

pub(super) fn text(reviewer_group: Option<&str>) -> String {
    let defaults = GitHub::default();
    let bwrap = find("bwrap");
    let gh = find("gh").unwrap_or_else(|| defaults.gh.to_path_buf());
    let config_dir = gh_config_dir().unwrap_or_else(|| defaults.config_dir.to_path_buf());
    let host = logged_in_host(&config_dir).unwrap_or_default();
    let variables: String = CARRIED_OVER
        .iter()
        .filter_map(|name| Some(format!("{name} = {}\n", toml::Value::from(variable(name)?))))
        .collect();
    let path = |path: &Path| toml::Value::from(&*path.to_string_lossy());
    let programs: String = Program::NAMES
        .iter()
        .filter_map(|name| Some(format!("{name} = {}\n", path(&find(name)?))))
        .collect();
    let reviewers = reviewer_group.map(|group| {
        let remark = "# Members of this Unix group may open the console. Each still needs a reviewer's passphrase.";
        format!("{remark}\n[reviewers]\ngroup = {}\n\n", toml::Value::from(group))
    });
    format!(
        include_str!("first_config.toml.in"),
        gh = path(&gh),
        git = path(find("git").as_deref().unwrap_or(&defaults.git)),
        bwrap = path(bwrap.as_deref().unwrap_or(&Sandbox::default().bwrap)),
        host = host,
        config_dir = path(&config_dir),
        variables = variables,
        reviewers = reviewers.unwrap_or_default(),
        programs = programs
    )
}

fn find(program: &str) -> Option<PathBuf> {
    which::which(program).ok().filter(|path| path.is_absolute())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn gh_config_dir() -> Option<PathBuf> {
    let from_xdg = || variable("XDG_CONFIG_HOME").map(|folder| Path::new(&folder).join("gh"));
    std::path::absolute(
        variable("GH_CONFIG_DIR")
            .map(PathBuf::from)
            .or_else(from_xdg)?,
    )
    .ok()
}

/// github.com if `gh` is logged in there, else the first host that it knows. A keyring login is listed too.
fn logged_in_host(config_dir: &Path) -> Option<Host> {
    let hosts =
        zeroize::Zeroizing::new(std::fs::read_to_string(config_dir.join("hosts.yml")).ok()?);
    let top_level = hosts
        .lines()
        .filter(|line| !line.starts_with(char::is_whitespace));
    let hosts =
        top_level.filter_map(|line| Host::try_from(line.split_once(':')?.0.to_owned()).ok());
    hosts.min_by_key(|host| *host != Host::default())
}
