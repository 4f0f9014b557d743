//! The `github.push` action, which pushes one of the agent's commits to one branch from a repository that the daemon
//! owns.

mod cause;
mod git;
mod pinned;

use airlock_proto::request::Verdict;
use serde::Deserialize;

pub use self::cause::cause_of_failure;
pub use self::git::{Git, GitCache};
use super::call::encode_ref;
use super::reader::{Checked, Reader, Unsure};
use super::{Check, Endpoint, NameKind, link, repo_param};
use crate::actions::action::Behaviour;
use crate::actions::local::Place;
use crate::actions::{Action, Description, Origin, Param, ParamKind};
use crate::config::GitHub;
use crate::model::{Arguments, OutputFormat, Pinned, Plan, Prepared};

pub(super) fn action() -> Action {
    Action {
        name: "github.push".to_owned(),
        version: 1,
        description: "Push a commit from the workspace to a branch on GitHub. It never forces."
            .to_owned(),
        params: vec![
            repo_param(),
            Param::required("branch", NameKind::Branch, "Created if it is not there"),
            Param::required("sha", NameKind::ShortSha, "From git rev-parse HEAD"),
            Param::optional(
                "path",
                ParamKind::Path,
                "The checkout, within the workspace",
            )
            .implying("."),
        ],
        destructive: false,
        same_effect: None,
        behaviour: Behaviour::Push,
    }
}

#[derive(Deserialize)]
pub struct Push {
    pub repo: String,
    pub branch: String,
    /// It may be abbreviated.
    pub sha: String,
    pub path: Option<String>,
}

/// Everything that the executor needs to pin a commit, which means copying it out of the agent's reach.
pub struct PinJob {
    pub push: Push,
    pub origin: Origin,
    pub git: Git,
    pub cache: GitCache,
    /// The size limit for the packs of all the agent's open pushes together.
    pub max_mib: usize,
}

impl Push {
    pub fn parse(arguments: &Arguments) -> Result<Self, String> {
        Self::deserialize(arguments).map_err(|error| error.to_string())
    }

    pub fn describe(&self, place: &Place<'_>) -> Result<Description, String> {
        let Self {
            repo, branch, sha, ..
        } = self;
        Ok(Description {
            summary: format!("Push {} to branch {branch} of {repo}", short(sha)),
            link: Some(link(
                &place.registry.config.github,
                repo,
                &format!("/tree/{}", encode_ref(branch)),
            )),
            warnings: Vec::new(),
        })
    }

    pub fn pin_job(self, place: &Place<'_>) -> Result<PinJob, String> {
        let registry = place.registry;
        let origin = Origin::new(place, self.path.as_deref());
        let git = Git::new(registry, &self.repo);
        let cache = GitCache::of(&registry.home, place.agent);
        Ok(PinJob {
            push: self,
            origin,
            git,
            cache,
            max_mib: registry.config.limits.max_push_mib.0,
        })
    }

    /// If nothing is pinned, as in `explain`, the plan names a placeholder repository.
    pub fn plan(&self, prepared: &Prepared, place: &Place<'_>) -> Plan {
        let (pin, commit) = prepared
            .pinned()
            .map_or(("PIN", &self.sha), |pinned| (&pinned.pin, &pinned.commit));
        let git = Git::new(place.registry, &self.repo);
        // Without a `+` it is never forced, and with a commit before the colon it never deletes.
        let refspec = format!("{commit}:refs/heads/{}", self.branch);
        let repository = GitCache::of(&place.registry.home, place.agent).pin(pin);
        let mut plan = git.logged_in(
            &repository,
            &["push", "--no-follow-tags", "--", &git.remote, &refspec],
        );
        plan.output_format = OutputFormat::GitPush;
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
        match github.branch_head(Endpoint::repo(&self.repo), &self.branch)? {
            Some(head) if head == pinned.commit => Ok(Verdict::Confirmed.into()),
            head if head == pinned.head => Ok(Verdict::Contradicted.into()),
            // Somebody else moved the branch, either before or after the push.
            _ => Err(Unsure),
        }
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}
