//! Follows the links in a path, and remembers each one, so that the sandbox can have the same links.

use std::path::{Component, Path, PathBuf};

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
