//! Gives each run an empty home and empty temporary folders, and afterwards keeps what looks like work in them.
//!
//! The harness chose what is in these folders, so they are read only through `cap_std`, which no link leads out of.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use airlock_daemon::exec::local::sandbox::flags::Flags;
use airlock_daemon::home::{self, Home};
use cap_std::fs::{Dir, Permissions, PermissionsExt};

use super::{HomeFile, Result, list_some, warn};

const HOME: &str = "home";
/// Each is a folder's name in the scratch folder, and its path in the sandbox.
const TEMPORARY: [(&str, &str); 2] = [("tmp", "/tmp"), ("var-tmp", "/var/tmp")];
/// Go's module cache is the one usual cache whose name is not hidden.
const GO_CACHE: &str = "go";
/// Commands such as `git config --global` change these, and report success.
const SETTINGS: [&str; 6] = [
    ".gitconfig",
    ".profile",
    ".bash_profile",
    ".bashrc",
    ".zshrc",
    ".npmrc",
];
const MAX_WORKTREE_DEPTH: usize = 6;

pub struct Scratch {
    path: PathBuf,
    /// It is locked for as long as the run lasts.
    folder: File,
    kept: PathBuf,
    real_home: PathBuf,
}

impl Scratch {
    /// Also clears away the folders of earlier runs that were killed.
    pub fn create(home: &Home, real_home: &Path) -> Result<Self> {
        let all = home.scratch();
        home::create_dir(&all, 0o700)?;
        // Without this lock, another run could take the new folder for an abandoned one.
        let turn = File::open(&all)?;
        turn.lock()?;
        for entry in fs::read_dir(&all)? {
            drop(Self::claim(entry?.path(), home, real_home));
        }
        let started = jiff::Timestamp::now().strftime("%Y-%m-%d-");
        let path = tempfile::Builder::new()
            .prefix(&started.to_string())
            .tempdir_in(&all)?
            .keep();
        let scratch = Self::claim(path, home, real_home)?;
        for name in [HOME].into_iter().chain(TEMPORARY.map(|(name, _)| name)) {
            home::create_dir(&scratch.path.join(name), 0o700)?;
        }
        Ok(scratch)
    }

    fn claim(path: PathBuf, home: &Home, real_home: &Path) -> io::Result<Self> {
        let folder = File::open(&path)?;
        folder.try_lock()?;
        Ok(Self {
            kept: home.kept().join(path.file_name().unwrap_or_default()),
            path,
            folder,
            real_home: real_home.to_owned(),
        })
    }

    pub fn add_to_flags(&self, flags: &mut Flags) {
        for (name, inside) in self.places() {
            flags.add([Path::new("--bind"), &self.path.join(name), inside]);
        }
    }

    /// The home comes last, since it may lie in a temporary folder.
    fn places(&self) -> impl Iterator<Item = (&str, &Path)> {
        let temporary = TEMPORARY.map(|(name, inside)| (name, Path::new(inside)));
        temporary.into_iter().chain([(HOME, &*self.real_home)])
    }

    /// Names the settings in the home folder that differ from those that the run was `given`.
    pub fn warn_of_changed_settings(&self, given: &[HomeFile]) -> io::Result<()> {
        let root = Dir::from_std_file(self.folder.try_clone()?);
        let is_changed = |name: &&str| {
            let given = given.iter().find(|(path, _)| path == Path::new(name));
            let given = given.map_or("", |(_, content)| content);
            let path = Path::new(HOME).join(name);
            let found = root.symlink_metadata(&path);
            found.is_ok_and(|found| found.is_file() && found.len() > 0)
                && !holds(&root, &path, given)
        };
        let changed = SETTINGS.into_iter().filter(is_changed);
        let changed: Vec<String> = changed.map(|name| format!("~/{name}")).collect();
        if !changed.is_empty() {
            warn(format!(
                "What was changed in {} lasted only for this run. To keep it, make the change outside.",
                list_some(&changed)
            ));
        }
        Ok(())
    }

    /// Removes a file that the run was given at this path in the sandbox, unless the run changed it.
    pub fn remove_if_unchanged(&self, inside: &Path, given: &str) -> io::Result<()> {
        let root = Dir::from_std_file(self.folder.try_clone()?);
        if let Ok(relative) = inside.strip_prefix(&self.real_home) {
            let path = Path::new(HOME).join(relative);
            if holds(&root, &path, given) {
                root.remove_file(path)?;
            }
        }
        Ok(())
    }

    fn keep_work(&self) -> Result {
        let root = Dir::from_std_file(self.folder.try_clone()?);
        let mut work = Vec::new();
        walk(&root, Path::new("."), |folder| {
            // Some tools make their caches read-only, and then nothing in them could be moved or removed.
            let _ = root.set_permissions(folder, Permissions::from_mode(0o700));
            let is_worktree = is_linked_worktree(&root, folder);
            if is_worktree {
                work.push(folder.components().skip(1).collect::<PathBuf>());
            }
            !is_worktree
        });
        self.find_visible_work(&root, Path::new(""), &mut work);
        work.sort();
        work.dedup_by(|inner, outer| inner.starts_with(outer));

        let mut places = Vec::new();
        for path in &work {
            let target = self.kept.join(path);
            let parent = target.parent().unwrap_or(&self.kept);
            home::create_dir(parent, 0o700)?;
            let parent = Dir::from_std_file(File::open(parent)?);
            root.rename(path, &parent, path.file_name().unwrap_or_default())?;
            places.push(self.path_inside(path).display().to_string());
        }
        if !places.is_empty() {
            warn(format!(
                "A confined run wrote {} outside its workspace, so that was not saved in place. It is kept in {}. \
                 Move back what you want, and name it with --write the next time.",
                list_some(&places),
                self.kept.display()
            ));
        }
        Ok(())
    }

    /// Finds what the harness put in its home folder under a name that is not hidden. `relative` is in that folder.
    fn find_visible_work(&self, root: &Dir, relative: &Path, work: &mut Vec<PathBuf>) {
        let entries = root.read_dir(Path::new(HOME).join(relative));
        for entry in entries.into_iter().flatten().flatten() {
            let relative = relative.join(entry.file_name());
            if relative.as_os_str().as_encoded_bytes().starts_with(b".")
                || relative == Path::new(GO_CACHE)
            {
                continue;
            }
            let path = Path::new(HOME).join(&relative);
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_on_the_way = is_folder && self.real_home.join(&relative).is_dir();
            if is_on_the_way && !work.contains(&path) {
                self.find_visible_work(root, &relative, work);
            } else if has_content(&entry) || is_folder && holds_content(root, &path) {
                work.push(path);
            }
        }
    }

    fn path_inside(&self, path: &Path) -> PathBuf {
        self.places()
            .find_map(|(name, inside)| Some(inside.join(path.strip_prefix(name).ok()?)))
            .unwrap_or_else(|| path.to_owned())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let cleared = self
            .keep_work()
            .and_then(|()| Ok(fs::remove_dir_all(&self.path)?));
        if cleared.is_err() {
            warn(format!(
                "{} could not be cleared away. It holds what a confined run wrote outside its workspace. Take what \
                 you want from it, and remove it.",
                self.path.display()
            ));
        }
    }
}

/// Whether this is a plain file with exactly that content.
fn holds(root: &Dir, path: &Path, content: &str) -> bool {
    let found = root.symlink_metadata(path);
    found.is_ok_and(|found| found.is_file() && found.len() == content.len() as u64)
        && root.read(path).is_ok_and(|now| now == content.as_bytes())
}

/// Visits a folder, and those below each folder for which `enter` returns true.
fn walk(root: &Dir, top: &Path, mut enter: impl FnMut(&Path) -> bool) {
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        if !enter(&folder) {
            continue;
        }
        for entry in root.read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push(folder.join(entry.file_name()));
            }
        }
    }
}

/// Whether this is a worktree of a repository that outlives the run. Those that a test suite made don't count.
fn is_linked_worktree(root: &Dir, folder: &Path) -> bool {
    let link = folder.join(".git");
    let is_small_file = |found: cap_std::fs::Metadata| found.is_file() && found.len() < 4096;
    if folder.components().count() > MAX_WORKTREE_DEPTH + 2
        || !root.symlink_metadata(&link).is_ok_and(is_small_file)
    {
        return false;
    }
    let text = root.read_to_string(link).unwrap_or_default();
    // A relative path is meant from the worktree's place inside, so it can't be tried from here.
    text.strip_prefix("gitdir: ").is_some_and(|target| {
        let target = Path::new(target.trim_end());
        target
            .parent()
            .is_some_and(|all| all.ends_with("worktrees"))
            && (target.is_relative() || target.is_dir())
    })
}

/// bubblewrap leaves empty files, empty folders and links where it mounted something. Those are not content.
fn has_content(entry: &cap_std::fs::DirEntry) -> bool {
    entry
        .metadata()
        .is_ok_and(|found| found.is_file() && found.len() > 0)
}

fn holds_content(root: &Dir, top: &Path) -> bool {
    let mut found = false;
    walk(root, top, |folder| {
        let mut entries = root.read_dir(folder).into_iter().flatten().flatten();
        found = found || entries.any(|entry| has_content(&entry));
        !found
    });
    found
}
