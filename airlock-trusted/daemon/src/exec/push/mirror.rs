//! Asks the provider what it has. This only reads.

use airlock_proto::message::{ErrorCode, Refusal};

use super::repository::{self, Repository};
use super::unavailable;
use crate::actions::github::push::Push;

const LISTING_BYTES: usize = 1024 * 1024;

/// Where the provider has the branch, and its default branch. An empty repository has neither.
#[derive(Default)]
pub struct Tips {
    pub branch: Option<String>,
    pub default: Option<String>,
}

impl Tips {
    pub fn all(&self) -> Vec<&str> {
        self.branch
            .iter()
            .chain(&self.default)
            .map(String::as_str)
            .collect()
    }
}

pub async fn fetch(mirror: &Repository<'_>, push: &Push) -> Result<Tips, Refusal> {
    let unreadable = || {
        tracing::warn!(
            "git could not read {}. Check the name, gh's login and `github.env`",
            mirror.git.remote
        );
        ErrorCode::Unavailable.because(format!(
            "No request was made: Airlock could not read {} from GitHub. Check its name; if that is right, tell the user.",
            push.repo
        ))
    };
    let online = async |words: &[&str]| {
        mirror
            .output(&mirror.git.logged_in(&mirror.path, words), LISTING_BYTES)
            .await
            .ok_or_else(unreadable)
    };
    let (remote, branch) = (
        mirror.git.remote.as_str(),
        format!("refs/heads/{}", push.branch),
    );
    repository::create(&mirror.path).map_err(unavailable)?;
    let listing = online(&["ls-remote", "--", remote, "HEAD", &branch]).await?;

    let mut tips = Tips::default();
    let mut wanted = [
        (branch.as_str(), "refs/airlock/branch", &mut tips.branch),
        ("HEAD", "refs/airlock/default", &mut tips.default),
    ]
    .into_iter()
    .filter(|(theirs, ..)| {
        listing.lines().any(|line| {
            line.split_once('\t')
                .is_some_and(|(_, name)| name == *theirs)
        })
    })
    .collect::<Vec<_>>();
    let refspecs: Vec<String> = wanted
        .iter()
        .map(|(theirs, ours, _)| format!("+{theirs}:{ours}"))
        .collect();
    if !refspecs.is_empty() {
        let start = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--",
            remote,
        ];
        online(
            &start
                .into_iter()
                .chain(refspecs.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        )
        .await?;
    }
    // What was fetched counts, since a branch may have moved since the listing.
    for (_, ours, tip) in &mut wanted {
        **tip = Some(
            mirror
                .read(&["rev-parse", "--verify", ours], 40)
                .await
                .ok_or_else(unreadable)?,
        );
    }
    Ok(tips)
}
