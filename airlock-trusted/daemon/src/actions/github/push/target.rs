//! Names the branch or the tag that a push goes to, and what it sends there.

use airlock_proto::source::Revision;
use serde::Deserialize;

use super::short;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Target {
    Branch {
        branch: String,
        /// This is a full id once the request is stored, though an older request may have an abbreviated one.
        sha: String,
        /// The head that the push may overwrite.
        replaces: Option<String>,
    },
    Tag {
        tag: String,
    },
}

impl Target {
    pub fn branch(&self) -> Option<&str> {
        match self {
            Self::Branch { branch, .. } => Some(branch),
            Self::Tag { .. } => None,
        }
    }

    pub fn replaces(&self) -> Option<&str> {
        match self {
            Self::Branch { replaces, .. } => replaces.as_deref(),
            Self::Tag { .. } => None,
        }
    }

    /// What is sent, as the checkout names it.
    pub fn revision(&self) -> Revision {
        match self {
            Self::Branch { sha, .. } => Revision::of_sha(sha),
            Self::Tag { tag } => Revision::Tag(tag.clone()),
        }
    }

    pub(super) fn has_full_id(&self) -> bool {
        matches!(self.revision(), Revision::Id(id) if id.is_full())
    }

    pub(super) fn full_name(&self) -> String {
        match self {
            Self::Branch { branch, .. } => format!("refs/heads/{branch}"),
            Self::Tag { tag } => format!("refs/tags/{tag}"),
        }
    }

    pub(super) fn summary(&self, repo: &str) -> String {
        let (branch, sha) = match self {
            Self::Branch { branch, sha, .. } if self.has_full_id() => (branch, short(sha)),
            Self::Branch { branch, sha, .. } => (branch, sha.as_str()),
            Self::Tag { tag } => return format!("Push tag {tag} to {repo}"),
        };
        match self.replaces().map(short) {
            Some(head) => format!("Force-push {sha} over {head} on branch {branch} of {repo}"),
            None => format!("Push {sha} to branch {branch} of {repo}"),
        }
    }

    pub(super) fn warning(&self) -> Option<&'static str> {
        match self {
            Self::Branch { replaces: None, .. } => None,
            Self::Branch { .. } => {
                Some("This is a force. It changes nothing if the branch has moved in the meantime.")
            }
            Self::Tag { .. } => Some(
                "A tag can start a workflow that releases or deploys, and those who fetch it keep it.",
            ),
        }
    }
}
