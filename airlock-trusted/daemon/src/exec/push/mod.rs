//! Prepares a push by copying the commit into a pin, a repository that the agent can't change. Only one pack comes
//! from the agent. What is new in it is decided by what the provider has, never by what the agent claims.

mod base;
mod changes;
mod comparison;
mod diff;
mod fields;
mod file_change;
pub(super) mod git_cache;
mod history;
mod import;
mod lfs;
mod mirror;
mod pack_index;
mod paths;
mod provider_refs;
mod repository;
mod tag;
mod target;

use airlock_proto::message::Refusal;
use tokio_util::sync::CancellationToken;

pub use self::git_cache::{release, sweep};
use self::import::Import;
use self::mirror::Mirrored;
use self::provider_refs::ProviderRefs;
use self::repository::Repository;
use super::source::{Source, unavailable};
use crate::actions::Preflight;
use crate::actions::github::push::{Git, NewRepository, PinJob, Target};
use crate::model::{Pinned, Prepared, PushChanges};

struct Pinning<'a> {
    job: &'a PinJob,
    /// This is set if the repository doesn't exist yet, and an earlier step of the batch makes it.
    new_repository: Option<&'a NewRepository>,
    /// The name of the pin.
    name: String,
    pin: Repository,
    mirror: Repository,
}

pub(super) async fn pin(
    job: PinJob,
    source: Source,
    stop: CancellationToken,
) -> Result<Preflight, Refusal> {
    let pinned = pin_in_new_folder(&job, &source, &stop).await;
    git_cache::prune(job.cache).await;
    pinned
}

async fn pin_in_new_folder(
    job: &PinJob,
    source: &Source,
    stop: &CancellationToken,
) -> Result<Preflight, Refusal> {
    let repository = |git: &Git, path| Repository {
        path,
        git: git.clone(),
        stop: stop.clone(),
    };
    let mirror_of = |git: &Git| repository(git, job.cache.mirror(&git.mirror_name()));
    let mut new_repository = job.new_repository.as_ref();
    if new_repository.is_some() && !provider_refs::is_missing(&mirror_of(&job.git)).await {
        new_repository = None;
    }
    let (folder, name) = git_cache::new_pin(&job.cache).map_err(unavailable)?;
    let pinning = Pinning {
        job,
        new_repository,
        name,
        pin: repository(&job.git, folder.path().to_owned()),
        mirror: match new_repository {
            Some(NewRepository::ForkOf(parent)) => mirror_of(parent),
            Some(NewRepository::Empty) | None => mirror_of(&job.git),
        },
    };
    pinning.create().await?;
    let (object, provider) = pinning.receive(source).await?;
    let (pinned, changes) = pinning.inspect(&object, &provider).await?;
    let saving = tokio::task::spawn_blocking(move || pinning.pin.save_pin(&object, &changes));
    saving.await.map_err(unavailable)?.map_err(unavailable)?;
    Ok(Preflight::Prepared {
        prepared: Prepared::Pinned(pinned.into()),
        files: Some(folder),
    })
}

impl Pinning<'_> {
    /// Once the pin names the mirror, the mirror is not pruned.
    async fn create(&self) -> Result<(), Refusal> {
        let _lock = git_cache::lock(&self.job.cache.0).await;
        self.pin.create_pin(&self.mirror).map_err(unavailable)?;
        self.mirror.create_mirror().map_err(unavailable)
    }

    /// Asks the provider what it has, and the agent for the rest. Returns the id of the commit or tag to push.
    async fn receive(&self, source: &Source) -> Result<(String, Mirrored), Refusal> {
        let target = &self.job.push.target;
        let ask_agent = async {
            let object = source.resolve(&target.revision()).await?;
            let offered = source.recent_commits(&object).await?;
            Ok::<_, Refusal>((object, offered))
        };
        // A fault in the checkout is reported first, whichever answer comes sooner.
        let ask_provider = async {
            Ok(match self.new_repository {
                Some(NewRepository::Empty) => Ok(ProviderRefs::default()),
                Some(NewRepository::ForkOf(_)) | None => ProviderRefs::list(&self.mirror).await,
            })
        };
        let ((object, offered), listed) = tokio::try_join!(ask_agent, ask_provider)?;
        let provider = mirror::update(&self.mirror, listed?, &offered).await?;
        let refs = provider.refs.without(&self.job.deleted_branches);
        target::check(target, &object, &refs)?;

        let cache = &self.job.cache;
        let max_mib = self.job.origin.max_mib;
        let pack = self.pin.pack();
        let max_bytes = git_cache::free_bytes(cache, max_mib);
        let packing = source.pack(&object, &provider.shared, &pack, max_bytes);
        git_cache::within_limit(cache, max_mib, packing).await?;
        Ok((object, provider))
    }

    /// Checks the pack, and works out the review.
    async fn inspect(
        &self,
        object: &str,
        provider: &Mirrored,
    ) -> Result<(Pinned, PushChanges), Refusal> {
        let pin = &self.pin;
        let target = &self.job.push.target;
        let refs = &provider.refs.without(&self.job.deleted_branches);
        let import = Import {
            pin,
            mirror: &self.mirror,
            object,
            provider,
        };
        let index = import.index().await?;
        // Nothing that the comparison finds is told before the pack is known to be complete.
        let compare = async { Ok(target::compare(pin, target, object, refs).await) };
        let ((), compared) = tokio::try_join!(import.check_complete(&index), compare)?;
        let (pushed, comparison) = compared?;

        let mut pointers = comparison.diff.lfs.pointers.keys();
        let pinned = Pinned {
            pin: self.name.clone(),
            mirror: self.mirror.git.mirror_name(),
            commit: pushed.commit.clone(),
            head: target
                .branch()
                .and_then(|name| refs.head_of(name))
                .map(str::to_owned),
            base: comparison.base.clone(),
            commits: comparison.added.count,
            touches_workflows: comparison.touches_workflows,
            tag: matches!(target, Target::Tag { .. }).then(|| object.to_owned()),
            default_branch: refs.default.clone(),
            is_default_branch: target.branch().is_some_and(|name| refs.is_default(name)),
            leaves: comparison.leaves.as_ref().map(|branch| branch.stored()),
            removes: comparison.removed.as_ref().map(|removed| removed.count),
            sends_lfs_pointers: pointers.any(|blob| index.contains(blob)),
            reads_token_once: true,
            parent: match self.new_repository {
                Some(NewRepository::ForkOf(parent)) => Some(parent.repo.clone()),
                Some(NewRepository::Empty) | None => None,
            },
        };
        let changes = PushChanges {
            annotation: pushed.annotation,
            ..changes::describe(pin, &pushed.commit, comparison).await
        };
        Ok((pinned, changes))
    }
}
