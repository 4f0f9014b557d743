//! Prepares a push by copying the commit into a pin, a repository that the agent can't change. The agent's
//! repository is opened only in the sandbox, and only one pack leaves it. What is new in that pack is decided by
//! what the provider has, never by what the agent claims.

mod changes;
mod git_cache;
mod mirror;
mod repository;

use airlock_proto::message::{ErrorCode, Refusal};
use airlock_proto::source::Revision;
use tokio_util::sync::CancellationToken;

pub use self::git_cache::{release, sweep};
use self::mirror::Tips;
use self::repository::Repository;
use super::source::Source;
use crate::actions::Preflight;
use crate::actions::github::push::PinJob;
use crate::actions::invalid;
use crate::model::{Pinned, Prepared};

/// Pins the commit. The work continues if the caller gives up, so that a long first fetch is not wasted.
pub(super) async fn pin(
    job: PinJob,
    source: Source,
    stop: CancellationToken,
) -> Result<Preflight, Refusal> {
    let lock = git_cache::lock(&job.cache).await;
    let pinning = tokio::spawn(async move {
        let pinned = pin_while_locked(&job, &source, &stop).await;
        git_cache::prune_mirrors(&job.cache);
        drop(lock);
        pinned
    });
    pinning.await.map_err(unavailable)?
}

async fn pin_while_locked(
    job: &PinJob,
    source: &Source,
    stop: &CancellationToken,
) -> Result<Preflight, Refusal> {
    let commit = source.resolve(&Revision::of_sha(&job.push.sha)).await?;
    source.recent_commits(&commit).await?;
    let max_bytes = git_cache::free_bytes(&job.cache, job.max_mib);
    let (folder, name) = git_cache::new_pin(&job.cache).map_err(unavailable)?;
    let pin = Repository {
        path: folder.path().to_owned(),
        git: &job.git,
        stop,
    };
    let mirror = Repository {
        path: job.cache.mirror(&job.git.mirror_name()),
        git: &job.git,
        stop,
    };

    let omit = mirror.recent_commits().await;
    source.pack(&commit, &omit, &pin.pack(), max_bytes).await?;
    pin.check_pack().await?;
    let tips = mirror::fetch(&mirror, &job.push).await?;
    pin.use_objects_of(&mirror).map_err(unavailable)?;
    if !pin.import_pack(&commit, &tips.all()).await {
        let omit = mirror.recent_commits().await;
        source.pack(&commit, &omit, &pin.pack(), max_bytes).await?;
        pin.check_pack().await?;
        if !pin.import_pack(&commit, &tips.all()).await {
            return Err(invalid(
                "the commit needs objects that neither the checkout nor GitHub's branch has; fetch its whole history"
                    .to_owned(),
            ));
        }
    }

    let base = find_base(&pin, &commit, &tips).await?;
    let found = changes::find(&pin, &commit, base.as_deref(), &tips.all()).await?;
    pin.save(&commit, &found.changes).map_err(unavailable)?;
    let pinned = Pinned {
        pin: name,
        mirror: job.git.mirror_name(),
        commit,
        head: tips.branch,
        base,
        commits: found.commits,
        touches_workflows: found.touches_workflows,
    };
    Ok(Preflight::Prepared {
        prepared: Prepared::Pinned(pinned.into()),
        files: Some(folder),
    })
}

async fn find_base(
    pin: &Repository<'_>,
    commit: &str,
    tips: &Tips,
) -> Result<Option<String>, Refusal> {
    let Some(tip) = tips.branch.as_ref().or(tips.default.as_ref()) else {
        return Ok(None);
    };
    let shared = pin.merge_base(commit, tip).await?;
    match &tips.branch {
        Some(head) if shared.as_ref() != Some(head) => Err(invalid(
            "the branch has a commit on GitHub which this one does not contain, and Airlock never forces; \
             fetch it, then merge or rebase"
                .to_owned(),
        )),
        _ => Ok(shared),
    }
}

fn unavailable(cause: impl std::fmt::Display) -> Refusal {
    tracing::warn!("a push could not be prepared: {cause}");
    ErrorCode::Unavailable.because(
        "No request was made: Airlock could not store a copy of the commit. Tell the user.",
    )
}
