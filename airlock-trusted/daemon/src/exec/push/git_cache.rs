//! Makes and removes the folders of pins.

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

/// Of one agent's mirrors that lend to no pin. It takes no approval to have one made.
const IDLE_MIRRORS: usize = 8;

/// One agent's pushes are prepared one at a time, since they share its mirrors and its room.
pub async fn turn(shelf: &GitCache) -> OwnedMutexGuard<()> {
    static TURNS: Mutex<BTreeMap<PathBuf, Arc<tokio::sync::Mutex<()>>>> =
        Mutex::new(BTreeMap::new());
    let turn = TURNS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry(shelf.0.clone())
        .or_default()
        .clone();
    turn.lock_owned().await
}

/// The bytes that one more pack may have.
pub fn room(shelf: &GitCache, most_mib: usize) -> u64 {
    let packs = entries(&shelf.pins()).filter_map(|pin| repository::pack_of(&pin).metadata().ok());
    (most_mib as u64)
        .saturating_mul(MIB as u64)
        .saturating_sub(packs.map(|pack| pack.len()).sum())
}

pub fn new_pin(shelf: &GitCache) -> Result<(TempDir, String), HomeError> {
    let (pins, name) = (
        shelf.pins(),
        format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1),
    );
    home::create_dir(&pins, 0o700)?;
    let folder = tempfile::Builder::new()
        .prefix(&name)
        .rand_bytes(0)
        .tempdir_in(&pins)
        .map_err(home::at(&pins))?;
    repository::create(folder.path())?;
    Ok((folder, name))
}

/// Of the mirrors that lend to no pin, only the latest stay, and none that is empty. No fetch may be under way.
pub fn tidy(shelf: &GitCache) {
    let lenders: String = entries(&shelf.pins())
        .filter_map(|pin| fs::read_to_string(pin.join("objects/info/alternates")).ok())
        .collect();
    let lends = |mirror: &PathBuf| {
        lenders.contains(&*mirror.file_name().unwrap_or_default().to_string_lossy())
    };
    let is_empty = |mirror: &PathBuf| {
        entries(&mirror.join("refs/airlock")).next().is_none()
            && !mirror.join("packed-refs").exists()
    };
    let (empty, mut idle): (Vec<_>, Vec<_>) = entries(&shelf.mirror(""))
        .filter(|mirror| !lends(mirror))
        .partition(is_empty);
    // Each fetch writes this file anew.
    idle.sort_by_cached_key(|mirror| {
        Reverse(
            mirror
                .join("config")
                .metadata()
                .and_then(|file| file.modified())
                .ok(),
        )
    });
    for mirror in empty.iter().chain(idle.iter().skip(IDLE_MIRRORS)) {
        let _ = fs::remove_dir_all(mirror);
    }
    entries(&shelf.mirror("")).for_each(|mirror| remove_leftovers(&mirror));
}

/// A fetch that was cut off leaves its locks, which would stop the next, and the start of a pack.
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

/// What was pushed moves to the mirror, so that the next push need not copy it again.
pub async fn release(home: Home, agent: String, prepared: Prepared, was_pushed: bool) {
    let Prepared::Pinned(pinned) = prepared else {
        return;
    };
    let shelf = GitCache::of(&home, &agent);
    let _turn = turn(&shelf).await;
    let removing = tokio::task::spawn_blocking(move || {
        let (pin, mirror) = (shelf.pin(&pinned.pin), shelf.mirror(&pinned.mirror));
        let link = |ending| {
            let file = repository::pack_of(&pin).with_extension(ending);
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
        tidy(&shelf);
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
    for shelf in entries(&GitCache::all(home)).map(GitCache) {
        for pin in
            entries(&shelf.pins()).filter(|pin| !needed.iter().any(|name| pin.ends_with(name)))
        {
            let _ = fs::remove_dir_all(pin);
        }
        tidy(&shelf);
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
