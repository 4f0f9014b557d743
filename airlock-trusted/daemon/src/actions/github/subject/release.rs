//! Reads a release or a draft.

use airlock_proto::reviewer::{Name, Passage, Release, SubjectFacts, Target};
use serde::Deserialize;

use super::{Named, names};

#[derive(PartialEq)]
pub enum ReleaseUse {
    Publish,
    Upload { name: String },
}

#[derive(Deserialize)]
pub(super) struct Reply {
    tag_name: Name,
    target_commitish: Name,
    name: Option<Name>,
    body: Option<Passage>,
    draft: bool,
    #[serde(default)]
    prerelease: bool,
    #[serde(default)]
    assets: Vec<Named>,
}

pub(super) fn facts(release: Reply, purpose: &ReleaseUse) -> SubjectFacts {
    let has_asset = |name| release.assets.iter().any(|has| has.name.as_str() == name);
    let warning = match purpose {
        ReleaseUse::Publish if !release.draft => Some("It is published already."),
        ReleaseUse::Upload { name } if has_asset(name) => {
            Some("It has a file of that name already, so GitHub will refuse this one.")
        }
        ReleaseUse::Publish | ReleaseUse::Upload { .. } => None,
    };
    let notes = match purpose {
        ReleaseUse::Publish => Some(release.body.unwrap_or_default()),
        ReleaseUse::Upload { .. } => None,
    };
    SubjectFacts {
        target: Target::Release(Release {
            tag: release.tag_name,
            name: release.name.filter(|name| !name.as_str().is_empty()),
            target: release.target_commitish,
            is_draft: release.draft,
            is_prerelease: release.prerelease,
            assets: names(release.assets),
            notes,
        }),
        warnings: warning.map(str::to_owned).into_iter().collect(),
        edits: Vec::new(),
    }
}
