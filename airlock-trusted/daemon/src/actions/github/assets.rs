//! The `github.upload_asset` action, which adds the daemon's copy of one of the agent's files to a release.

use std::path::PathBuf;

use airlock_proto::limits::MIB;
use airlock_proto::request::Verdict;
use airlock_proto::reviewer::Condition;
use airlock_proto::text::quoted;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::push::GitCache;
use super::reader::{Checked, Likeness, Reader, Unsure};
use super::releases::{release_param, releases};
use super::subject::{ReleaseUse, SubjectProbe};
use super::{ApiCall, Check, Endpoint, limits, link, repo_param};
use crate::actions::action::Behaviour;
use crate::actions::local::Place;
use crate::actions::{Action, Description, Origin, Param, ParamKind, PreparedDetails};
use crate::config::GitHub;
use crate::model::{Arguments, CopiedFile, Finding, Plan, Prepared};

/// A large file takes longer than the other calls, for which `timeout_seconds` is chosen.
const LEAST_TIMEOUT_SECONDS: u32 = 600;

pub(super) fn action() -> Action {
    Action {
        name: "github.upload_asset".to_owned(),
        version: 1,
        description: "Add a file, as it is now, to a GitHub release. It never replaces one."
            .to_owned(),
        params: vec![
            repo_param(),
            release_param(),
            Param::required("path", ParamKind::Path, "The file"),
            Param::optional("name", ParamKind::Text, "Default: the file's own"),
            Param::optional("sha256", ParamKind::Digest, "Refuses any other content"),
        ]
        .into(),
        destructive: false,
        same_effect: None,
        behaviour: Behaviour::Upload,
    }
}

#[derive(Deserialize)]
pub struct Upload {
    repo: String,
    release: u64,
    path: String,
    name: Option<String>,
    sha256: Option<String>,
}

/// Everything that the executor needs to copy a file out of the agent's reach.
pub struct CopyJob {
    pub origin: Origin,
    pub cache: GitCache,
    /// The digest that the request says the file has.
    pub expected_sha256: Option<String>,
}

#[derive(Deserialize)]
struct Asset {
    id: u64,
    name: String,
    size: u64,
    state: String,
    /// Enterprise Server may not give one.
    digest: Option<String>,
    created_at: Timestamp,
}

impl Upload {
    pub fn parse(arguments: &Arguments) -> Result<Self, String> {
        Self::deserialize(arguments).map_err(|error| error.to_string())
    }

    /// Writes out the name that the asset gets, so that a rule on `name` can't be avoided by leaving it out.
    pub fn fill_in_name(arguments: &mut Arguments) -> Result<(), String> {
        let name = Self::parse(arguments)?.name().to_owned();
        arguments.insert("name".to_owned(), name.into());
        Ok(())
    }

    fn name(&self) -> &str {
        let file_name = self.path.rsplit('/').next().unwrap_or_default();
        self.name.as_deref().map_or(file_name, str::trim)
    }

    /// GitHub replaces unusual characters, and dots at either end, by rules that it doesn't publish.
    fn may_be_renamed(&self) -> bool {
        let name = self.name();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+@".contains(c);
        !name.chars().all(is_plain) || name.trim_matches('.') != name || name.contains("..")
    }

    pub fn check_limits(&self) -> Result<(), String> {
        let name = self.name();
        if name.trim_matches('.').is_empty() || name.contains(|c: char| c == '/' || c.is_control())
        {
            return Err(
                "`path` must name one file, and `name` must be a file's name with no folder, such as app.tar.gz".to_owned(),
            );
        }
        limits::check_length("name", Some(name), limits::ASSET_NAME_CHARS)
    }

    pub fn describe(&self, github: &GitHub) -> Description {
        let mut warnings = vec![format!(
            "Whoever can see the release can download this file. Its content is not shown here. The agent names it as {}.",
            quoted(&self.path)
        )];
        if self.may_be_renamed() {
            warnings.push("GitHub may change the unusual characters in this name.".to_owned());
        }
        Description {
            summary: format!(
                "Upload {} to the release of {} that has id {}",
                quoted(self.name()),
                self.repo,
                self.release
            ),
            link: Some(link(github, &self.repo, "/releases")),
            warnings,
        }
    }

    pub fn subject(&self) -> SubjectProbe {
        let name = self.name().to_owned();
        SubjectProbe::Release(self.release(), ReleaseUse::Upload { name })
    }

    pub fn copy_job(self, place: &Place<'_>) -> CopyJob {
        CopyJob {
            origin: Origin::new(place, Some(&self.path)),
            cache: GitCache::of(&place.registry.home, place.agent),
            expected_sha256: self.sha256,
        }
    }

    /// If nothing is copied, as in `explain`, the plan names a placeholder file.
    pub fn plan(&self, prepared: &Prepared, place: &Place<'_>) -> Plan {
        let file = prepared
            .copied_file()
            .map_or_else(|| "COPY".into(), |copy| copy.path(place));
        let endpoint = self.release().join("assets").query("name", self.name());
        let call = ApiCall::upload(endpoint, file, &place.registry.config.github.host);
        let mut plan = call.returning_id_at("/id").plan(place.registry);
        plan.command.timeout_seconds = plan.command.timeout_seconds.max(LEAST_TIMEOUT_SECONDS);
        plan
    }

    pub fn check(self, prepared: &Prepared, github: &GitHub) -> Check {
        let repo = self.repo.clone();
        let copy = prepared.copied_file().cloned();
        Check::with(&repo, github, move |reader| {
            let finding = self.verify(copy.as_ref().ok_or(Unsure)?, reader)?;
            Ok(finding.with_reference())
        })
    }

    fn release(&self) -> Endpoint {
        releases(&self.repo).join(self.release)
    }

    fn verify(&self, copy: &CopiedFile, github: &mut Reader<'_>) -> Checked {
        if github.get::<IgnoredAny>(self.release())?.is_none() {
            // A read-only login is shown no drafts.
            return if github.is_writer {
                Ok(Verdict::Contradicted.into())
            } else {
                Err(Unsure)
            };
        }
        if let Some(id) = github.made() {
            let endpoint = releases(&self.repo).join("assets").join(id);
            return Ok(match github.get::<Asset>(endpoint)? {
                Some(asset) if asset.holds(copy) => Finding::made(id),
                Some(_) => Verdict::Contradicted.into(),
                None => github.not_listed(),
            });
        }
        let assets: Vec<Asset> = github.all(&self.release().join("assets"))?;
        let compared = assets
            .iter()
            .map(|asset| (asset.id, self.likeness(asset, copy, github.since())));
        Ok(github.judge_created(compared))
    }

    fn likeness(&self, asset: &Asset, copy: &CopiedFile, since: Timestamp) -> Likeness {
        if asset.created_at < since || !asset.holds(copy) {
            Likeness::Other
        } else if asset.name == self.name() {
            Likeness::Same
        } else if self.may_be_renamed() {
            Likeness::Doubtful
        } else {
            Likeness::Other
        }
    }
}

impl Asset {
    /// An upload that broke off can leave an asset in another state.
    fn holds(&self, copy: &CopiedFile) -> bool {
        let sha256 = self
            .digest
            .as_deref()
            .and_then(|digest| digest.strip_prefix("sha256:"));
        self.state == "uploaded"
            && self.size == copy.bytes
            && sha256.is_none_or(|found| found == copy.sha256)
    }
}

impl CopiedFile {
    /// The digest is the copy's name, so that the plan, and with it the decision, covers the content.
    pub fn path_in(&self, cache: &GitCache) -> PathBuf {
        cache.upload_folder(&self.pin).join(&self.sha256)
    }

    fn path(&self, place: &Place<'_>) -> PathBuf {
        self.path_in(&GitCache::of(&place.registry.home, place.agent))
    }

    pub(in crate::actions) fn details(&self) -> PreparedDetails {
        let size = match self.bytes {
            1 => "1 byte".to_owned(),
            bytes if bytes < MIB as u64 => format!("{bytes} bytes"),
            bytes => format!("{:.1} MiB ({bytes} bytes)", bytes as f64 / MIB as f64),
        };
        PreparedDetails {
            conditions: vec![
                Condition::new("Size", size),
                Condition::new("SHA-256", self.sha256.clone()),
            ],
            ..PreparedDetails::default()
        }
    }

    pub(in crate::actions) fn check_files(&self, place: &Place<'_>) -> Result<(), String> {
        match self.path(place).metadata() {
            Ok(file) if file.len() == self.bytes => Ok(()),
            _ => Err("Airlock's copy of this file is gone or damaged. Deny this, so that the agent asks again.".to_owned()),
        }
    }
}
