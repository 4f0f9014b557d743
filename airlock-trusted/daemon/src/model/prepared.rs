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
}

impl Prepared {
    pub fn pinned(&self) -> Option<&Pinned> {
        match self {
            Self::Pinned(pinned) => Some(pinned),
            _ => None,
        }
    }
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
    /// What the diff is against: that head or, for a new branch, where it leaves the default branch.
    pub base: Option<String>,
    pub commits: u64,
    /// Whether the diff, or any commit on the way, changes a workflow.
    pub touches_workflows: bool,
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
        }
    }
}
