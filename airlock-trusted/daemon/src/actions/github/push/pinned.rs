//! Describes a pinned commit to a reviewer.

use std::path::PathBuf;

use airlock_proto::reviewer::{Changes, Condition};

use super::GitCache;
use crate::actions::PreparedDetails;
use crate::actions::local::Place;
use crate::model::{Pinned, PushChanges};

impl Pinned {
    pub const CHANGES_FILE: &str = "changes.json";

    pub(in crate::actions) fn details(&self) -> PreparedDetails {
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
        let mut warnings = Vec::new();
        if self.touches_workflows {
            warnings.push(
                "It changes .github/workflows/. Workflows run with the repository's secrets."
                    .to_owned(),
            );
        }
        PreparedDetails {
            warnings,
            conditions: vec![Condition::new("Base", base), Condition::new("Adds", adds)],
        }
    }

    /// Returns `None` once the pin is gone.
    pub(in crate::actions) fn changes(&self, place: &Place<'_>) -> Option<Changes> {
        let json = std::fs::read(self.changes_file(place)).ok()?;
        Some(serde_json::from_slice::<PushChanges>(&json).ok()?.into())
    }

    pub(in crate::actions) fn check_files(&self, place: &Place<'_>) -> Result<(), String> {
        if self.changes_file(place).exists() {
            return Ok(());
        }
        Err(
            "Airlock's copy of this commit is gone. Deny this, so that the agent asks again."
                .to_owned(),
        )
    }

    fn changes_file(&self, place: &Place<'_>) -> PathBuf {
        GitCache::of(&place.registry.home, place.agent)
            .pin(&self.pin)
            .join(Self::CHANGES_FILE)
    }
}
