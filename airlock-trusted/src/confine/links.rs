//! Warns of links that lead somewhere outside but nowhere inside, such as a settings file kept in `~/dotfiles`.
//!
//! None is followed, since the agent may have made it.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use airlock_daemon::actions::Access;

use super::{Mounts, warn};

/// A harness's state can hold very many sessions. Its settings are near the top, which is searched first.
const MAX_ENTRIES: usize = 20_000;
const MAX_NAMED: usize = 5;

/// Looks at the entries of `top`, and at those of its folders down to this depth.
pub fn warn_of_broken(mounts: &Mounts, top: &Path, depth: usize) {
    let mut broken: Vec<(PathBuf, PathBuf)> = links_in(top, depth)
        .into_iter()
        .filter(|link| !mounts.is_there_inside(link))
        .filter_map(|link| Some((link.canonicalize().ok()?, link)))
        .collect();
    broken.sort_by_key(|(_, link)| (link.components().count(), link.clone()));
    for (target, link) in broken.iter().take(MAX_NAMED) {
        let advice = match mounts.check(target, Access::Read) {
            Ok(()) => format!("If you made that link, add `--read {}`.", target.display()),
            Err(_) => "An agent must not reach that. Find out who made the link.".to_owned(),
        };
        warn(format!(
            "{} will be missing inside, because it is a link to {}. {advice}",
            link.display(),
            target.display()
        ));
    }
    if broken.len() > MAX_NAMED {
        warn(format!(
            "{} more links in {} will lead nowhere inside.",
            broken.len() - MAX_NAMED,
            top.display()
        ));
    }
}

fn links_in(top: &Path, depth: usize) -> Vec<PathBuf> {
    let mut links = Vec::new();
    let mut entries_left = MAX_ENTRIES;
    let mut waiting = VecDeque::from([(top.to_owned(), depth)]);
    while let Some((folder, depth)) = waiting.pop_front() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.take(entries_left) {
            entries_left -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => links.push(entry.path()),
                Ok(kind) if kind.is_dir() && depth > 1 => {
                    waiting.push_back((entry.path(), depth - 1))
                }
                _ => {}
            }
        }
    }
    links
}
