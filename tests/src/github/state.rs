//! Holds the stand-in's data.
//!
//! Logins and repository names are kept in lower case, because GitHub ignores their case.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// The commit that a new repository's `main` is at.
pub const FIRST_COMMIT: &str = "1111111111111111111111111111111111111111";

/// GitHub's own roles, lowest first.
const ROLES: [&str; 5] = ["read", "triage", "write", "maintain", "admin"];

#[derive(Clone, Debug, Default)]
pub struct World {
    /// The user to whom the stand-in's tokens belong.
    pub login: String,
    /// The scopes of [`super::TOKEN`]. With `None` it is a fine-grained token, which has none.
    pub scopes: Option<Vec<&'static str>>,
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
    /// The teams that have access, by slug.
    pub teams: BTreeMap<String, Team>,
    /// The organisation's custom roles, each with the role that it extends.
    pub custom_roles: BTreeMap<String, String>,
    /// The `owner/name` of the repository that this is a fork of.
    pub parent: Option<String>,
    /// The branches that take changes only through a merge queue.
    pub merge_queues: BTreeSet<String>,
    /// The numbers of the pull requests in each stack, lowest first. Stacks count up from 1.
    pub stacks: Vec<Vec<usize>>,
    /// The result of each asynchronous merge, by its UUID.
    pub async_merges: BTreeMap<String, Value>,
    pub invitations: Vec<Invitation>,
    /// The issues and pull requests, oldest first. Their numbers count up from 1 in this order.
    pub issues: Vec<Issue>,
    pub releases: Vec<Release>,
    pub assets: Vec<Asset>,
    /// The commit that each branch is at, by branch name.
    pub branches: BTreeMap<String, String>,
    pub tags: BTreeSet<String>,
    /// The object of each tag that the git repository has.
    pub tag_objects: BTreeMap<String, String>,
    /// The check runs and the statuses of each commit, by its id.
    pub checks: BTreeMap<String, Checks>,
    /// The file names of the workflows.
    pub workflows: BTreeSet<String>,
    /// What each dispatch asked for. Each also adds one of `workflow_runs`.
    pub runs: Vec<Run>,
    pub workflow_runs: Vec<WorkflowRun>,
    last_id: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// Each check run's name, with its conclusion once it has ended.
    pub runs: Vec<(String, Option<&'static str>)>,
    /// Each status's context, with `success`, `pending`, `failure` or `error`.
    pub statuses: Vec<(String, &'static str)>,
}

#[derive(Clone, Debug)]
pub struct Team {
    pub role: String,
    pub members: Vec<String>,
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
    pub state_reason: Option<String>,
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
    pub commits: u64,
    pub changed_files: u64,
    pub additions: u64,
    pub deletions: u64,
    /// Once it is merged, this holds the merge method and the head commit at that time.
    pub merged: Option<(String, String)>,
    pub merge_title: Option<String>,
    pub merge_message: Option<String>,
    /// Whether it is in its base's merge queue.
    pub queued: bool,
    /// Whether it conflicts with its base.
    pub conflicts: bool,
    /// Whether a required check has yet to pass.
    pub checks_pending: bool,
    pub reviews: Vec<Review>,
    pub review_comments: Vec<ReviewComment>,
    pub requested_reviewers: Vec<String>,
    pub requested_teams: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Review {
    pub id: u64,
    pub author: String,
    /// `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED` or `PENDING`.
    pub state: String,
    pub body: String,
    pub commit: String,
    pub submitted_at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct ReviewComment {
    pub id: u64,
    pub review: u64,
    pub author: String,
    pub body: String,
    pub path: String,
    pub line: u64,
    /// `None` means `RIGHT`.
    pub side: Option<String>,
    pub in_reply_to: Option<u64>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct WorkflowRun {
    pub id: u64,
    pub workflow: String,
    pub event: String,
    pub branch: String,
    pub sha: String,
    pub actor: String,
    pub attempt: u64,
    /// This is `None` until the run has ended.
    pub conclusion: Option<String>,
    /// For each time that it was run again, whether only the failed jobs were.
    pub reruns: Vec<bool>,
    pub created_at: Timestamp,
    /// When the latest attempt started.
    pub started_at: Timestamp,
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

#[derive(Clone, Debug)]
pub struct Asset {
    pub id: u64,
    pub release: u64,
    pub name: String,
    pub content: Vec<u8>,
    pub created_at: Timestamp,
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
        Timestamp::from_second(self.exact_time().as_second()).unwrap()
    }

    pub(super) fn exact_time(&self) -> Timestamp {
        Timestamp::now() + self.clock_ahead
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
            teams: BTreeMap::new(),
            custom_roles: BTreeMap::new(),
            parent: None,
            merge_queues: BTreeSet::new(),
            stacks: Vec::new(),
            async_merges: BTreeMap::new(),
            workflow_runs: Vec::new(),
            invitations: Vec::new(),
            issues: Vec::new(),
            releases: Vec::new(),
            assets: Vec::new(),
            branches: [("main".into(), FIRST_COMMIT.into())].into(),
            tags: BTreeSet::new(),
            tag_objects: BTreeMap::new(),
            checks: BTreeMap::new(),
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

    /// Gives a team, and through it these members, a role such as `write`.
    pub fn add_team(&mut self, slug: &str, role: &str, members: &[&str]) {
        let team = Team {
            role: role.to_owned(),
            members: members.iter().map(|&member| member.to_owned()).collect(),
        };
        self.teams.insert(slug.to_owned(), team);
    }

    /// Adds a run of this workflow on `main` that ended long ago, and returns its id.
    pub fn add_finished_run(&mut self, workflow: &str, conclusion: &str) -> u64 {
        let id = self.next_id();
        self.workflows.insert(workflow.to_owned());
        self.workflow_runs.push(WorkflowRun {
            id,
            workflow: workflow.to_owned(),
            event: "push".into(),
            branch: "main".into(),
            sha: FIRST_COMMIT.into(),
            attempt: 1,
            conclusion: Some(conclusion.to_owned()),
            ..WorkflowRun::default()
        });
        id
    }

    /// Panics unless this is the number of a pull request.
    pub fn pull(&mut self, number: usize) -> &mut Pull {
        self.issues[number - 1].pull.as_mut().unwrap()
    }

    /// The highest role that a user has, directly or through a team.
    pub fn role_of(&self, user: &str) -> Option<&str> {
        let user = user.to_lowercase();
        let teams = self
            .teams
            .values()
            .filter(|team| team.members.contains(&user));
        let roles = teams
            .map(|team| &team.role)
            .chain(self.collaborators.get(&user));
        let rank = |role: &&str| {
            ROLES
                .iter()
                .position(|known| *known == self.base_role(role))
        };
        roles.map(String::as_str).max_by_key(rank)
    }

    pub(super) fn base_role<'a>(&'a self, role: &'a str) -> &'a str {
        self.custom_roles.get(role).map_or(role, String::as_str)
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
