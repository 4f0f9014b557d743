//! Holds what the agent knows of the remote, and decides which change each pushed ref asks for.

use super::protocol::{Lease, Refspec};
use super::refs::Refs;
use crate::shims::checkout;

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";

// git knows these three reasons, and adds its usual advice to them.
const FETCH_FIRST: &str = "fetch first";
const NOT_FAST_FORWARD: &str = "non-fast forward";
const STALE: &str = "stale info";

pub struct Remote {
    /// What GitHub has now or, if it can't be read, the same as `tracked`.
    pub refs: Refs,
    /// The branches as the agent last fetched them.
    pub tracked: Refs,
}

pub enum Change {
    Push {
        branch: String,
        commit: String,
        replaces: Option<String>,
    },
    PushTag {
        tag: String,
        object: String,
    },
    Delete {
        branch: String,
    },
}

/// Whether a ref is of a kind that Airlock can push.
pub fn is_branch_or_tag(name: &str) -> bool {
    name.starts_with(BRANCHES) || name.starts_with(TAGS)
}

impl Remote {
    /// An error is the reason that git prints beside the ref.
    pub fn change_for(
        &self,
        refspec: &Refspec,
        lease: Option<&Lease>,
    ) -> Result<Change, &'static str> {
        let name = &refspec.destination;
        // git lets `-f` override a lease that is out of date, but Airlock never forces blindly.
        if lease.is_some_and(|lease| lease.expected.as_ref() != self.refs.get(name)) {
            return Err(STALE);
        }
        let Some(branch) = name.strip_prefix(BRANCHES).map(str::to_owned) else {
            return self.tag_change(refspec);
        };
        match &refspec.source {
            None if lease.is_some() => {
                Err("Airlock can't hold a deletion to a lease; leave out --force-with-lease")
            }
            None => Ok(Change::Delete { branch }),
            Some(source) => {
                let commit =
                    checkout::commit_of(source).ok_or("only a commit can go to a branch")?;
                let replaces = self.head_to_replace(refspec, &commit, lease.is_some())?;
                Ok(Change::Push {
                    branch,
                    commit,
                    replaces,
                })
            }
        }
    }

    /// Returns the branches that the agent has fetched, and that GitHub no longer has.
    pub fn vanished_branches(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tracked
            .keys()
            .filter(|name| !self.refs.contains_key(*name))
            .filter_map(|name| Some((name.as_str(), name.strip_prefix(BRANCHES)?)))
    }

    /// A push that only adds commits replaces nothing, whatever its flags are.
    fn head_to_replace(
        &self,
        refspec: &Refspec,
        commit: &str,
        has_lease: bool,
    ) -> Result<Option<String>, &'static str> {
        let name = &refspec.destination;
        let head = match self.refs.get(name) {
            Some(head) if !checkout::is_ancestor(head, commit) => head,
            _ => return Ok(None),
        };
        if has_lease {
            return Ok(Some(head.clone()));
        }
        let is_held = checkout::commit_of(head).is_some();
        match self.tracked.get(name) {
            _ if !refspec.is_forced && is_held => Err(NOT_FAST_FORWARD),
            _ if !refspec.is_forced => Err(FETCH_FIRST),
            Some(fetched) if fetched == head => Ok(Some(head.clone())),
            // A clone of one branch tracks no other, but it holds the heads that it has seen.
            None if is_held => Ok(Some(head.clone())),
            _ => Err(
                "--force replaces only the head that you last fetched, and the branch has moved; fetch it and look first",
            ),
        }
    }

    fn tag_change(&self, refspec: &Refspec) -> Result<Change, &'static str> {
        let name = &refspec.destination;
        let source = refspec
            .source
            .as_ref()
            .ok_or("Airlock never deletes a tag; ask the user")?;
        if self.refs.contains_key(name) {
            return Err("Airlock never moves a tag; use a new name");
        }
        match (name.strip_prefix(TAGS), checkout::object_of(name)) {
            (Some(tag), Some(object)) if checkout::object_of(source).as_ref() == Some(&object) => {
                Ok(Change::PushTag {
                    tag: tag.to_owned(),
                    object,
                })
            }
            _ => Err("Airlock sends a tag only under its own name; make it with `git tag` first"),
        }
    }
}
