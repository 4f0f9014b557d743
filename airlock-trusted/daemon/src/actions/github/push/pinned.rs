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
        let mut conditions = Vec::new();
        match &self.tag {
            Some(tag) if *tag == self.commit => {
                conditions.push(Condition::new("Tag", "A light tag, which has no message"));
            }
            Some(tag) => conditions.push(Condition::new("Tag", format!("{tag}, an annotated tag"))),
            None => {}
        }
        conditions.push(Condition::new("Base", self.describe_base()));
        if let Some(count) = self.removes {
            conditions.push(Condition::new("Removes", commits(count)));
        }
        let adds = format!("{}, up to {}", commits(self.commits), self.commit);
        conditions.push(Condition::new("Adds", adds));
        PreparedDetails {
            warnings: self.warnings(),
            conditions,
        }
    }

    fn describe_base(&self) -> String {
        let new = if self.tag.is_some() {
            "tag"
        } else {
            "new branch"
        };
        let left = match &self.leaves {
            Some(branch) => format!("the branch {}", branch.name),
            None => self.describe_default(),
        };
        match (&self.head, &self.base) {
            (Some(head), _) => format!("{head}, the head of this branch on GitHub"),
            (None, Some(base)) => format!("{base}, where this {new} leaves {left}"),
            (None, None) => format!("None: this {new} shares no commit with {left}"),
        }
    }

    fn describe_default(&self) -> String {
        match &self.default_branch {
            Some(name) => format!("the default branch {name}"),
            None => "GitHub's default branch".to_owned(),
        }
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.touches_workflows {
            warnings.push(
                "It changes .github/workflows/. Workflows run with the repository's secrets."
                    .to_owned(),
            );
        }
        if let Some(parent) = &self.parent {
            warnings.push(format!(
                "The fork did not exist when this was asked, so it is compared with {parent}."
            ));
        }
        if self.is_default_branch {
            warnings
                .push("It goes straight to the default branch, without a pull request.".to_owned());
        }
        if let Some(count @ 1..) = self.removes {
            warnings.push(format!(
                "It takes {} off the branch. The diff is against the old head.",
                commits(count)
            ));
        }
        if let Some(branch) = self.leaves.as_ref().filter(|branch| branch.inherited > 0) {
            warnings.push(format!(
                "It also holds {} from {} that {} lacks, and that may never have been reviewed. \
                 The diff leaves that out: see \"Inherited commits\" at the end.",
                commits(branch.inherited),
                branch.name,
                self.describe_default()
            ));
        }
        warnings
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

fn commits(count: u64) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} commit{plural}")
}
