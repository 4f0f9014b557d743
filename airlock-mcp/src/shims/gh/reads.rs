//! Reads from GitHub what a command needs to know, with the real `gh` and the agent's own token.

use std::process::{Command, Stdio};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::login_advice::{READ_TOKEN, copy_without_advice};
use super::real_gh;
use super::repo::{Repo, encode};
use crate::shims::checkout::output_of;
use crate::shims::not_done::NotDone;

pub type Read<T> = Result<T, Unread>;

pub enum Unread {
    /// The repository can be read, and this is not in it.
    Missing,
    /// GitHub answered 404, which it also does for what a token may not see.
    Hidden,
    NoToken,
    Failed(String),
}

impl Unread {
    /// `instead` says how to do without the read.
    pub fn explain(&self, what: &str, instead: &str) -> NotDone {
        let message = match self {
            Self::Missing => format!("{what} was not found."),
            Self::Hidden => format!(
                "{what} can't be read: the repository doesn't exist, or this agent's token doesn't cover it.\n{instead}\n{READ_TOKEN}"
            ),
            Self::NoToken => format!(
                "{what} can't be read, because this agent has no working token.\n{instead}\n{READ_TOKEN}"
            ),
            Self::Failed(cause) => format!("{what} can't be read: {cause}.\n{instead}"),
        };
        format!("{message}\nNothing was asked.").into()
    }
}

#[derive(Deserialize)]
pub struct Repository {
    pub default_branch: String,
    pub delete_branch_on_merge: Option<bool>,
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Issue {
    pub state: String,
    pub assignees: Option<Vec<User>>,
    pub labels: Vec<Label>,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: u64,
    pub state: String,
    pub draft: Option<bool>,
    pub merged_at: Option<String>,
    pub head: PullEnd,
    pub base: PullEnd,
}

#[derive(Deserialize)]
pub struct PullEnd {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// This is `None` once a fork has been deleted.
    pub repo: Option<Named>,
}

#[derive(Deserialize)]
pub struct Named {
    pub full_name: String,
}

#[derive(Deserialize)]
struct Reference {
    object: Object,
}

#[derive(Deserialize)]
struct Object {
    sha: String,
}

pub fn get<T: DeserializeOwned>(host: &str, endpoint: &str) -> Read<T> {
    let mut gh = real_gh::command(&["api", "--hostname", host, "--", endpoint])
        .ok_or_else(|| Unread::Failed(real_gh::NOT_INSTALLED.to_owned()))?;
    // These would put colours into the JSON, or a trace among the errors.
    for name in ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"] {
        gh.env_remove(name);
    }
    let output = gh.stdin(Stdio::null()).output();
    let output = output.map_err(|error| Unread::Failed(format!("gh can't be started: {error}")))?;
    if output.status.success() {
        return serde_json::from_slice(&output.stdout)
            .map_err(|_| Unread::Failed("GitHub's answer was not understood".to_owned()));
    }
    let mut errors = Vec::new();
    if copy_without_advice(&output.stderr[..], &mut errors).unwrap_or(false) {
        return Err(Unread::NoToken);
    }
    let errors = String::from_utf8_lossy(&errors);
    if errors.contains("HTTP 404") {
        return Err(Unread::Hidden);
    }
    let cause = errors.lines().next().unwrap_or("gh failed");
    Err(Unread::Failed(cause.to_owned()))
}

pub fn repository(repo: &Repo) -> Read<Repository> {
    get(&repo.host, &format!("repos/{repo}"))
}

/// Reads something in a repository, and tells what is missing from what is hidden.
pub fn get_in<T: DeserializeOwned>(repo: &Repo, path: &str) -> Read<T> {
    match get(&repo.host, &format!("repos/{repo}/{path}")) {
        Err(Unread::Hidden) if repository(repo).is_ok() => Err(Unread::Missing),
        read => read,
    }
}

/// Lists the pull requests from a branch, newest first. `head` is `owner:branch`.
pub fn pulls_from(repo: &Repo, head: &str) -> Read<Vec<Pull>> {
    let path = format!("pulls?state=all&per_page=100&head={}", encode(head));
    get_in(repo, &path)
}

/// Returns the id that a ref such as `heads/main` points at.
pub fn reference(repo: &Repo, name: &str) -> Read<String> {
    match get_in::<Reference>(repo, &format!("git/ref/{}", encode(name))) {
        Ok(reference) => Ok(reference.object.sha),
        Err(Unread::Missing) => Err(Unread::Missing),
        Err(unread) => reference_by_git(repo, name).unwrap_or(Err(unread)),
    }
}

/// Unlike `gh`, git reads a public repository with no token. Returns `None` if git can't read it.
pub fn reference_by_git(repo: &Repo, name: &str) -> Option<Read<String>> {
    let name = format!("refs/{name}");
    let listed = list_remote(repo, &name)?;
    let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
    let found = refs.find(|(_, found)| *found == name);
    Some(found.map(|(id, _)| id.to_owned()).ok_or(Unread::Missing))
}

pub fn default_branch_by_git(repo: &Repo) -> Option<String> {
    let listed = list_remote(repo, "HEAD")?;
    let (branch, _) = listed.strip_prefix("ref: refs/heads/")?.split_once('\t')?;
    Some(branch.to_owned())
}

/// This runs outside the checkout, so that none of its settings can start a program.
fn list_remote(repo: &Repo, pattern: &str) -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir("/")
        .env_remove("GIT_DIR")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_ASKPASS", "")
        .args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=15"])
        .args(["ls-remote", "--symref", &format!("{}.git", repo.url())])
        .arg(pattern);
    output_of(&mut git)
}
