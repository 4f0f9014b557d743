//! Writes the sandbox's `git` and `gh` settings, which hold the owner's name and at most a read-only token.
//!
//! They are files, because harnesses keep `GH_TOKEN` from the commands that they run.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use airlock_daemon::actions::Registry;
use airlock_daemon::config::{Agent, GitHub};
use airlock_daemon::exec::local::sandbox::flags::SYSTEM_PATH;
use airlock_daemon::home::{self, Others};
use zeroize::Zeroizing;

use super::{Result, refuse};

/// Holds a file's path in the home folder, and its content.
pub type HomeFile = (&'static str, Zeroizing<String>);

const IDENTITY: [(&str, &str); 3] = [
    ("user", "name"),
    ("user", "email"),
    ("init", "defaultBranch"),
];
const GIT_LOGIN: &str = ".config/git/read-only-login";

pub fn files(registry: &Registry, agent: &Agent, workspace: &Path) -> Result<Vec<HomeFile>> {
    // An empty helper cancels those of /etc/gitconfig.
    let mut git = identity(workspace) + "[credential]\n\thelper =\n";
    let Some(file) = &agent.github_read_token_file else {
        return Ok(vec![(".gitconfig", git.into())]);
    };
    let github = &registry.config.github;
    let host = &github.host;
    let token = read_token(file.get_ref(), github)?;
    let origin = format!("{}://{host}", host.scheme());
    let helper = quoted(&format!(
        "!f() {{ test $1 != get || cat ~/{GIT_LOGIN}; }}; f"
    ));
    git += &format!("[credential \"{origin}\"]\n\thelper = {helper}\n");
    git += &format!(
        "[url \"{origin}/\"]\n\tinsteadOf = git@{host}:\n\tinsteadOf = ssh://git@{host}/\n"
    );
    let token = token.as_str();
    Ok(vec![
        (".gitconfig", git.into()),
        (
            GIT_LOGIN,
            format!("username=x-access-token\npassword={token}\n").into(),
        ),
        // Without a version, gh first asks GitHub whose token this is.
        (
            ".config/gh/config.yml",
            "version: \"1\"\n".to_owned().into(),
        ),
        (
            ".config/gh/hosts.yml",
            format!("{host}:\n  user: x-access-token\n  oauth_token: \"{token}\"\n").into(),
        ),
    ])
}

fn read_token(file: &Path, github: &GitHub) -> Result<Zeroizing<String>> {
    let token = Zeroizing::new(home::read_trusted(file, Others::KeepOut)?.trim().to_owned());
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if token.is_empty() || !token.chars().all(is_token_char) {
        return refuse(format!(
            "{} must hold a token and nothing else. Paste one into it",
            file.display()
        ));
    }
    let logins = github
        .token_file
        .iter()
        .map(|own| own.to_path_buf())
        .chain([github.config_dir.join("hosts.yml")]);
    let mut logins = logins.filter_map(|own| fs::read_to_string(own).ok().map(Zeroizing::new));
    if logins.any(|login| {
        login
            .split(|c| !is_token_char(c))
            .any(|word| word == *token)
    }) {
        return refuse(format!(
            "{} holds the daemon's own token. Give the agent another one, which can only read",
            file.display()
        ));
    }
    Ok(token)
}

/// Reads the owner's git identity. It runs in the workspace so that `includeIf` applies. It uses the system's
/// `git`, because `PATH` may lead to a folder that the agent can write to.
fn identity(workspace: &Path) -> String {
    let setting = |(section, key): (&str, &str)| {
        let mut git = Command::new(which::which_in("git", Some(SYSTEM_PATH), "/").ok()?);
        git.args([
            "config",
            "--global",
            "--includes",
            "--get",
            &format!("{section}.{key}"),
        ])
        .current_dir(workspace);
        let output = git
            .stdin(Stdio::null())
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Some(format!(
            "[{section}]\n\t{key} = {}\n",
            quoted(String::from_utf8_lossy(&output.stdout).trim_end())
        ))
    };
    IDENTITY.into_iter().filter_map(setting).collect()
}

fn quoted(value: &str) -> String {
    format!(
        "\"{}\"",
        value
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    )
}
