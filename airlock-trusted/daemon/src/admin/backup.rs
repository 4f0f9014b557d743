//! Backs a home up into a folder, and restores one from it.
//!
//! The folder is not laid out as a home, so that it can't be served with its old requests still open.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::fs::CWD;
use tempfile::TempDir;

pub use crate::gate::EndedByRestore;
use crate::gate::end_after_restore;
use crate::home::{self, Home, HomeError, at};
use crate::os;
use crate::policy::Settings;
use crate::store::{self, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{} is already there. Name a new folder for each backup.", .0.display())]
    DestinationExists(PathBuf),
    #[error("agent {0} can reach that folder, and a backup holds the signing key. Choose another.")]
    VisibleToAgent(String),
    #[error("{} is not there. Name a folder that `airlock-trusted backup` made.", .0.display())]
    Incomplete(PathBuf),
    #[error("this backup is damaged, and nothing was restored. Try an earlier one. The cause: {0}")]
    Damaged(StoreError),
    #[error("{} is already set up. Pass --replace to set its files aside, or restore to another --home.", .0.display())]
    HomeExists(PathBuf),
}

pub struct Restored {
    pub ended: EndedByRestore,
    pub reviewers: Vec<String>,
    /// The files that the restore replaced were moved to this folder.
    pub set_aside: Option<PathBuf>,
}

/// Writes a backup to a new folder, which appears complete and checked or not at all.
pub fn back_up(home: &Home, to: &Path, now: Timestamp) -> Result<(), BackupError> {
    home.require_set_up()?;
    let parent = match to.parent() {
        Some(parent) if to.symlink_metadata().is_err() => parent,
        _ => return Err(BackupError::DestinationExists(to.to_owned())),
    };
    let parent = parent.canonicalize().map_err(at(parent))?;
    // A configuration with an error in it is still worth keeping.
    if let Ok(Settings { registry, .. }) = Settings::load(home)
        && let Some(agent) = registry.config.agents.keys().find(|agent| {
            registry
                .shown_to(agent)
                .any(|folder| parent.starts_with(folder))
        })
    {
        return Err(BackupError::VisibleToAgent(agent.to_string()));
    }
    let (_scratch, draft) = scratch_home(&parent)?;
    store::snapshot(home, &draft.database())?;
    copy(&home.signing_key(), &draft.signing_key())?;
    copy(
        &home.config(),
        &draft.private().join(file_name(&home.config())),
    )?;
    for folder in owners_folders(home) {
        copy_folder(&folder, &draft.private().join(file_name(&folder)))?;
    }
    store::export(&draft, now, io::sink())?;
    sync_folder(&draft.private())?;
    os::rename_to_free_name((CWD, draft.private().as_os_str()), (CWD, to.as_os_str()))
        .map_err(at(to))?;
    Ok(sync_folder(&parent)?)
}

/// Nothing in the home changes until the backup has been checked and its open requests have been ended.
pub fn restore(
    home: &Home,
    from: &Path,
    replace: bool,
    now: Timestamp,
) -> Result<Restored, BackupError> {
    let files = |home: &Home| [home.config(), home.signing_key(), home.database()];
    let saved = |path: &Path| from.join(file_name(path));
    for path in files(home).map(|path| saved(&path)) {
        if !path.try_exists().map_err(at(&path))? {
            return Err(BackupError::Incomplete(path));
        }
    }
    home::create_dir(home.root(), 0o711)?;
    home::create_dir(&home.private(), 0o700)?;
    let _lock = home.lock()?;
    // The database is moved out first and moved in last, so that an interrupted restore leaves no home to serve.
    let database_sidecar = |suffix: &str| {
        home.private()
            .join(format!("{}{suffix}", file_name(&home.database()).display()))
    };
    let old = [
        home.database(),
        database_sidecar("-wal"),
        database_sidecar("-shm"),
        home.signing_key(),
        home.config(),
        home.actions(),
        home.pins(),
    ];
    let old: Vec<_> = old
        .into_iter()
        .filter(|path| path.symlink_metadata().is_ok())
        .collect();
    if !old.is_empty() && !replace {
        return Err(BackupError::HomeExists(home.root().to_owned()));
    }

    let (_scratch, draft) = scratch_home(&home.private())?;
    for path in files(&draft) {
        copy(&saved(&path), &path)?;
    }
    for folder in owners_folders(&draft) {
        copy_folder(&saved(&folder), &folder)?;
    }
    store::export(&draft, now, io::sink()).map_err(BackupError::Damaged)?;
    let mut store = Store::open(&draft, draft.lock()?)?;
    let ended = end_after_restore(&mut store, now)?;
    let reviewers = store
        .accounts()?
        .valid
        .iter()
        .map(|account| account.name.to_string())
        .collect();
    store.close()?;

    let mut set_aside = None;
    if !old.is_empty() {
        let folder = private_folder("replaced-", &home.private())?.keep();
        for path in &old {
            fs::rename(path, folder.join(file_name(path))).map_err(at(path))?;
        }
        set_aside = Some(folder);
    }
    let moves = owners_folders(&draft)
        .into_iter()
        .zip(owners_folders(home))
        .chain(files(&draft).into_iter().zip(files(home)));
    for (from, to) in moves {
        fs::rename(from, &to).map_err(at(&to))?;
        sync_folder(to.parent().unwrap_or(&to))?;
    }
    Ok(Restored {
        ended,
        reviewers,
        set_aside,
    })
}

fn file_name(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

fn private_folder(prefix: &str, parent: &Path) -> Result<TempDir, HomeError> {
    let mode = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(mode)
        .tempdir_in(parent)
        .map_err(at(parent))
}

/// Makes a temporary home, which is removed when the `TempDir` is dropped.
fn scratch_home(parent: &Path) -> Result<(TempDir, Home), HomeError> {
    let folder = private_folder(".airlock-draft-", parent)?;
    let home = Home::new(folder.path().to_owned());
    home::create_dir(&home.private(), 0o700)?;
    Ok((folder, home))
}

fn owners_folders(home: &Home) -> [PathBuf; 2] {
    [home.actions(), home.pins()]
}

/// Copies every file, since an action may refer to one that lies beside its definition.
fn copy_folder(from: &Path, to: &Path) -> Result<(), HomeError> {
    home::create_dir(to, 0o700)?;
    // Some ways of moving a backup drop an empty folder.
    if from.exists() {
        for entry in fs::read_dir(from).map_err(at(from))? {
            let path = entry.map_err(at(from))?.path();
            if path.is_file() {
                copy(&path, &to.join(file_name(&path)))?;
            }
        }
    }
    sync_folder(to)
}

/// Copies a file. The copy is private whatever mode the original has by now, and a program stays executable.
fn copy(from: &Path, to: &Path) -> Result<(), HomeError> {
    let mut original = File::open(from).map_err(at(from))?;
    let mode = original.metadata().map_err(at(from))?.permissions().mode() & 0o100 | 0o600;
    let mut copy = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(to)
        .map_err(at(to))?;
    io::copy(&mut original, &mut copy)
        .and_then(|_| copy.sync_all())
        .map_err(at(to))
}

fn sync_folder(folder: &Path) -> Result<(), HomeError> {
    File::open(folder)
        .and_then(|folder| folder.sync_all())
        .map_err(at(folder))
}
