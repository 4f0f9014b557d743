//! Follows the links in a path, and remembers each one, so that the sandbox can have the same links.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::exec::local::sandbox::flags::is_system;
use crate::os;

const MAX_LINKS: usize = 40;

/// Holds the real path that a path leads to, and the links on the way there.
pub struct ResolvedPath {
    pub real: PathBuf,
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl ResolvedPath {
    pub fn of(path: &Path) -> Self {
        let mut resolved = Self {
            real: PathBuf::new(),
            links: Vec::new(),
        };
        resolved.follow(path);
        resolved
    }

    /// Finds a link on the way that is not the system's, so that an agent may have made it.
    pub fn replaceable_link(&self) -> Option<&Path> {
        let mut links = self.links.iter().map(|(link, _)| link.as_path());
        links.find(|link| !is_the_systems(link))
    }

    fn follow(&mut self, path: &Path) {
        for name in path.components().filter(|name| *name != Component::CurDir) {
            if name == Component::ParentDir {
                self.real.pop();
                continue;
            }
            self.real.push(name);
            if let Ok(target) = self.real.read_link()
                && self.links.len() < MAX_LINKS
            {
                self.links.push((self.real.clone(), target.clone()));
                self.real.pop();
                self.follow(&target);
            }
        }
    }
}

/// Whether root owns this link, and only root can change the folders above it.
fn is_the_systems(link: &Path) -> bool {
    // If Airlock runs as root, then its agents may too, and the owner alone says nothing.
    if os::own_uid() == 0 && !is_system(link) && link.parent() != Some(Path::new("/")) {
        return false;
    }
    link.ancestors().all(|path| {
        path.symlink_metadata().is_ok_and(|found| {
            found.uid() == 0 && (found.is_symlink() || found.mode() & 0o022 == 0)
        })
    })
}
