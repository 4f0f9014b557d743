//! Writes the first `config.toml` from this user's current `gh` setup. Later runs use the paths recorded here and
//! never search again.

use std::env;
use std::path::{Path, PathBuf};

use crate::config::{GitHub, Host, Program, Sandbox};

/// `gh` may need these variables to reach its keyring and GitHub, and gets them only from the configuration.
const INHERITED_VARIABLES: [&str; 7] = [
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
    let bwrap = find_program("bwrap");
    let gh = find_program("gh").unwrap_or_else(|| defaults.gh.to_path_buf());
    let config_dir = gh_config_dir().unwrap_or_else(|| defaults.config_dir.to_path_buf());
    let host = logged_in_host(&config_dir).unwrap_or_default();
    let variables: String = INHERITED_VARIABLES
        .iter()
        .filter_map(|name| Some(format!("{name} = {}\n", toml::Value::from(variable(name)?))))
        .collect();
    let path = |path: &Path| toml::Value::from(&*path.to_string_lossy());
    let programs: String = Program::NAMES
        .iter()
        .filter_map(|name| Some(format!("{name} = {}\n", path(&find_program(name)?))))
        .collect();
    let reviewers = reviewer_group.map(|group| {
        let comment = "# Members of this Unix group may open the console. Each still needs a reviewer's passphrase.";
        format!("{comment}\n[reviewers]\ngroup = {}\n\n", toml::Value::from(group))
    });
    format!(
        include_str!("first_config.toml.in"),
        gh = path(&gh),
        git = path(find_program("git").as_deref().unwrap_or(&defaults.git)),
        bwrap = path(bwrap.as_deref().unwrap_or(&Sandbox::default().bwrap)),
        host = host,
        config_dir = path(&config_dir),
        variables = variables,
        reviewers = reviewers.unwrap_or_default(),
        programs = programs
    )
}

/// Passes over stand-ins and version managers' shims, which don't work in the bare environment that actions get.
fn find_program(program: &str) -> Option<PathBuf> {
    let is_shim = |path: &Path| {
        path.parent()
            .is_some_and(|folder| folder.ends_with("shims"))
            || path
                .canonicalize()
                .is_ok_and(|real| real.ends_with("airlock"))
    };
    which::which_all(program)
        .ok()?
        .find(|path| path.is_absolute() && !is_shim(path))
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

/// Returns github.com if `gh` is logged in there, or else the first host that it knows. `hosts.yml` lists keyring
/// logins too.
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
