//! The GitHub actions. Each one except the push is a single REST call through `gh api`, with a read-only check.

mod api_cause;
mod branches;
mod call;
mod collaborators;
mod issues;
mod names;
mod pulls;
pub mod push;
mod reader;
mod refs;
mod releases;
mod repositories;
mod response;

use airlock_proto::request::Verdict;
use serde::de::{DeserializeOwned, IgnoredAny};

use self::reader::{Checked, Reader, Unsure};
use super::action::Behaviour;
use super::{Action, Description, Param, Registry, Scope};
use crate::config::GitHub;
use crate::model::{Arguments, Finding, Plan, Prepared};
pub use call::{ApiCall, Endpoint};
pub use names::NameKind;
pub use reader::User;
pub use response::Response;

/// An action with its validated arguments.
pub(super) trait Operation: Send + Sync {
    fn call(&self) -> ApiCall;

    /// One line that a tired person understands.
    fn summary(&self) -> String;

    /// The path of the web page that shows the subject, relative to the repository's page.
    fn page(&self) -> String;

    fn warnings(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Says what is wrong with this combination of arguments, if anything is.
    fn problem(&self) -> Option<&'static str> {
        None
    }

    /// Runs only once the repository itself has been read, so that a 404 means absence.
    fn check(&self, github: &mut Reader<'_>) -> Checked;

    /// Names an account, and the call to make instead when `gh` is logged in as that account.
    fn as_owner(&self) -> Option<(&str, ApiCall)> {
        None
    }
}

pub(super) type Parse = fn(&Arguments) -> Result<Box<dyn Operation>, String>;

pub(super) fn actions() -> impl Iterator<Item = Action> {
    let groups = [
        collaborators::actions(),
        issues::actions(),
        pulls::actions(),
        releases::actions(),
        branches::actions(),
        repositories::actions(),
        vec![push::action()],
    ];
    groups.into_iter().flatten()
}

fn action<O: Operation + DeserializeOwned + 'static>(
    name: &str,
    description: &str,
    params: Vec<Param>,
) -> Action {
    let parse: Parse = |arguments| {
        let operation = O::deserialize(arguments).map_err(|error| error.to_string())?;
        match operation.problem() {
            Some(problem) => Err(problem.to_owned()),
            None => Ok(Box::new(operation)),
        }
    };
    Action {
        name: format!("github.{name}"),
        version: 1,
        description: description.to_owned(),
        params,
        destructive: false,
        same_effect: None,
        behaviour: Behaviour::GitHub(parse),
    }
}

fn destructive(action: Action) -> Action {
    Action {
        destructive: true,
        ..action
    }
}

fn repo_param() -> Param {
    Param::required("repo", NameKind::Repo, "owner/name")
}

fn repo_of(arguments: &Arguments) -> &str {
    arguments
        .get("repo")
        .and_then(|repo| repo.as_str())
        .unwrap_or_default()
}

pub(super) fn describe(
    operation: &dyn Operation,
    arguments: &Arguments,
    github: &GitHub,
) -> Description {
    Description {
        summary: operation.summary(),
        link: Some(link(github, repo_of(arguments), &operation.page())),
        warnings: operation
            .warnings()
            .into_iter()
            .map(str::to_owned)
            .collect(),
    }
}

fn link(github: &GitHub, repo: &str, page: &str) -> String {
    format!("https://{}/{repo}{page}", github.host)
}

pub(super) fn plan(operation: &dyn Operation, prepared: &Prepared, registry: &Registry) -> Plan {
    match operation.as_owner() {
        Some((owner, call)) if *prepared == Prepared::OwnAccount => Plan {
            only_as: Some(Box::new((owner.to_owned(), who_am_i(registry)))),
            ..call.plan(registry)
        },
        _ => operation.call().plan(registry),
    }
}

pub fn who_am_i(registry: &Registry) -> Plan {
    ApiCall::get(Endpoint::root("user")).plan(registry)
}

/// The check for one request. [`Check::run`] is given the function that fetches from GitHub.
pub struct Check {
    verify: Box<dyn Fn(&mut Reader<'_>) -> Checked + Send + Sync>,
    repo: Endpoint,
    is_writer: bool,
}

impl Check {
    pub(super) fn new(
        operation: Box<dyn Operation>,
        arguments: &Arguments,
        github: &GitHub,
    ) -> Self {
        Self::with(repo_of(arguments), github, move |reader| {
            operation.check(reader)
        })
    }

    fn with(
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
        visible
            .and_then(|_| (self.verify)(&mut github))
            .unwrap_or(Verdict::Unknown.into())
    }
}
