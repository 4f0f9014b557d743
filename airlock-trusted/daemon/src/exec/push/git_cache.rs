//! Creates and removes the pins and mirrors in each agent's git cache.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use airlock_proto::limits::MIB;
use airlock_proto::message::Refusal;
use tempfile::TempDir;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use super::repository;
use crate::actions::github::push::GitCache;
use crate::exec::source::too_large;
use crate::home::{self, Home, HomeError};
use crate::model::{Pinned, Prepared};

/// This many unused mirrors are kept for each agent. There is a limit because making one needs no approval.
const MAX_UNUSED_MIRRORS: usize = 8;
/// A mirror with this many packs takes no more from pins. The next push then has to fetch, which makes git merge them.
const MAX_PACKS: usize = 60;
/// This many fetches run at once for each agent. A fetch needs no approval, and outlives its call.
const MAX_FETCHES: usize = 4;
/// How often the size limit is checked while a copy is arriving.
const CHECK_EVERY: Duration = Duration::from_millis(50);

/// Locks a mirror while it is fetched into, or an agent's whole cache for the moment in which mirrors come and go.
pub async fn lock(folder: &Path) -> OwnedMutexGuard<()> {
    lock_of(folder).lock_owned().await
}

/// Waits until the agent that owns this mirror has room for one more fetch. The room is taken until the result is dropped.
pub async fn room_to_fetch(mirror: &Path) -> Option<OwnedSemaphorePermit> {
    static FETCHES: ByFolder<Semaphore> = Mutex::new(BTreeMap::new());
    let fetches = shared(&FETCHES, mirror.parent()?, || Semaphore::new(MAX_FETCHES));
    fetches.acquire_owned().await.ok()
}

fn lock_of(folder: &Path) -> Arc<tokio::sync::Mutex<()>> {
    static LOCKS: ByFolder<tokio::sync::Mutex<()>> = Mutex::new(BTreeMap::new());
    shared(&LOCKS, folder, Default::default)
}

/// Holds one value for each folder, for as long as anybody uses it.
type ByFolder<T> = Mutex<BTreeMap<PathBuf, Weak<T>>>;

fn shared<T>(values: &ByFolder<T>, folder: &Path, new: impl FnOnce() -> T) -> Arc<T> {
    let mut values = values.lock().unwrap_or_else(PoisonError::into_inner);
    values.retain(|_, value| value.strong_count() > 0);
    let value = values.get(folder).and_then(Weak::upgrade);
    let value = value.unwrap_or_else(|| Arc::new(new()));
    values.insert(folder.to_owned(), Arc::downgrade(&value));
    value
}

/// Returns how many bytes one more copy may have.
pub fn free_bytes(cache: &GitCache, max_mib: usize) -> u64 {
    limit_bytes(max_mib).saturating_sub(used_bytes(cache))
}

/// Waits for a copy into a pin. It is stopped if those that arrive side by side exceed the limit together.
pub async fn within_limit(
    cache: &GitCache,
    max_mib: usize,
    copying: impl Future<Output = Result<(), Refusal>>,
) -> Result<(), Refusal> {
    let mut copying = std::pin::pin!(copying);
    loop {
        let ended = tokio::time::timeout(CHECK_EVERY, &mut copying).await.ok();
        let has_ended = ended.transpose()?.is_some();
        if used_bytes(cache) > limit_bytes(max_mib) {
            return Err(too_large("it", max_mib));
        }
        if has_ended {
            return Ok(());
        }
    }
}

fn limit_bytes(max_mib: usize) -> u64 {
    (max_mib as u64).saturating_mul(MIB as u64)
}

fn used_bytes(cache: &GitCache) -> u64 {
    let copies = entries(&cache.pins())
        .flat_map(|pin| entries(&cache.upload_folder(&pin)).chain([repository::pack_of(&pin)]))
        .filter_map(|file| file.metadata().ok());
    copies.map(|copy| copy.len()).sum()
}

/// Returns an empty folder and its name.
pub fn new_pin(cache: &GitCache) -> Result<(TempDir, String), HomeError> {
    let pins = cache.pins();
    let name = format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1);
    home::create_dir(&pins, 0o700)?;
    let folder = tempfile::Builder::new()
        .prefix(&name)
        .rand_bytes(0)
        .tempdir_in(&pins)
        .map_err(home::at(&pins))?;
    Ok((folder, name))
}

/// Removes the mirrors that no pin uses, except the most recent ones that are not empty.
pub async fn prune(cache: GitCache) {
    let lock = lock(&cache.0).await;
    let pruning = tokio::task::spawn_blocking(move || {
        prune_while_locked(&cache);
        drop(lock);
    });
    let _ = pruning.await;
}

fn prune_while_locked(cache: &GitCache) {
    let alternates: String = entries(&cache.pins())
        .filter_map(|pin| repository::borrowed_objects(&pin))
        .collect();
    let is_used = |mirror: &PathBuf| {
        alternates.contains(&*mirror.file_name().unwrap_or_default().to_string_lossy())
    };
    let is_empty = |mirror: &PathBuf| {
        entries(&mirror.join("refs/airlock")).next().is_none()
            && !mirror.join("packed-refs").exists()
    };
    let (empty, mut unused): (Vec<_>, Vec<_>) = entries(&cache.mirrors())
        .filter(|mirror| !is_used(mirror))
        .partition(is_empty);
    // Each push touches this file.
    unused.sort_by_cached_key(|mirror| {
        Reverse(
            mirror
                .join("config")
                .metadata()
                .and_then(|file| file.modified())
                .ok(),
        )
    });
    for mirror in empty.iter().chain(unused.iter().skip(MAX_UNUSED_MIRRORS)) {
        if let Ok(_no_fetch) = lock_of(mirror).try_lock() {
            let _ = fs::remove_dir_all(mirror);
        }
    }
    for mirror in entries(&cache.mirrors()) {
        if let Ok(_no_fetch) = lock_of(&mirror).try_lock() {
            remove_partial_packs(&mirror);
        }
    }
}

/// Removes what an interrupted fetch leaves: a partial pack, and lock files that would stop the next fetch.
pub fn remove_leftovers(mirror: &Path) {
    remove_partial_packs(mirror);
    let mut files: Vec<PathBuf> = entries(mirror)
        .filter(|path| !path.ends_with("objects"))
        .collect();
    while let Some(path) = files.pop() {
        if path.is_dir() {
            files.extend(entries(&path));
        } else if has_extension(&path, "lock") {
            let _ = fs::remove_file(path);
        }
    }
}

fn remove_partial_packs(mirror: &Path) {
    for file in entries(&mirror.join("objects/pack")) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("tmp_") {
            let _ = fs::remove_file(&file);
        }
    }
}

/// Removes a request's pin. What was pushed moves to the mirror, so that the next push need not fetch it.
pub async fn release(home: Home, agent: String, prepared: Prepared, was_pushed: bool) {
    let cache = GitCache::of(&home, &agent);
    let Prepared::Pinned(pinned) = prepared else {
        if let Some(pin) = prepared.pin().map(|name| cache.pin(name)) {
            let _ = tokio::task::spawn_blocking(move || fs::remove_dir_all(pin)).await;
        }
        return;
    };
    let _lock = lock(&cache.0).await;
    let removing = tokio::task::spawn_blocking(move || {
        if was_pushed {
            move_to_mirror(&cache, &pinned);
        }
        let _ = fs::remove_dir_all(cache.pin(&pinned.pin));
        prune_while_locked(&cache);
    });
    let _ = removing.await;
}

/// A failure here only costs the next push a fetch.
fn move_to_mirror(cache: &GitCache, pinned: &Pinned) {
    let mirror = cache.mirror(&pinned.mirror);
    let packs = mirror.join("objects/pack");
    let link = |extension| {
        let file = repository::pack_of(&cache.pin(&pinned.pin)).with_extension(extension);
        // After it has merged packs, git removes only those whose names end in a whole object id.
        let name = format!("pack-{}.{extension}", pinned.object());
        fs::hard_link(&file, packs.join(name))
    };
    let count = entries(&packs)
        .filter(|file| has_extension(file, "pack"))
        .count();
    if count < MAX_PACKS && link("pack").and_then(|()| link("idx")).is_ok() {
        let _ = repository::set_ref(&mirror, "pushed", pinned.object());
    }
}

/// Removes what a daemon that was killed left behind, such as pins that no request needs.
pub fn sweep(home: &Home, open: &[Prepared]) {
    let needed: Vec<&str> = open.iter().filter_map(Prepared::pin).collect();
    for cache in entries(&GitCache::all(home)).map(GitCache) {
        for pin in
            entries(&cache.pins()).filter(|pin| !needed.iter().any(|name| pin.ends_with(name)))
        {
            let _ = fs::remove_dir_all(pin);
        }
        prune_while_locked(&cache);
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
