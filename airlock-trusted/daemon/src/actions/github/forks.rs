//! The action that forks a repository.

use airlock_proto::request::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::reader::{Checked, Reader, Unsure};
use super::{ApiCall, Endpoint, NameKind, Operation, User, action, repo_param};
use crate::actions::{Action, Param};

/// One page of the newest forks is enough to find a new one, however many there are.
const NEWEST_FORKS: u32 = 100;

pub(super) fn actions() -> Vec<Action> {
    vec![action::<Fork>(
        "fork",
        "Fork a GitHub repository.",
        vec![
            repo_param(),
            Param::optional(
                "organization",
                NameKind::Login,
                "Otherwise the user's own account",
            ),
        ],
    )]
}

#[derive(Deserialize)]
struct Fork {
    repo: String,
    organization: Option<String>,
}

#[derive(Deserialize)]
struct Repository {
    id: u64,
    owner: User,
    parent: Option<Parent>,
}

#[derive(Deserialize)]
struct Parent {
    full_name: String,
}

impl Fork {
    fn forks(&self) -> Endpoint {
        Endpoint::repo(&self.repo).join("forks")
    }

    /// Whether the owner has a fork under the repository's own name, which is where GitHub puts it if it can.
    fn is_under_same_name(&self, github: &mut Reader<'_>, owner: &str) -> Checked<bool> {
        let (_, name) = self.repo.split_once('/').ok_or(Unsure)?;
        let found: Option<Repository> =
            github.get(Endpoint::root("repos").join(owner).join(name))?;
        let parent = found.and_then(|fork| fork.parent);
        Ok(parent.is_some_and(|parent| parent.full_name.eq_ignore_ascii_case(&self.repo)))
    }
}

impl Operation for Fork {
    fn call(&self) -> ApiCall {
        ApiCall::send(
            "POST",
            self.forks(),
            json!({"organization": self.organization}),
        )
        .returning_id_at("/id")
    }

    fn summary(&self) -> String {
        match &self.organization {
            Some(organization) => {
                format!("Fork {} into the organisation {organization}", self.repo)
            }
            None => format!("Fork {} into your own account", self.repo),
        }
    }

    fn page(&self) -> String {
        String::new()
    }

    fn warnings(&self) -> Vec<&'static str> {
        let mut warnings =
            vec!["Copies all its code and history. The fork of a public repository is public."];
        if self.organization.is_some() {
            warnings.push(
                "The organisation's members may be able to read the fork, even a private one.",
            );
        }
        warnings
    }

    fn check(&self, github: &mut Reader<'_>) -> Checked {
        let owner = match &self.organization {
            Some(organization) => Some(organization.clone()),
            None => github.writer()?.map(|user| user.login),
        };
        if let Some(owner) = &owner
            && self.is_under_same_name(github, owner)?
        {
            return Ok(Verdict::Confirmed.into());
        }
        let newest = self
            .forks()
            .query("sort", "newest")
            .query("per_page", NEWEST_FORKS);
        let forks: Vec<Repository> = github.get(newest)?.ok_or(Unsure)?;
        let is_ours = |fork: &Repository| {
            Some(fork.id) == github.made()
                || owner.as_ref().is_some_and(|owner| fork.owner.is(owner))
        };
        if forks.iter().any(is_ours) {
            return Ok(Verdict::Confirmed.into());
        }
        // A read-only login may not be shown a private fork, and an older fork may be on a later page.
        if github.is_writer && owner.is_some() && forks.len() < NEWEST_FORKS as usize {
            Ok(github.not_listed())
        } else {
            Ok(github.once_lists_are_current(Verdict::Unknown))
        }
    }
}
