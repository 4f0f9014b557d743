//! Manages the daemon's bare repositories, which have no hooks and only the settings written here.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use airlock_proto::message::Refusal;
use tokio_util::sync::CancellationToken;

use super::unavailable;
use crate::actions::github::push::Git;
use crate::actions::invalid;
use crate::exec::child::{self, End};
use crate::home::{self, HomeError};
use crate::model::{Pinned, Plan, PushChanges};

/// Pins borrow a mirror's objects, so none is ever pruned.
const SETTINGS: &str = "[core]\nbare = true\nfsync = all\nquotePath = false\n\
                        [gc]\npruneExpire = never\nautoDetach = false\n[fetch]\nunpackLimit = 1\n";
const LIST_BYTES: usize = 64 * 1024;

pub struct Repository<'a> {
    pub path: PathBuf,
    pub git: &'a Git,
    pub stop: &'a CancellationToken,
}

pub fn create(path: &Path) -> Result<(), HomeError> {
    for name in ["objects/pack", "objects/info", "refs/airlock"] {
        home::create_dir(&path.join(name), 0o700)?;
    }
    home::write_file(&path.join("config"), SETTINGS.as_bytes(), 0o600)?;
    home::write_file(&path.join("HEAD"), b"ref: refs/heads/none\n", 0o600)
}

pub fn set_ref(repository: &Path, name: &str, commit: &str) -> Result<(), HomeError> {
    home::write_file(
        &repository.join("refs/airlock").join(name),
        format!("{commit}\n").as_bytes(),
        0o600,
    )
}

/// Returns the path of the pack in which a pin keeps the objects that came from the agent.
pub fn pack_of(pin: &Path) -> PathBuf {
    pin.join("objects/pack").join(format!(
        "pack-{}.pack",
        pin.file_name().unwrap_or_default().display()
    ))
}

impl Repository<'_> {
    pub fn pack(&self) -> PathBuf {
        pack_of(&self.path)
    }

    /// Runs git offline. If it succeeds, this returns the first `keep` bytes that it printed.
    pub async fn read(&self, args: &[&str], keep: usize) -> Option<String> {
        self.output(&self.git.offline(&self.path, args), keep).await
    }

    pub async fn output(&self, plan: &Plan, keep: usize) -> Option<String> {
        let finished = child::run(plan, keep, self.stop).await;
        (finished.end == End::Exited(Some(0)))
            .then(|| String::from_utf8_lossy(&finished.output).into_owned())
    }

    pub async fn recent_commits(&self) -> Vec<String> {
        if !self.path.exists() {
            return Vec::new();
        }
        let listed = self
            .read(&["rev-list", "--all", "--max-count=1000"], LIST_BYTES)
            .await;
        listed
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Checks each object of the pack on its own. Git can't see the pack yet, since it has no index.
    pub async fn check_pack(&self) -> Result<(), Refusal> {
        let pack = self.pack();
        let index = self.path.join("trial.idx");
        let args = [
            "index-pack",
            "--fsck-objects",
            "-o",
            &index.to_string_lossy(),
            &pack.to_string_lossy(),
        ];
        match child::run(&self.git.offline(&self.path, &args), 0, self.stop)
            .await
            .end
        {
            End::Exited(Some(0)) => std::fs::remove_file(index).map_err(unavailable),
            End::Exited(_) => Err(invalid(
                "the commit's pack is corrupt, or holds an object that `git fsck` refuses"
                    .to_owned(),
            )),
            end => Err(unavailable(format!("git index-pack: {end:?}"))),
        }
    }

    pub fn use_objects_of(&self, mirror: &Self) -> Result<(), HomeError> {
        // The path is relative, so that the home can be moved.
        let name = Path::new(mirror.path.file_name().unwrap_or_default());
        let objects = Path::new("../../../mirrors").join(name).join("objects");
        home::write_file(
            &self.path.join("objects/info/alternates"),
            objects.as_os_str().as_bytes(),
            0o600,
        )
    }

    /// Indexes the pack, and returns whether every object that the commit needs is now here. If not, the pack is
    /// removed.
    pub async fn import_pack(&self, commit: &str, known: &[&str]) -> bool {
        let walk = [
            &["rev-list", "--quiet", "--objects", commit, "--not"],
            known,
        ]
        .concat();
        let is_complete = self
            .read(
                &["index-pack", "--strict", &self.pack().to_string_lossy()],
                0,
            )
            .await
            .is_some()
            && self.read(&walk, 0).await.is_some();
        if !is_complete {
            for extension in ["idx", "rev", "pack"] {
                let _ = std::fs::remove_file(self.pack().with_extension(extension));
            }
        }
        is_complete
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, Refusal> {
        let finished = child::run(
            &self.git.offline(&self.path, &["merge-base", one, other]),
            40,
            self.stop,
        )
        .await;
        match finished.end {
            End::Exited(Some(0)) => {
                Ok(Some(String::from_utf8_lossy(&finished.output).into_owned()))
            }
            End::Exited(Some(1)) => Ok(None),
            end => Err(unavailable(format!("git merge-base: {end:?}"))),
        }
    }

    pub fn save(&self, commit: &str, changes: &PushChanges) -> Result<(), HomeError> {
        set_ref(&self.path, "pin", commit)?;
        let file = self.path.join(Pinned::CHANGES_FILE);
        let json = serde_json::to_vec(changes).map_err(|error| home::at(&file)(error.into()))?;
        home::write_file(&file, &json, 0o600)
    }
}
