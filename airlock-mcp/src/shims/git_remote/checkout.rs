//! Asks the agent's own git about the checkout that is pushed from, and about its remote.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// This leaves time to wait for an approval before a harness gives up on the command.
const LISTING_TIME: Duration = Duration::from_secs(15);

/// Maps the full names of refs to object ids.
pub type Refs = BTreeMap<String, String>;

/// Returns the folder that the daemon is to read. git starts a helper at the top of the working
/// tree, unless `--git-dir` named a repository elsewhere.
pub fn folder() -> Option<PathBuf> {
    let git_dir = PathBuf::from(output_of(&["rev-parse", "--absolute-git-dir"])?);
    let mut found_here = git(&["rev-parse", "--absolute-git-dir"]);
    found_here.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    if run(&mut found_here).is_some_and(|found| git_dir == *found) {
        return std::env::current_dir().ok();
    }
    match git_dir.parent() {
        Some(top) if git_dir.ends_with(".git") => Some(top.to_owned()),
        _ => Some(git_dir),
    }
}

/// Returns the id of the commit that a revision names, if the checkout holds one.
pub fn commit_of(revision: &str) -> Option<String> {
    // A suffix would become part of a search such as `:/fix`, so the name is resolved first.
    let object = object_of(revision)?;
    object_of(&format!("{object}^{{commit}}"))
}

pub fn object_of(revision: &str) -> Option<String> {
    output_of(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        revision,
    ])
}

pub fn is_ancestor(older: &str, newer: &str) -> bool {
    output_of(&[
        "merge-base",
        "--is-ancestor",
        "--end-of-options",
        older,
        newer,
    ])
    .is_some()
}

pub fn is_mirror(remote: &str) -> bool {
    let key = format!("remote.{remote}.mirror");
    output_of(&["config", "--type=bool", "--get", &key]).is_some_and(|value| value == "true")
}

/// Returns the remote's branches as they were last fetched or pushed, under the remote's names.
pub fn tracked_branches(remote: &str) -> Refs {
    let key = format!("remote.{remote}.fetch");
    let refspecs = output_of(&["config", "--get-all", &key]).unwrap_or_default();
    let listing = [
        "for-each-ref",
        "--format=%(if)%(symref)%(then)%(else)%(objectname)%09%(refname)%(end)",
    ];
    let local = parse_refs(&output_of(&listing).unwrap_or_default());
    let mut tracked = Refs::new();
    for refspec in refspecs.lines() {
        for (name, id) in &local {
            if let Some(theirs) = fetched_from(refspec, name)
                && theirs.starts_with("refs/heads/")
            {
                tracked.entry(theirs).or_insert_with(|| id.clone());
            }
        }
    }
    tracked
}

/// Returns the remote's ref that a fetch refspec stores under this local name.
fn fetched_from(refspec: &str, local: &str) -> Option<String> {
    let (theirs, ours) = refspec.trim_start_matches('+').split_once(':')?;
    match ours.split_once('*') {
        Some((before, after)) => {
            let middle = local.strip_prefix(before)?.strip_suffix(after)?;
            Some(theirs.replacen('*', middle, 1))
        }
        None => (ours == local).then(|| theirs.to_owned()),
    }
}

/// Lists the remote's branches and tags with whatever access the agent has. It never prompts.
pub fn remote_refs(url: &str) -> Option<Refs> {
    let mut command = git(&["ls-remote", "--heads", "--tags", "--refs", "--", url]);
    command.envs([
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", "false"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ]);
    let mut child = command.stdout(Stdio::piped()).spawn().ok()?;
    let mut stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut listing = Vec::new();
        let _ = sender.send(stdout.read_to_end(&mut listing).map(|_| listing));
    });
    let listing = receiver.recv_timeout(LISTING_TIME);
    if listing.is_err() {
        let _ = child.kill();
    }
    if !child.wait().ok()?.success() {
        return None;
    }
    Some(parse_refs(&String::from_utf8_lossy(&listing.ok()?.ok()?)))
}

fn parse_refs(listing: &str) -> Refs {
    listing
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(id, name)| (name.to_owned(), id.to_owned()))
        .collect()
}

fn git(words: &[&str]) -> Command {
    let mut command = Command::new("git");
    // In a partial clone, a question about a commit that isn't here would otherwise fetch it.
    command.args(words).env("GIT_NO_LAZY_FETCH", "1");
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn output_of(words: &[&str]) -> Option<String> {
    run(&mut git(words))
}

fn run(command: &mut Command) -> Option<String> {
    let output = command
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(
        String::from_utf8_lossy(&output.stdout)
            .trim_end_matches('\n')
            .to_owned(),
    )
}
