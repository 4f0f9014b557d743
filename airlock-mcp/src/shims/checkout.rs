//! Asks the agent's own git about the checkout that a stand-in runs in.

use std::path::PathBuf;
use std::process::{Command, Stdio};

pub struct Commit {
    pub subject: String,
    pub body: String,
}

pub fn git_command(arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

/// Returns what git printed, or `None` if it failed.
pub fn git(arguments: &[&str]) -> Option<String> {
    output_of(&mut git_command(arguments))
}

/// In a partial clone, a question about a commit that isn't here would otherwise fetch it.
fn git_without_fetching(arguments: &[&str]) -> Option<String> {
    output_of(git_command(arguments).env("GIT_NO_LAZY_FETCH", "1"))
}

pub fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let text = text.trim_end_matches('\n');
    output.status.success().then(|| text.to_owned())
}

/// Returns the folder that the daemon is to read. git starts a remote helper at the top of the
/// working tree, unless `--git-dir` named a repository elsewhere.
pub fn folder() -> Option<PathBuf> {
    let git_dir = PathBuf::from(git(&["rev-parse", "--absolute-git-dir"])?);
    let mut found_here = git_command(&["rev-parse", "--absolute-git-dir"]);
    found_here.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    if output_of(&mut found_here).is_some_and(|found| git_dir == *found) {
        return std::env::current_dir().ok();
    }
    match git_dir.parent() {
        Some(top) if git_dir.ends_with(".git") => Some(top.to_owned()),
        _ => Some(git_dir),
    }
}

pub fn setting(name: &str) -> Option<String> {
    git(&["config", "--get", name]).filter(|value| !value.is_empty())
}

pub fn current_branch() -> Option<String> {
    let name = git(&["symbolic-ref", "--quiet", "HEAD"])?;
    name.strip_prefix("refs/heads/").map(str::to_owned)
}

/// Returns the remote that `git push` would use for this branch, which may be a URL.
pub fn push_remote(branch: &str) -> Option<String> {
    setting(&format!("branch.{branch}.pushRemote"))
        .or_else(|| setting("remote.pushDefault"))
        .or_else(|| setting(&format!("branch.{branch}.remote")))
}

pub fn is_mirror(remote: &str) -> bool {
    let key = format!("remote.{remote}.mirror");
    git(&["config", "--type=bool", "--get", &key]).is_some_and(|value| value == "true")
}

/// Returns the id of the commit that a revision names, if the checkout holds one.
pub fn commit_of(revision: &str) -> Option<String> {
    // A suffix would become part of a search such as `:/fix`, so the name is resolved first.
    let object = object_of(revision)?;
    object_of(&format!("{object}^{{commit}}"))
}

pub fn object_of(revision: &str) -> Option<String> {
    git_without_fetching(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        revision,
    ])
}

pub fn is_ancestor(older: &str, newer: &str) -> bool {
    git_without_fetching(&[
        "merge-base",
        "--is-ancestor",
        "--end-of-options",
        older,
        newer,
    ])
    .is_some()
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
