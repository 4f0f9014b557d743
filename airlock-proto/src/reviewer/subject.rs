//! Defines a request's subject, which is what it points at on GitHub, such as an issue or a draft.
//!
//! Others wrote its text. It is fetched for reviewers alone, and only its digest is ever stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::named_enum;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Every review starts with this. [`super::Command::Subjects`] brings one of the others.
    Loading,
    Failed(SubjectFailure),
    Fetched(Box<FetchedSubject>),
}

named_enum! {
    SubjectFailure {
        TooSlow = "too_slow",
        NotFound = "not_found",
        NotLoggedIn = "not_logged_in",
        /// The token may not read it, or has reached its rate limit.
        Refused = "refused",
        /// No reply came, or it was an error, or it lacked what GitHub documents.
        Unreadable = "unreadable",
        /// The request has ended, or can't be planned any more.
        NotAsked = "not_asked",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FetchedSubject {
    pub at: Timestamp,
    #[serde(flatten)]
    pub facts: SubjectFacts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubjectFacts {
    pub target: Target,
    /// These are in Airlock's own words, and hold none of the fetched text.
    pub warnings: Vec<String>,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Issue(Issue),
    PullRequest(PullRequest),
    Release(Release),
    WorkflowRun(WorkflowRun),
    ReviewComment(ReviewComment),
}

/// An issue, or a pull request for an action that treats it as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub is_pull_request: bool,
    pub title: Name,
    pub author: Option<Name>,
    pub state: IssueState,
    pub labels: Vec<Name>,
}

named_enum! {
    IssueState { Open = "open", Draft = "draft", Closed = "closed", Merged = "merged" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub title: Name,
    pub author: Option<Name>,
    pub state: IssueState,
    /// The branch that is merged, with its owner in front if it is in a fork.
    pub head: Name,
    pub base: Name,
    pub commits: u64,
    pub files: u64,
    pub added: u64,
    pub removed: u64,
    /// This is `None` for an action that doesn't depend on the checks.
    pub checks: Option<Checks>,
}

/// A commit's check runs and statuses, taken together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub passed: u64,
    pub skipped: u64,
    pub failed: Vec<Name>,
    pub unfinished: Vec<Name>,
    /// Whether there may be others, which could not be read.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub tag: Name,
    pub name: Option<Name>,
    /// The branch or commit at which the tag is made, if it doesn't exist yet.
    pub target: Name,
    pub is_draft: bool,
    pub is_prerelease: bool,
    pub assets: Vec<Name>,
    /// This is `None` for an action that doesn't publish the notes.
    pub notes: Option<Passage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkflowRun {
    pub workflow: Option<Name>,
    pub title: Name,
    pub event: Name,
    pub branch: Option<Name>,
    pub commit: Name,
    pub author: Option<Name>,
    /// Its conclusion or, while it has none, its status.
    pub result: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewComment {
    pub author: Option<Name>,
    pub path: Name,
    pub line: Option<u64>,
    pub body: Passage,
}

/// How a request would change one field of its subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// A change of labels or assignees.
    List {
        field: String,
        removed: Vec<Name>,
        added: Vec<Name>,
        kept: Vec<Name>,
    },
    Text {
        field: String,
        old: Passage,
        new: String,
    },
}

/// A title, a login, a label or the like. GitHub itself allows none that is longer.
pub type Name = Fetched<256>;
/// A body or notes. GitHub itself allows none that is longer.
pub type Passage = Fetched<125_000>;

/// Text from GitHub, of at most `MAX` characters. If it was longer, an ellipsis ends it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Fetched<const MAX: usize>(String);

impl<const MAX: usize> Fetched<MAX> {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const MAX: usize> From<String> for Fetched<MAX> {
    fn from(text: String) -> Self {
        if text.chars().nth(MAX).is_none() {
            return Self(text);
        }
        Self(text.chars().take(MAX - 1).chain(['…']).collect())
    }
}

impl<const MAX: usize> From<&str> for Fetched<MAX> {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
