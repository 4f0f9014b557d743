//! The actions `github.push` and `github.push_tag`, which push one of the agent's commits or tags from a repository
//! that the daemon owns.

mod cause;
mod git;
mod pinned;
mod target;

use airlock_proto::request::Verdict;
use serde::Deserialize;

pub use self::cause::cause_of_failure;
pub use self::git::{Git, GitCache};
pub use self::target::Target;
use super::call::encode_ref;
use super::reader::{Checked, Reader, Unsure};
use super::{Check, Endpoint, NameKind, link, repo_param};
use crate::actions::action::Behaviour;
use crate::actions::local::Place;
use crate::actions::{Action, Counterpart, Description, Origin, Param, ParamKind, Preparation};
use crate::config::GitHub;
use crate::model::{Arguments, OutputFormat, Pinned, Plan, Prepared};

pub(super) fn actions() -> Vec<Action> {
    let path = || Param::optional("path", ParamKind::Path, "The top of the checkout").implying(".");
    let push = Action {
        name: "github.push".to_owned(),
        version: 1,
        description: "Push a commit to a branch on GitHub. It forces only with `replaces`."
            .to_owned(),
        params: vec![
            repo_param(),
            Param::required("branch", NameKind::Branch, "Created if it is not there"),
            Param::required(
                "sha",
                NameKind::Commit,
                "A commit's id, HEAD or a local branch",
            ),
            path(),
            Param::optional(
                "replaces",
                NameKind::Sha,
                "After an amend or a rebase: the full id of the head to overwrite",
            )
            .added_later(),
        ]
        .into(),
        destructive: true,
        same_effect: None,
        behaviour: Behaviour::Push,
    };
    let push_tag = Action {
        name: "github.push_tag".to_owned(),
        version: 1,
        description: "Push a tag of the checkout to GitHub. It never moves one.".to_owned(),
        params: vec![
            repo_param(),
            Param::required("tag", NameKind::Tag, ""),
            path(),
        ]
        .into(),
        destructive: false,
        same_effect: None,
        behaviour: Behaviour::Push,
    };
    // Git takes a tag in place of a branch of the same name.
    let as_push = &[
        ("branch", Counterpart::Renamed("tag")),
        ("sha", Counterpart::Unknown),
    ];
    vec![push, push_tag.with_effect_of("github.push", as_push)]
}

#[derive(Deserialize)]
pub struct Push {
    pub repo: String,
    #[serde(flatten)]
    pub target: Target,
    pub path: Option<String>,
}

/// Everything that the executor needs to pin a commit, which means copying it out of the agent's reach.
pub struct PinJob {
    pub push: Push,
    pub origin: Origin,
    pub git: Git,
    pub cache: GitCache,
    /// What the repository will be, if an earlier step of the batch makes it.
    pub new_repository: Option<NewRepository>,
    /// The branches that earlier steps of the batch delete.
    pub deleted_branches: Vec<String>,
}

pub enum NewRepository {
    Empty,
    ForkOf(Box<Git>),
}

impl Push {
    pub fn parse(arguments: &Arguments) -> Result<Self, String> {
        Self::deserialize(arguments).map_err(|error| error.to_string())
    }

    pub fn describe(&self, place: &Place<'_>) -> Description {
        let page = match &self.target {
            Target::Branch { branch, .. } => format!("/tree/{}", encode_ref(branch)),
            Target::Tag { tag } => format!("/releases/tag/{}", encode_ref(tag)),
        };
        Description {
            summary: self.target.summary(&self.repo),
            link: Some(link(&place.registry.config.github, &self.repo, &page)),
            warnings: Vec::from_iter(self.target.warning().map(str::to_owned)),
        }
    }

    /// Asks the checkout what a name stands for now. A full id needs no asking.
    pub fn resolution(&self, place: &Place<'_>) -> Option<Preparation> {
        let origin = || Origin::new(place, self.path.as_deref()).into();
        (!self.target.has_full_id()).then(|| Preparation::Resolve(origin(), self.target.revision()))
    }

    pub fn pin_job(self, place: &Place<'_>) -> PinJob {
        let registry = place.registry;
        let origin = Origin::new(place, self.path.as_deref());
        let git = Git::new(registry, &self.repo);
        let cache = GitCache::of(&registry.home, place.agent);
        PinJob {
            push: self,
            origin,
            git,
            cache,
            new_repository: None,
            deleted_branches: Vec::new(),
        }
    }

    /// If nothing is pinned, as in `explain`, the plan names a placeholder repository.
    pub fn plan(&self, prepared: &Prepared, place: &Place<'_>) -> Plan {
        let (pin, object) = match (prepared.pinned(), &self.target) {
            (Some(pinned), _) => (pinned.pin.as_str(), pinned.object()),
            (None, Target::Branch { sha, .. }) => ("PIN", sha.as_str()),
            (None, Target::Tag { .. }) => ("PIN", "TAG"),
        };
        let git = Git::new(place.registry, &self.repo);
        let name = self.target.full_name();
        let lease = self
            .target
            .replaces()
            .map(|head| format!("--force-with-lease={name}:{head}"));
        // Without a `+`, only the lease can force it. With an id before the colon it never deletes.
        let refspec = format!("{object}:{name}");
        let mut words = vec!["push", "--no-follow-tags"];
        words.extend(lease.as_deref());
        words.extend(["--", &git.remote, &refspec]);
        let repository = GitCache::of(&place.registry.home, place.agent).pin(pin);
        let mut plan = match prepared.pinned() {
            Some(pinned) if !pinned.reads_token_once => {
                git.logged_in_as_released(&repository, &words)
            }
            _ => git.logged_in(&repository, &words),
        };
        plan.output_format = OutputFormat::GitMessages;
        plan
    }

    pub fn check(self, prepared: &Prepared, github: &GitHub) -> Check {
        let repo = self.repo.clone();
        let pinned = prepared.pinned().cloned();
        Check::with(&repo, github, move |reader| {
            self.verify(pinned.as_ref().ok_or(Unsure)?, reader)
        })
    }

    fn verify(&self, pinned: &Pinned, github: &mut Reader<'_>) -> Checked {
        match github.ref_object(Endpoint::repo(&self.repo), &self.target.full_name())? {
            Some(object) if object == pinned.object() => Ok(Verdict::Confirmed.into()),
            object if object == pinned.head => Ok(Verdict::Contradicted.into()),
            // Somebody else moved it, either before or after the push.
            _ => Err(Unsure),
        }
    }
}

/// The start of a commit's id, as a summary or a list shows it.
pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
