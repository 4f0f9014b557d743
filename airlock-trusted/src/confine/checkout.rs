//! Makes git work in a checkout whose repository lies partly elsewhere, or says what it lacks.
//!
//! The files that lead there are the agent's to write. So they open nothing unless the other end agrees.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use airlock_daemon::actions::Access;
use airlock_daemon::config::Agent;

use super::{Mounts, read_text, warn};

/// git follows this many repositories that borrow objects from each other.
const MAX_ALTERNATES: usize = 6;

pub fn show_repository(mounts: &mut Mounts, agent: &Agent, start_in: &Path) {
    let Some(top) = start_in
        .ancestors()
        .take_while(|folder| !mounts.real_home().starts_with(folder))
        .find(|folder| folder.join(".git").exists())
    else {
        return;
    };
    let entry = top.join(".git");
    if !mounts.is_shown(top) {
        return warn(format!(
            "git won't work inside, because the top of this checkout is {0}. Start there, or add `--write {0}`.",
            top.display()
        ));
    }
    let Some(git_dir) = git_dir(&entry) else {
        return;
    };
    let main = main_repository(&git_dir, &entry);
    let repository = main.unwrap_or(&git_dir);
    if !mounts.is_shown(repository) {
        // A `workspace` is the owner's word on what the agent may change.
        let may_add = main.is_some() && agent.workspace.is_none();
        let grant = [(repository.to_owned(), Access::Write)];
        if !may_add || mounts.grant(&grant).is_err() {
            return warn(format!(
                "git won't work inside, because this checkout's repository is {0}. If you set it up so, add \
                 `--write {0}`.",
                repository.display()
            ));
        }
        warn(format!(
            "This is a linked worktree, so the agent may also change its repository, {}.",
            repository.display()
        ));
    }
    warn_of_borrowed_objects(mounts, repository.join("objects"));
    super::links::warn_of_broken(mounts, &repository.join("hooks"), 1);
}

/// Follows a `.git` that is a file, as in a linked worktree or a submodule.
fn git_dir(entry: &Path) -> Option<PathBuf> {
    if entry.is_dir() {
        return entry.canonicalize().ok();
    }
    let text = read_text(entry)?;
    let target = text.strip_prefix("gitdir: ")?.trim_end();
    entry.parent()?.join(target).canonicalize().ok()
}

/// Returns the repository of a linked worktree, if that repository lists the worktree as its own.
fn main_repository<'a>(git_dir: &'a Path, entry: &Path) -> Option<&'a Path> {
    let worktrees = git_dir.parent()?;
    let repository = worktrees.parent()?;
    let listed = git_dir.join(read_text(&git_dir.join("gitdir"))?.trim_end());
    let agrees = worktrees.file_name() == Some(OsStr::new("worktrees"))
        && repository.join("objects").is_dir()
        && repository.join("HEAD").is_file()
        && listed.canonicalize().ok()? == entry;
    agrees.then_some(repository)
}

fn warn_of_borrowed_objects(mounts: &mut Mounts, objects: PathBuf) {
    let mut waiting = vec![objects];
    for _ in 0..MAX_ALTERNATES {
        let Some(objects) = waiting.pop() else {
            return;
        };
        let listed = read_text(&objects.join("info/alternates")).unwrap_or_default();
        for line in listed
            .lines()
            .filter(|line| !line.is_empty())
            .take(MAX_ALTERNATES)
        {
            let lender = objects.join(line);
            let Some(real) = lender.canonicalize().ok().filter(|real| real.is_dir()) else {
                continue;
            };
            if !mounts.is_there_inside(&lender) {
                warn(format!(
                    "git will miss objects inside, because this clone borrows them from {0}. If you cloned it so, add \
                     `--read {0}`, or copy them in with `git repack -a -d`.",
                    real.display()
                ));
            }
            waiting.push(real);
        }
    }
}
