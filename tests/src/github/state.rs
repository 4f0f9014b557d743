//! Holds the stand-in's data.
//!
//! Logins and repository names are kept in lower case, because GitHub ignores their case.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// The commit that a new repository's `main` is at.
pub const FIRST_COMMIT: &str = "1111111111111111111111111111111111111111";

#[derive(Clone, Debug, Default)]
pub struct World {
    /// The user to whom the stand-in's tokens belong.
    pub login: String,
    pub organisations: BTreeSet<String>,
    /// The repositories, by `owner/name`.
    pub repos: BTreeMap<String, Repo>,
    /// How far GitHub's clock is ahead of this machine's.
    pub clock_ahead: SignedDuration,
}

#[derive(Clone, Debug)]
pub struct Repo {
    pub visibility: String,
    pub archived: bool,
    pub description: Option<String>,
    pub created_at: Timestamp,
    /// The tokens that get a 404 for everything in this repository.
    pub hidden_from: Vec<&'static str>,
    /// Each login's role, as GitHub reads it back: `read` for `pull`, `write` for `push`.
    pub collaborators: BTreeMap<String, String>,
    pub invitations: Vec<Invitation>,
    /// The issues and pull requests, oldest first. Their numbers count up from 1 in this order.
    pub issues: Vec<Issue>,
    pub releases: Vec<Release>,
    /// The commit that each branch is at, by branch name.
    pub branches: BTreeMap<String, String>,
    pub tags: BTreeSet<String>,
    /// The file names of the workflows.
    pub workflows: BTreeSet<String>,
    pub runs: Vec<Run>,
    last_id: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Invitation {
    pub id: u64,
    pub user: String,
    pub role: String,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub number: usize,
    pub author: String,
    pub title: String,
    pub body: Option<String>,
    pub closed: bool,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub comments: Vec<Comment>,
    pub pull: Option<Pull>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub base: String,
    pub draft: bool,
    /// Once it is merged, this holds the merge method and the head commit at that time.
    pub merged: Option<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub id: u64,
    pub tag: String,
    pub target: String,
    pub name: Option<String>,
    pub body: Option<String>,
    pub prerelease: bool,
    pub created_at: Timestamp,
    /// This is `None` for a draft.
    pub published_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub workflow: String,
    pub on: String,
    pub inputs: Value,
}

impl World {
    /// Returns the time in whole seconds, as GitHub does.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_second((Timestamp::now() + self.clock_ahead).as_second()).unwrap()
    }
}

/// A private repository that was created long ago and has a branch `main`.
impl Default for Repo {
    fn default() -> Self {
        Self {
            visibility: "private".into(),
            archived: false,
            description: None,
            created_at: Timestamp::UNIX_EPOCH,
            hidden_from: Vec::new(),
            collaborators: BTreeMap::new(),
            invitations: Vec::new(),
            issues: Vec::new(),
            releases: Vec::new(),
            branches: [("main".into(), FIRST_COMMIT.into())].into(),
            tags: BTreeSet::new(),
            workflows: BTreeSet::new(),
            runs: Vec::new(),
            last_id: 7_000,
        }
    }
}

impl Repo {
    /// Invites a user, replacing any invitation that they already have.
    pub fn invite(&mut self, user: &str, role: &str) -> Invitation {
        let invitation = Invitation {
            id: self.next_id(),
            user: user.to_owned(),
            role: role.to_owned(),
        };
        self.invitations.retain(|earlier| earlier.user != user);
        self.invitations.push(invitation.clone());
        invitation
    }

    /// Adds an issue or a pull request under the next number.
    pub fn open(&mut self, issue: Issue) -> &Issue {
        self.issues.push(Issue {
            number: self.issues.len() + 1,
            ..issue
        });
        self.issues.last().unwrap()
    }

    pub(super) fn issue(&mut self, number: &str) -> Option<&mut Issue> {
        self.issues
            .iter_mut()
            .find(|issue| issue.number.to_string() == number)
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}
