//! Lists a remote's refs, as they are now and as they were last fetched.

use std::collections::BTreeMap;
use std::io::Read;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::shims::checkout::{git, git_command};

/// This leaves time to wait for an approval before a harness gives up on the command.
const LISTING_TIME: Duration = Duration::from_secs(15);

/// Maps the full names of refs to object ids.
pub type Refs = BTreeMap<String, String>;

/// Returns the remote's branches as they were last fetched or pushed, under the remote's names.
pub fn tracked_branches(remote: &str) -> Refs {
    let key = format!("remote.{remote}.fetch");
    let refspecs = git(&["config", "--get-all", &key]).unwrap_or_default();
    let listing = [
        "for-each-ref",
        "--format=%(if)%(symref)%(then)%(else)%(objectname)%09%(refname)%(end)",
    ];
    let local = parse_refs(&git(&listing).unwrap_or_default());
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
    let mut command = git_command(&["ls-remote", "--heads", "--tags", "--refs", "--", url]);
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
