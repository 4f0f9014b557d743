//! Reads the remotes, the branches and the commits of the checkout that the command runs in.

use std::process::{Command, Stdio};

use super::repo::{Address, Repo, usual_host};

/// `gh` prefers remotes in this order, and then takes the others.
const PREFERRED_REMOTES: [&str; 3] = ["upstream", "github", "origin"];

pub struct Remote {
    pub name: String,
    pub repo: Repo,
}

pub struct Commit {
    pub subject: String,
    pub body: String,
}

/// Returns what git printed, or `None` if it failed.
pub fn git(arguments: &[&str]) -> Option<String> {
    output_of(Command::new("git").args(arguments))
}

pub fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim_end().to_owned())
}

pub fn setting(name: &str) -> Option<String> {
    git(&["config", "--get", name]).filter(|value| !value.is_empty())
}

pub fn current_branch() -> Option<String> {
    let name = git(&["symbolic-ref", "--quiet", "HEAD"])?;
    name.strip_prefix("refs/heads/").map(str::to_owned)
}

pub fn commit_of(full_name: &str) -> Option<String> {
    let commit = format!("{full_name}^{{commit}}");
    git(&["rev-parse", "--verify", "--quiet", &commit])
}

/// Returns the remotes that are on this host, best first.
pub fn remotes(host: &str) -> Vec<Remote> {
    let names = git(&["remote"]).unwrap_or_default();
    let mut remotes: Vec<Remote> = names
        .lines()
        .filter_map(|name| remote(name, host))
        .collect();
    remotes.sort_by_key(|remote| {
        let place = PREFERRED_REMOTES
            .iter()
            .position(|name| remote.name.eq_ignore_ascii_case(name));
        place.unwrap_or(PREFERRED_REMOTES.len())
    });
    remotes
}

/// The address is tried as `insteadOf` rewrites it, and then as it is written.
fn remote(name: &str, host: &str) -> Option<Remote> {
    let rewritten = git(&["remote", "get-url", "--", name]);
    let repo = rewritten
        .and_then(|url| repo_on(host, &url))
        .or_else(|| repo_on(host, &setting(&format!("remote.{name}.url"))?))?;
    let name = name.to_owned();
    Some(Remote { name, repo })
}

pub fn repo_on(host: &str, url: &str) -> Option<Repo> {
    let mut address = Address::parse(url)?;
    if address.is_ssh && address.host != host {
        address.host = host_behind_alias(&address.host)?;
    }
    address.repo().filter(|repo| repo.host == host)
}

/// Looks a name up in the user's SSH settings, which opens no connection.
fn host_behind_alias(alias: &str) -> Option<String> {
    let settings = output_of(Command::new("ssh").args(["-G", "--", alias]))?;
    let host = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "));
    host.map(usual_host)
}

/// Returns the remote that `git push` would use for this branch, which may be a URL.
pub fn push_remote(branch: &str) -> Option<String> {
    setting(&format!("branch.{branch}.pushRemote"))
        .or_else(|| setting("remote.pushDefault"))
        .or_else(|| setting(&format!("branch.{branch}.remote")))
}

/// Returns the commits that `head` has and `base` lacks, oldest first. Both are commit ids.
pub fn commits_between(base: &str, head: &str) -> Option<Vec<Commit>> {
    let log = git(&[
        "log",
        "--no-show-signature",
        "--cherry",
        "--reverse",
        "--encoding=UTF-8",
        "--format=%s%x00%b%x00",
        &format!("{base}...{head}"),
        "--",
    ])?;
    let fields: Vec<&str> = log.split('\0').map(str::trim).collect();
    let commits = fields.chunks_exact(2).map(|commit| Commit {
        subject: commit[0].to_owned(),
        body: commit[1].to_owned(),
    });
    Some(commits.collect())
}

/// Returns a tag's message without its signature, or for a plain tag that of its commit.
pub fn tag_message(tag: &str) -> Option<String> {
    let name = format!("refs/tags/{tag}");
    commit_of(&name)?;
    let part = |field: &str| git(&["for-each-ref", &format!("--format=%({field})"), &name]);
    let whole = part("contents")?;
    let signature = part("contents:signature")?;
    let message = whole.strip_suffix(&signature).unwrap_or(&whole);
    Some(message.trim_end().to_owned())
}
