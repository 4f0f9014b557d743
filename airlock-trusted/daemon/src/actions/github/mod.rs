//! The GitHub actions. Each one except the pushes is a single call through `gh api`, with a read-only check.

mod api_cause;
mod assets;
mod branches;
mod call;
mod check;
mod collaborators;
mod comments;
mod earlier_steps;
mod forks;
mod issue_updates;
mod issues;
mod labels;
mod limits;
mod merges;
mod names;
mod pull_state;
mod pulls;
pub mod push;
mod qualified;
mod reader;
mod refs;
mod releases;
mod repositories;
mod response;
mod review_requests;
mod reviews;
pub mod roles;
mod subject;
mod workflows;

use serde::de::DeserializeOwned;

use self::reader::{Checked, Reader};
use super::action::Behaviour;
use super::{Action, Description, Param, Preparation, Registry};
use crate::config::GitHub;
use crate::model::{Arguments, Plan, Prepared};
pub use assets::{CopyJob, Upload};
pub use call::{ApiCall, Endpoint, token_variables};
pub use check::Check;
pub use names::{BOT_SUFFIX, NameKind};
pub use pull_state::{Pull, PullRef, Stack};
pub(super) use qualified::shorten_names;
pub use reader::User;
pub use response::Response;
pub use subject::SubjectProbe;

const PUBLISHES_TEXT: &str =
    "Publishes this text under your name, and notifies anyone it mentions.";

/// An action with its validated arguments.
pub(super) trait Operation: Send + Sync {
    fn call(&self) -> ApiCall;

    /// One line that a tired person understands.
    fn summary(&self) -> String;

    /// The path of the web page that shows what it acts on, relative to the repository's page.
    fn page(&self) -> String;

    fn warnings(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// An action that names something by a bare number says here how to read what that is.
    fn subject(&self) -> Option<SubjectProbe> {
        None
    }

    /// Says what is wrong with this combination of arguments, if anything is.
    fn problem(&self) -> Option<&'static str> {
        None
    }

    /// Says why GitHub is known to refuse these arguments. Only a new request is checked for this.
    fn check_limits(&self) -> Result<(), String> {
        Ok(())
    }

    /// Runs only once the repository itself has been read, so that a 404 means absence.
    fn check(&self, github: &mut Reader<'_>) -> Checked;

    /// What has to be looked up when the request is made.
    fn preparation(&self) -> Option<Preparation> {
        None
    }

    /// An action overrides this if its plan depends on the host or on what was looked up.
    fn plan(&self, _: &Prepared, registry: &Registry) -> Plan {
        self.call().plan(registry)
    }
}

pub(super) type Parse = fn(&Arguments) -> Result<Box<dyn Operation>, String>;

pub(super) fn actions() -> impl Iterator<Item = Action> {
    let groups = [
        collaborators::actions(),
        issues::actions(),
        issue_updates::actions(),
        labels::actions(),
        comments::actions(),
        pulls::actions(),
        merges::actions(),
        reviews::actions(),
        review_requests::actions(),
        workflows::actions(),
        forks::actions(),
        releases::actions(),
        vec![assets::action()],
        branches::actions(),
        repositories::actions(),
        push::actions(),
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
        params: params.into(),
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

fn number_param() -> Param {
    Param::required("number", NameKind::Number, "Of the issue or pull request")
}

fn pull_number_param() -> Param {
    Param::required("number", NameKind::Number, "")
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

pub fn who_am_i(registry: &Registry) -> Plan {
    ApiCall::get(Endpoint::root("user")).plan(registry)
}
