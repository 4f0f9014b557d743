//! Runs an action's check, once the repository itself has been read.

use airlock_proto::request::Verdict;
use serde::de::IgnoredAny;

use super::reader::{Checked, Reader, Unsure};
use super::{Endpoint, Operation, Response, repo_of};
use crate::actions::Scope;
use crate::config::GitHub;
use crate::model::{Arguments, Finding};

/// The check for one request. [`Check::run`] is given the function that fetches from GitHub.
pub struct Check {
    verify: Box<dyn Fn(&mut Reader<'_>) -> Checked + Send + Sync>,
    repo: Endpoint,
    is_writer: bool,
}

impl Check {
    pub(in crate::actions) fn new(
        operation: Box<dyn Operation>,
        arguments: &Arguments,
        github: &GitHub,
    ) -> Self {
        Self::with(repo_of(arguments), github, move |reader| {
            operation.check(reader)
        })
    }

    pub(super) fn with(
        repo: &str,
        github: &GitHub,
        verify: impl Fn(&mut Reader<'_>) -> Checked + Send + Sync + 'static,
    ) -> Self {
        Self {
            verify: Box::new(verify),
            repo: Endpoint::repo(repo),
            is_writer: github.verify_config_dir.is_none(),
        }
    }

    pub fn run(
        &self,
        scope: Scope,
        fetch: &mut dyn FnMut(Endpoint) -> Option<Response>,
    ) -> Finding {
        let mut github = Reader::new(fetch, scope, self.is_writer);
        // A 404 also means that this token can't see the repository.
        let visible = github
            .get::<IgnoredAny>(self.repo.clone())
            .and_then(|repo| repo.ok_or(Unsure));
        let finding = visible
            .and_then(|_| (self.verify)(&mut github))
            .unwrap_or(Verdict::Unknown.into());
        if finding.verdict == Verdict::Contradicted && scope.may_still_land {
            return github.not_listed();
        }
        finding
    }
}
