//! The actions that create and publish releases.

use airlock_proto::request::Verdict;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::reader::{Checked, Likeness, Reader, same_text};
use super::subject::{ReleaseUse, SubjectProbe};
use super::{ApiCall, Endpoint, NameKind, Operation, action, limits, repo_param};
use crate::actions::{Action, Param, ParamKind};
use crate::model::Finding;

const PUBLISHES: &str =
    "Publishes a release: creates its tag, notifies watchers and may start workflows.";

pub(super) fn actions() -> Vec<Action> {
    vec![
        action::<Create>(
            "create_release",
            "Create a GitHub release, published at once unless it is a draft.",
            vec![
                repo_param(),
                Param::required("tag", NameKind::Tag, ""),
                Param::optional("target", NameKind::Ref, "Branch or commit for a new tag"),
                Param::optional("name", ParamKind::Text, ""),
                Param::optional("body", ParamKind::Text, ""),
                Param::optional("draft", ParamKind::Boolean, "").implying(false),
                Param::optional("prerelease", ParamKind::Boolean, "").implying(false),
            ],
        ),
        action::<Publish>(
            "publish_release",
            "Publish a draft GitHub release.",
            vec![repo_param(), release_param()],
        ),
    ]
}

pub(super) fn release_param() -> Param {
    Param::required(
        "release",
        NameKind::Number,
        "Its id: the reference of create_release",
    )
}

pub(super) fn releases(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("releases")
}

#[derive(Deserialize)]
struct Release {
    id: u64,
    tag_name: String,
    body: Option<String>,
    draft: bool,
    #[serde(default)]
    prerelease: bool,
    /// Once the release has a tag, this is the time of the tagged commit.
    created_at: Option<Timestamp>,
    published_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Create {
    repo: String,
    tag: String,
    target: Option<String>,
    name: Option<String>,
    body: Option<String>,
    draft: Option<bool>,
    prerelease: Option<bool>,
}

impl Create {
    fn is_draft(&self) -> bool {
        self.draft == Some(true)
    }

    fn likeness(&self, release: &Release, since: Timestamp) -> Likeness {
        let is_same = same_text(self.body.as_deref(), release.body.as_deref())
            && release.prerelease == (self.prerelease == Some(true))
            && (self.is_draft() || !release.draft);
        match release
            .published_at
            .or(release.created_at)
            .map(|at| at >= since)
        {
            _ if release.tag_name != self.tag => Likeness::Other,
            Some(true) if is_same => Likeness::Same,
            Some(false) if !release.draft => Likeness::Other,
            _ => Likeness::Doubtful,
        }
    }
}

impl Operation for Create {
    fn call(&self) -> ApiCall {
        let Self {
            repo,
            tag,
            target,
            name,
            body,
            draft,
            prerelease,
        } = self;
        let release = json!({
            "tag_name": tag, "target_commitish": target, "name": name, "body": body,
            "draft": draft, "prerelease": prerelease,
        });
        ApiCall::send("POST", releases(repo), release).returning_id_at("/id")
    }

    /// The `gh` stand-in finds a draft for `gh release upload` by these words, so they must stay as they are.
    fn summary(&self) -> String {
        let verb = if self.is_draft() { "Draft" } else { "Publish" };
        let kind = if self.prerelease == Some(true) {
            "prerelease"
        } else {
            "release"
        };
        let from = self
            .target
            .as_ref()
            .map(|target| format!(" from {target}"))
            .unwrap_or_default();
        format!("{verb} {kind} {} of {}{from}", self.tag, self.repo)
    }

    fn page(&self) -> String {
        "/releases".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if !self.is_draft() {
            warnings.push(PUBLISHES);
        }
        if self.target.is_some() {
            warnings.push("If the tag exists already, it stays put and `target` is ignored.");
        }
        warnings
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::check_length("name", self.name.as_deref(), limits::RELEASE_NAME_CHARS)
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        if self.is_draft() && !github.is_writer {
            // This login is shown no drafts, but the agent still needs the id to publish it.
            return Ok(Finding {
                reference: github.made(),
                ..Verdict::Unknown.into()
            });
        }
        if let Some(id) = github.made() {
            return Ok(github
                .judge_made(releases(&self.repo), id)?
                .with_reference());
        }
        let found: Vec<Release> = match self.is_draft() {
            true => github.all(&releases(&self.repo))?,
            false => github
                .get(releases(&self.repo).join("tags").join(&self.tag))?
                .into_iter()
                .collect(),
        };
        let compared = found
            .iter()
            .map(|release| (release.id, self.likeness(release, github.since())));
        Ok(github.judge_created(compared).with_reference())
    }
}

#[derive(Deserialize)]
struct Publish {
    repo: String,
    release: u64,
}

impl Operation for Publish {
    fn call(&self) -> ApiCall {
        ApiCall::send(
            "PATCH",
            releases(&self.repo).join(self.release),
            json!({"draft": false}),
        )
    }

    fn summary(&self) -> String {
        format!(
            "Publish the draft release of {} that has id {}",
            self.repo, self.release
        )
    }

    fn subject(&self) -> Option<SubjectProbe> {
        let draft = releases(&self.repo).join(self.release);
        Some(SubjectProbe::Release(draft, ReleaseUse::Publish))
    }

    fn page(&self) -> String {
        "/releases".to_owned()
    }

    fn warnings(&self) -> Vec<&'static str> {
        vec![PUBLISHES]
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        // Every login that can read the repository is shown its published releases.
        Ok(
            match github.get::<Release>(releases(&self.repo).join(self.release))? {
                Some(release) => Finding::confirmed_if(!release.draft),
                None => Verdict::Contradicted.into(),
            },
        )
    }
}
