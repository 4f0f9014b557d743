//! Reads a pull request, and says what stands against merging or approving it.

use airlock_proto::reviewer::{IssueState, Name, PullRequest, SubjectFacts, Target};
use serde::Deserialize;

use super::{Account, GitHub, Read, checks, login};
use crate::actions::github::PullRef;

/// What a request does with a pull request. A merge and a review each name the commit that they are about.
#[derive(PartialEq)]
pub enum PullUse {
    Merge { sha: String },
    Review { sha: String },
    Other,
}

#[derive(Deserialize)]
struct Reply {
    title: Name,
    user: Option<Account>,
    state: IssueState,
    #[serde(default)]
    draft: bool,
    #[serde(default)]
    merged: bool,
    mergeable: Option<bool>,
    head: End,
    base: End,
    commits: u64,
    changed_files: u64,
    additions: u64,
    deletions: u64,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: Name,
    /// The branch with its owner in front.
    label: Option<Name>,
    sha: String,
    /// A fork may have been deleted.
    repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    full_name: String,
}

pub(super) fn read(github: &mut GitHub<'_>, named: &PullRef, purpose: &PullUse) -> Read {
    let pull: Reply = github.get(&named.endpoint())?;
    let state = match pull.state {
        _ if pull.merged => IssueState::Merged,
        IssueState::Open if pull.draft => IssueState::Draft,
        state => state,
    };
    let mut warnings = Vec::new();
    let mut checks = None;
    if let PullUse::Merge { sha } | PullUse::Review { sha } = purpose {
        if pull.head.sha != *sha {
            warnings.push(format!(
                "The head has moved: the pull request is not at {sha:.12}, the commit that this names."
            ));
        }
        checks = Some(checks::read(github, &named.repo, sha));
    }
    if let PullUse::Merge { .. } = purpose {
        warnings.extend(checks.as_ref().and_then(checks::warning));
        let obstacle = match state {
            IssueState::Merged => Some("It is merged already."),
            IssueState::Closed => Some("It is closed."),
            IssueState::Draft => Some("It is still a draft."),
            IssueState::Open if pull.mergeable == Some(false) => {
                Some("It conflicts with its base branch.")
            }
            IssueState::Open => None,
        };
        warnings.extend(obstacle.map(str::to_owned));
    }
    let is_in_fork = pull.head.repo != pull.base.repo;
    let head = pull.head.label.filter(|_| is_in_fork);
    Ok(SubjectFacts {
        target: Target::PullRequest(PullRequest {
            title: pull.title,
            author: login(pull.user),
            state,
            head: head.unwrap_or(pull.head.branch),
            base: pull.base.branch,
            commits: pull.commits,
            files: pull.changed_files,
            added: pull.additions,
            removed: pull.deletions,
            checks,
        }),
        warnings,
        edits: Vec::new(),
    })
}
