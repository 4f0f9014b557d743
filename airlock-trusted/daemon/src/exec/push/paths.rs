//! Collects the paths that a push touches, and notices a workflow among them however many there are.

use std::collections::BTreeSet;

use airlock_proto::limits::MIB;

const MAX_BYTES: usize = MIB;
/// What a path costs in memory, apart from its text.
const OVERHEAD_BYTES: usize = 48;

#[derive(Default)]
pub struct Paths {
    pub kept: BTreeSet<String>,
    /// Whether there were more paths than are kept.
    pub is_cut: bool,
    pub has_workflow: bool,
    bytes: usize,
}

impl Paths {
    pub fn add(&mut self, path: &str) {
        self.has_workflow |= is_workflow(path);
        if self.kept.contains(path) {
            return;
        }
        if self.bytes >= MAX_BYTES {
            self.is_cut = true;
            return;
        }
        self.bytes += path.len() + OVERHEAD_BYTES;
        self.kept.insert(path.to_owned());
    }
}

/// The folders count too, since a link or a submodule could take their place.
fn is_workflow(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with(".github/workflows/")
        || [".github", ".github/workflows"].contains(&path.as_str())
}
