//! Writes the sandbox's `git` and `gh` settings, whose only login is the agent's read-only token.
//!
//! They are files, because harnesses keep `GH_TOKEN` from the commands that they run.

use std::fs;
use std::path::Path;

use airlock_daemon::actions::Registry;
use airlock_daemon::config::{Agent, GitHub, Host};
use airlock_daemon::home::{self, Others};
use airlock_proto::shims::ssh_starts;
use zeroize::Zeroizing;

use super::git::{self, setting};
use super::{HomeFile, Mounts, Result, refuse};

const GIT_LOGIN: &str = ".airlock/git/read-only-login";
/// Without this, git would ask on the harness's terminal for a name and a password.
const NO_LOGIN: &str = "echo 'This agent has no token to read private repositories with. The user can give it one with: \
    airlock-trusted agent token' >&2; echo quit=true";

pub fn files(mounts: &mut Mounts, registry: &Registry, agent: &Agent) -> Result<Vec<HomeFile>> {
    let github = &registry.config.github;
    let host = &github.host;
    let origin = format!("{}://{host}", host.scheme());
    let (mut settings, mut files) = git::copy_settings(mounts, github);
    let answer = match &agent.github_read_token_file {
        Some(file) => {
            files.extend(token_files(&read_token(file.get_ref(), github)?, host));
            format!("cat ~/{GIT_LOGIN}")
        }
        None => NO_LOGIN.to_owned(),
    };
    // An empty helper cancels those of /etc/gitconfig.
    settings += &setting("credential.helper", "");
    settings += &setting(
        &format!("credential.{origin}.helper"),
        &format!("!f() {{ test $1 = get || return 0; {answer}; }}; f"),
    );
    for over_ssh in ssh_starts(&host.to_string()) {
        settings += &setting(&format!("url.{origin}/.insteadOf"), &over_ssh);
    }
    files.push((".gitconfig".into(), settings.into()));
    Ok(files)
}

pub fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn token_files(token: &str, host: &Host) -> [HomeFile; 3] {
    [
        (
            GIT_LOGIN.into(),
            format!("username=x-access-token\npassword={token}\n").into(),
        ),
        // Without a version, gh first asks GitHub whose token this is.
        (
            ".config/gh/config.yml".into(),
            "version: \"1\"\n".to_owned().into(),
        ),
        (
            ".config/gh/hosts.yml".into(),
            format!("{host}:\n  user: x-access-token\n  oauth_token: \"{token}\"\n").into(),
        ),
    ]
}

fn read_token(file: &Path, github: &GitHub) -> Result<Zeroizing<String>> {
    if !file.exists() {
        return refuse(format!(
            "the agent's token file {} is gone. Save a token with `airlock-trusted agent token`",
            file.display()
        ));
    }
    let token = Zeroizing::new(home::read_trusted(file, Others::KeepOut)?.trim().to_owned());
    if token.is_empty() || !token.chars().all(is_token_char) {
        return refuse(format!(
            "{} must hold a token and nothing else. Save one with `airlock-trusted agent token`",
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
