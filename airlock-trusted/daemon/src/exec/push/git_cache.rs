//! Creates and removes the pins and mirrors in each agent's git cache.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use airlock_proto::limits::MIB;
use tempfile::TempDir;
use tokio::sync::OwnedMutexGuard;

use super::repository;
use crate::actions::github::push::GitCache;
use crate::home::{self, Home, HomeError};
use crate::model::Prepared;

/// This many unused mirrors are kept for each agent. There is a limit because making one needs no approval.
const MAX_UNUSED_MIRRORS: usize = 8;

/// Locks an agent's cache. Its pushes are prepared one at a time, since they share its mirrors and its size limit.
pub async fn lock(cache: &GitCache) -> OwnedMutexGuard<()> {
    static LOCKS: Mutex<BTreeMap<PathBuf, Arc<tokio::sync::Mutex<()>>>> =
        Mutex::new(BTreeMap::new());
    let lock = LOCKS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(cache.0.clone())
        .or_default()
        .clone();
    lock.lock_owned().await
}

/// Returns how many bytes one more pack may have.
pub fn free_bytes(cache: &GitCache, max_mib: usize) -> u64 {
    let packs = entries(&cache.pins()).filter_map(|pin| repository::pack_of(&pin).metadata().ok());
    (max_mib as u64)
        .saturating_mul(MIB as u64)
        .saturating_sub(packs.map(|pack| pack.len()).sum())
}

pub fn new_pin(cache: &GitCache) -> Result<(TempDir, String), HomeError> {
    let pins = cache.pins();
    let name = format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1);
    home::create_dir(&pins, 0o700)?;
    let folder = tempfile::Builder::new()
        .prefix(&name)
        .rand_bytes(0)
        .tempdir_in(&pins)
        .map_err(home::at(&pins))?;
    repository::create(folder.path())?;
    Ok((folder, name))
}

/// Removes the mirrors that no pin uses, except the most recent ones that are not empty. No fetch may be running.
pub fn prune_mirrors(cache: &GitCache) {
    let alternates: String = entries(&cache.pins())
        .filter_map(|pin| fs::read_to_string(pin.join("objects/info/alternates")).ok())
        .collect();
    let is_used = |mirror: &PathBuf| {
        alternates.contains(&*mirror.file_name().unwrap_or_default().to_string_lossy())
    };
    let is_empty = |mirror: &PathBuf| {
        entries(&mirror.join("refs/airlock")).next().is_none()
            && !mirror.join("packed-refs").exists()
    };
    let (empty, mut unused): (Vec<_>, Vec<_>) = entries(&cache.mirror(""))
        .filter(|mirror| !is_used(mirror))
        .partition(is_empty);
    // Each fetch writes this file anew.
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
        let _ = fs::remove_dir_all(mirror);
    }
    for mirror in entries(&cache.mirror("")) {
        remove_leftovers(&mirror);
    }
}

/// Removes what an interrupted fetch leaves: a partial pack, and lock files that would stop the next fetch.
fn remove_leftovers(mirror: &Path) {
    for file in ["", "refs/airlock", "objects/pack"]
        .iter()
        .flat_map(|folder| entries(&mirror.join(folder)))
    {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".lock") || name.starts_with("tmp_") {
            let _ = fs::remove_file(&file);
        }
    }
}

/// Removes a request's pin. What was pushed moves to the mirror, so that the next push need not copy it again.
pub async fn release(home: Home, agent: String, prepared: Prepared, was_pushed: bool) {
    let Prepared::Pinned(pinned) = prepared else {
        return;
    };
    let cache = GitCache::of(&home, &agent);
    let _lock = lock(&cache).await;
    let removing = tokio::task::spawn_blocking(move || {
        let pin = cache.pin(&pinned.pin);
        let mirror = cache.mirror(&pinned.mirror);
        let link = |extension| {
            let file = repository::pack_of(&pin).with_extension(extension);
            fs::hard_link(
                &file,
                mirror
                    .join("objects/pack")
                    .join(file.file_name().unwrap_or_default()),
            )
        };
        if was_pushed && link("pack").and_then(|()| link("idx")).is_ok() {
            let _ = repository::set_ref(&mirror, "pushed", &pinned.commit);
        }
        let _ = fs::remove_dir_all(pin);
        prune_mirrors(&cache);
    });
    let _ = removing.await;
}

/// Removes what a daemon that was killed left behind, such as pins that no request needs.
pub fn sweep(home: &Home, open: &[Prepared]) {
    let needed: Vec<&str> = open
        .iter()
        .filter_map(Prepared::pinned)
        .map(|pinned| pinned.pin.as_str())
        .collect();
    for cache in entries(&GitCache::all(home)).map(GitCache) {
        for pin in
            entries(&cache.pins()).filter(|pin| !needed.iter().any(|name| pin.ends_with(name)))
        {
            let _ = fs::remove_dir_all(pin);
        }
        prune_mirrors(&cache);
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
