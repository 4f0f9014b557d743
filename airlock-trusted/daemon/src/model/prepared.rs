//! What was looked up when a request was made, and is stored with it.

use airlock_proto::reviewer::{Changes, Condition};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prepared {
    #[default]
    Nothing,
    /// `gh` is logged in as the account that the request names.
    OwnAccount,
    Pinned(Box<Pinned>),
    /// The id under which GraphQL knows the pull request that the request names.
    PullRequest(NodeId),
    CopiedFile(Box<CopiedFile>),
}

impl Prepared {
    pub fn pinned(&self) -> Option<&Pinned> {
        match self {
            Self::Pinned(pinned) => Some(pinned),
            _ => None,
        }
    }

    pub fn copied_file(&self) -> Option<&CopiedFile> {
        match self {
            Self::CopiedFile(copy) => Some(copy),
            _ => None,
        }
    }

    /// The name of the folder that holds the request's files, if it has any.
    pub fn pin(&self) -> Option<&str> {
        match self {
            Self::Pinned(pinned) => Some(&pinned.pin),
            Self::CopiedFile(copy) => Some(&copy.pin),
            Self::Nothing | Self::OwnAccount | Self::PullRequest(_) => None,
        }
    }
}

/// A file that the daemon has copied, so that the agent can't change it after asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedFile {
    /// The name of the folder that holds the copy.
    pub pin: String,
    pub bytes: u64,
    pub sha256: String,
}

/// An id of GitHub's GraphQL API. It comes from a reply, so nothing that isn't shaped like an id may become one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct NodeId(String);

impl NodeId {
    const MAX_BYTES: usize = 100;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for NodeId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "_-+/=".contains(c);
        if (1..=Self::MAX_BYTES).contains(&text.len()) && text.chars().all(is_base64) {
            Ok(Self(text))
        } else {
            Err("not a node id")
        }
    }
}

/// A commit that the daemon has copied, so that the agent can't change it after asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pinned {
    /// The name of the repository that holds the copy.
    pub pin: String,
    /// The name of the mirror from which that repository borrows objects.
    pub mirror: String,
    pub commit: String,
    /// The commit that the branch was at on GitHub, if the branch existed.
    pub head: Option<String>,
    /// What the diff is against: that head or, for a new branch or a tag, where it leaves another branch.
    pub base: Option<String>,
    pub commits: u64,
    /// Whether the diff, or any commit on the way, changes a workflow.
    pub touches_workflows: bool,
    /// If a tag is pushed, this is its object. That of a light tag is the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_branch: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_default_branch: bool,
    /// The branch that a new branch or a tag leaves, unless that is the default branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaves: Option<BranchLeft>,
    /// If it is a force, this is how many commits it takes off the branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removes: Option<u64>,
    /// Only pointers that the agent itself sent count, since the agent is told of this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sends_lfs_pointers: bool,
    /// This is false for a request of the first release, whose plan runs `gh` twice and must keep its digest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_token_once: bool,
    /// The repository that stood in for a fork which an earlier step was still to make.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
}

impl Pinned {
    /// What the branch or the tag is to point to.
    pub fn object(&self) -> &str {
        self.tag.as_ref().unwrap_or(&self.commit)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchLeft {
    pub name: String,
    /// How many commits come with it that the default branch lacks.
    pub inherited: u64,
}

/// What a push would add. It is stored in a file beside the pinned commit.
#[derive(Default, Serialize, Deserialize)]
pub struct PushChanges {
    /// These say what the lists and the diff leave out.
    pub warnings: Vec<String>,
    /// Each commit's id with its subject and author, oldest first.
    pub commits: Vec<ChangeLine>,
    /// Each file's count of added and removed lines with its path.
    pub files: Vec<ChangeLine>,
    pub diff: String,
    pub messages: String,
    /// An annotated tag's name, tagger and message, as they are sent.
    #[serde(default)]
    pub annotation: Option<String>,
    /// The commits that a force takes off the branch.
    #[serde(default)]
    pub removed: Vec<ChangeLine>,
    /// The commits that come with the branch that is left, and that the default branch lacks.
    #[serde(default)]
    pub inherited: Vec<ChangeLine>,
}

#[derive(Serialize, Deserialize)]
pub struct ChangeLine {
    pub label: String,
    pub text: String,
}

impl ChangeLine {
    pub fn new(label: &str, text: impl ToString) -> Self {
        Self {
            label: label.to_owned(),
            text: text.to_string(),
        }
    }
}

impl From<PushChanges> for Changes {
    fn from(stored: PushChanges) -> Self {
        let shown = |lines: Vec<ChangeLine>| {
            lines
                .into_iter()
                .map(|ChangeLine { label, text }| Condition { label, text })
                .collect()
        };
        Self {
            warnings: stored.warnings,
            commits: shown(stored.commits),
            files: shown(stored.files),
            diff: stored.diff,
            messages: stored.messages,
            annotation: stored.annotation,
            removed: shown(stored.removed),
            inherited: shown(stored.inherited),
        }
    }
}
