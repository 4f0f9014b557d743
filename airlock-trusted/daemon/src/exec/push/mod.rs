//! Prepares a push. The agent's repository is opened only in the sandbox, and all that leaves it is one pack.
//! What is new in that pack is judged against what the provider has, never by the agent's word.

mod changes;
mod checkout;
mod git_cache;
mod mirror;
mod repository;

use airlock_proto::message::{ErrorCode, Refusal};
use tokio_util::sync::CancellationToken;

use self::checkout::{Checkout, Omit};
pub use self::git_cache::{release, sweep};
use self::mirror::Tips;
use self::repository::Repository;
use crate::actions::Preflight;
use crate::actions::github::push::PinJob;
use crate::actions::invalid;
use crate::model::{Pinned, Prepared};

/// It goes on if the caller gives up, so that a long first fetch is not in vain.
pub(super) async fn pin(order: PinJob, stop: CancellationToken) -> Result<Preflight, Refusal> {
    let turn = git_cache::turn(&order.cache).await;
    let pinning = tokio::spawn(async move {
        let pinned = pin_in_turn(&order, &stop).await;
        git_cache::tidy(&order.cache);
        drop(turn);
        pinned
    });
    pinning.await.map_err(unavailable)?
}

async fn pin_in_turn(order: &PinJob, stop: &CancellationToken) -> Result<Preflight, Refusal> {
    let checkout = Checkout { order, stop };
    let commit = checkout.resolve().await?;
    let room = git_cache::room(&order.cache, order.max_mib);
    let (folder, name) = git_cache::new_pin(&order.cache).map_err(unavailable)?;
    let pin = Repository {
        path: folder.path().to_owned(),
        git: &order.git,
        stop,
    };
    let mirror = Repository {
        path: order.cache.mirror(&order.git.mirror_name()),
        git: &order.git,
        stop,
    };

    // The agent's own idea of what the provider has only saves work: a wrong one leaves a gap, which is found below.
    checkout
        .pack(
            &commit,
            Omit::AlsoTracked(mirror.recent_commits().await),
            &pin.pack(),
            room,
        )
        .await?;
    pin.check_pack().await?;
    let tips = mirror::fetch(&mirror, &order.push).await?;
    pin.borrow_from(&mirror).map_err(unavailable)?;
    if !pin.take_pack(&commit, &tips.all()).await {
        checkout
            .pack(
                &commit,
                Omit::Only(mirror.recent_commits().await),
                &pin.pack(),
                room,
            )
            .await?;
        pin.check_pack().await?;
        if !pin.take_pack(&commit, &tips.all()).await {
            return Err(invalid(
                "the commit needs objects that neither the checkout nor GitHub's branch has; fetch its whole history"
                    .to_owned(),
            ));
        }
    }

    let base = base(&pin, &commit, &tips).await?;
    let found = changes::find(&pin, &commit, base.as_deref(), &tips.all()).await?;
    pin.hold(&commit, &found.changes).map_err(unavailable)?;
    let (commits, touches_workflows, mirror) = (
        found.commits,
        found.touches_workflows,
        order.git.mirror_name(),
    );
    let pinned = Pinned {
        pin: name,
        mirror,
        commit,
        head: tips.branch,
        base,
        commits,
        touches_workflows,
    };
    Ok(Preflight::Prepared {
        prepared: Prepared::Pinned(pinned.into()),
        files: Some(folder),
    })
}

async fn base(pin: &Repository<'_>, commit: &str, tips: &Tips) -> Result<Option<String>, Refusal> {
    let Some(tip) = tips.branch.as_ref().or(tips.default.as_ref()) else {
        return Ok(None);
    };
    let shared = pin.shared_commit(commit, tip).await?;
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
