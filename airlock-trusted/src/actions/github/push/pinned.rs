//! What is stored of a pinned commit, and what a reviewer is told of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::GitCache;
use crate::home::Home;
use airlock_proto::reviewer::{Changes, Condition};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pinned {
    pub pin: String,
    pub mirror: String,
    pub commit: String,
    /// Where the provider had the branch, if it had it.
    pub head: Option<String>,
    /// What the diff is against: that head, else where the commit leaves the default branch, else nothing.
    pub base: Option<String>,
    pub commits: u64,
    /// In the diff, or in any commit on the way.
    pub touches_workflows: bool,
}

impl Pinned {
    pub const CHANGES_FILE: &str = "changes.json";

    pub fn conditions(&self) -> Vec<Condition> {
        let base = match (&self.head, &self.base) {
            (Some(head), _) => format!("{head}, the head of this branch on GitHub"),
            (None, Some(base)) => {
                format!("{base}, where this new branch leaves GitHub's default branch")
            }
            (None, None) => {
                "None: this new branch shares no commit with GitHub's default branch".to_owned()
            }
        };
        let plural = if self.commits == 1 { "" } else { "s" };
        let adds = format!("{} commit{plural}, up to {}", self.commits, self.commit);
        vec![Condition::new("Base", base), Condition::new("Adds", adds)]
    }

    pub fn warning(&self) -> Option<&'static str> {
        self.touches_workflows.then_some(
            "It changes .github/workflows/. Workflows run with the repository's secrets.",
        )
    }

    pub fn changes_file(&self, home: &Home, agent: &str) -> PathBuf {
        GitCache::of(home, agent)
            .pin(&self.pin)
            .join(Self::CHANGES_FILE)
    }

    /// None once the pin is gone.
    pub fn changes(&self, home: &Home, agent: &str) -> Option<Changes> {
        serde_json::from_slice(&std::fs::read(self.changes_file(home, agent)).ok()?).ok()
    }
}
