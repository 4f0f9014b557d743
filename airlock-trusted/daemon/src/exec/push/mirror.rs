//! Fetches what the provider has into a mirror, and changes nothing at the provider.

use airlock_proto::message::{ErrorCode, Refusal};

use super::repository::{self, Repository};
use super::unavailable;
use crate::actions::github::push::Push;

const LISTING_BYTES: usize = 1024 * 1024;

/// Holds the provider's latest commits on the branch and on the default branch. An empty repository has neither.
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
    let online = async |args: &[&str]| {
        mirror
            .output(&mirror.git.logged_in(&mirror.path, args), LISTING_BYTES)
            .await
            .ok_or_else(unreadable)
    };
    let remote = mirror.git.remote.as_str();
    let branch = format!("refs/heads/{}", push.branch);
    repository::create(&mirror.path).map_err(unavailable)?;
    let listing = online(&["ls-remote", "--", remote, "HEAD", &branch]).await?;

    let mut tips = Tips::default();
    let mut wanted = [
        (branch.as_str(), "refs/airlock/branch", &mut tips.branch),
        ("HEAD", "refs/airlock/default", &mut tips.default),
    ]
    .into_iter()
    .filter(|(remote_ref, ..)| {
        listing.lines().any(|line| {
            line.split_once('\t')
                .is_some_and(|(_, name)| name == *remote_ref)
        })
    })
    .collect::<Vec<_>>();
    let refspecs: Vec<String> = wanted
        .iter()
        .map(|(remote_ref, local_ref, _)| format!("+{remote_ref}:{local_ref}"))
        .collect();
    if !refspecs.is_empty() {
        let mut args = vec![
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--",
            remote,
        ];
        args.extend(refspecs.iter().map(String::as_str));
        online(&args).await?;
    }
    // The tips are read from the mirror, because a branch may have moved since the listing.
    for (_, local_ref, tip) in &mut wanted {
        let commit = mirror.read(&["rev-parse", "--verify", local_ref], 40).await;
        **tip = Some(commit.ok_or_else(unreadable)?);
    }
    Ok(tips)
}
