//! Runs `airlock shims`, which installs the stand-ins for `gh` and `git push` in a folder.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use airlock_proto::home;
use airlock_proto::shims::{self, BYPASS_QUERY, PROGRAMS, SKIP_LFS_UPLOADS};
use airlock_proto::text::excerpt;

use super::output::{Failure, Output, print, print_notice};
use crate::link::Link;

const GIT_SETTINGS_FILE: &str = "airlock.gitconfig";
const GIT_COUNT_VARIABLE: &str = "GIT_CONFIG_COUNT";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  eval \"$(airlock shims ~/.local/share/airlock/shims)\"")]
pub struct Options {
    /// A folder for the stand-ins alone; it is created if need be
    dir: PathBuf,
    /// The GitHub host [default: the daemon's]
    #[arg(long, value_parser = parse_host)]
    host: Option<String>,
}

pub async fn run(link: &Link, options: Options, output: Output) -> Result<ExitCode, Failure> {
    let host = match options.host {
        Some(host) => host,
        None => daemons_host(link).await?,
    };
    let folder = absolute_folder(&options.dir).map_err(Failure::Other)?;
    let variables = variables(&folder, link.socket()).map_err(Failure::Other)?;
    install(&folder, &host).map_err(Failure::Other)?;
    if let Ok(listed) = Command::new("git").args(BYPASS_QUERY).output() {
        for warning in shims::bypass_warnings(&String::from_utf8_lossy(&listed.stdout), &host) {
            print_notice(&warning);
        }
    }
    print(&output.render(&variables, |variables| exports(variables, &folder)))?;
    Ok(ExitCode::SUCCESS)
}

fn parse_host(typed: &str) -> Result<String, String> {
    let typed = typed.trim().to_ascii_lowercase();
    let host = typed
        .strip_prefix("https://")
        .unwrap_or(&typed)
        .trim_end_matches('/');
    if host.is_empty()
        || !host
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c))
    {
        return Err("give a host's name, such as github.com".to_owned());
    }
    Ok(host.to_owned())
}

async fn daemons_host(link: &Link) -> Result<String, Failure> {
    let unknown = |cause: &str| {
        Failure::Other(format!(
            "The GitHub host is not known, so name it with --host. {cause}"
        ))
    };
    let catalog = match link.catalog().await {
        Ok(catalog) => catalog,
        Err(error) => link
            .cached_catalog()
            .ok_or_else(|| unknown(&error.to_string()))?,
    };
    let host = catalog
        .github_host
        .ok_or_else(|| unknown("This daemon is too old to say."))?;
    parse_host(&host).map_err(|_| unknown("The daemon gave one that is not a valid host name."))
}

fn absolute_folder(typed: &Path) -> Result<String, String> {
    let expanded = home::expand_tilde(typed).map_err(|error| error.to_string())?;
    let folder =
        std::path::absolute(expanded).map_err(|error| format!("DIR can't be used: {error}"))?;
    // Collecting the parts drops a slash at the end, so that one folder has one spelling.
    match folder.components().collect::<PathBuf>().to_str() {
        Some(text) if !text.contains(|c: char| c == ':' || c.is_control()) => Ok(text.to_owned()),
        _ => Err(format!(
            "{} can't be put in PATH. Choose a folder whose path is plain text with no colon.",
            folder.display()
        )),
    }
}

fn install(folder: &str, host: &str) -> Result<(), String> {
    let folder = Path::new(folder);
    for name in PROGRAMS {
        let path = folder.join(name);
        let is_ours = fs::read_link(&path).is_ok_and(|target| target.ends_with("airlock"));
        if !is_ours && path.symlink_metadata().is_ok() {
            return Err(format!(
                "{} is not Airlock's, so nothing was installed. Choose a folder for the stand-ins alone.",
                path.display()
            ));
        }
    }
    write_files(folder, host).map_err(|error| {
        format!(
            "The stand-ins can't be put in {}: {error}. Choose a folder that you can write to.",
            folder.display()
        )
    })
}

/// Each file is renamed into place, so that a command which is running never finds it missing.
fn write_files(folder: &Path, host: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let own = env::current_exe()?;
    for name in PROGRAMS {
        let path = folder.join(name);
        if fs::read_link(&path).is_ok_and(|target| target == own) {
            continue;
        }
        let link =
            tempfile::Builder::new().make_in(folder, |at| std::os::unix::fs::symlink(&own, at))?;
        link.persist(path)?;
    }
    let path = folder.join(GIT_SETTINGS_FILE);
    let settings = shims::git_settings(host);
    if fs::read_to_string(&path).is_ok_and(|found| found == settings) {
        return Ok(());
    }
    let mut file = tempfile::Builder::new().make_in(folder, |at| fs::File::create_new(at))?;
    file.write_all(settings.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Returns the variables to set. A shell that has set them already gets the same ones again.
fn variables(folder: &str, socket: &Path) -> Result<BTreeMap<String, String>, String> {
    let mut variables = BTreeMap::new();
    let search_path = env::var("PATH").unwrap_or_default();
    let mut folders = vec![folder];
    folders.extend(
        search_path
            .split(':')
            .filter(|other| !other.is_empty() && *other != folder),
    );
    variables.insert("PATH".to_owned(), folders.join(":"));
    variables.insert(SKIP_LFS_UPLOADS.0.to_owned(), SKIP_LFS_UPLOADS.1.to_owned());

    let settings = format!("{folder}/{GIT_SETTINGS_FILE}");
    let count = git_setting_count()?;
    let is_ours = |index: &u16| {
        env::var(format!("GIT_CONFIG_VALUE_{index}")).is_ok_and(|value| value == settings)
    };
    let index = (0..count).find(is_ours).unwrap_or(count);
    let new_count = u32::from(count).max(u32::from(index) + 1);
    variables.insert(GIT_COUNT_VARIABLE.to_owned(), new_count.to_string());
    variables.insert(format!("GIT_CONFIG_KEY_{index}"), "include.path".to_owned());
    variables.insert(format!("GIT_CONFIG_VALUE_{index}"), settings);

    if !home::is_usual_socket(socket) {
        let socket = std::path::absolute(socket).unwrap_or_else(|_| socket.to_owned());
        variables.insert(
            "AIRLOCK_SOCKET".to_owned(),
            socket.to_string_lossy().into_owned(),
        );
    }
    Ok(variables)
}

/// Returns how many of git's settings the environment holds already.
fn git_setting_count() -> Result<u16, String> {
    match env::var(GIT_COUNT_VARIABLE).unwrap_or_default().trim() {
        "" => Ok(0),
        text => text.parse().map_err(|_| {
            format!("{GIT_COUNT_VARIABLE} is {}, which is no count of settings. Correct it or unset it.", excerpt(text))
        }),
    }
}

/// Writes the variables for a POSIX shell. `PATH` is extended, so that the lines can go in a profile.
fn exports(variables: &BTreeMap<String, String>, folder: &str) -> String {
    let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    let mut lines = String::new();
    for (name, value) in variables {
        let value = match name.as_str() {
            "PATH" => format!("{}:\"$PATH\"", quote(folder)),
            _ => quote(value),
        };
        lines += &format!("export {name}={value}\n");
    }
    lines
}
