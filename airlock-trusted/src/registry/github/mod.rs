//! The GitHub actions. Each is one REST call through `gh api`.

mod call;
mod collaborators;
pub(super) mod names;

use serde::de::DeserializeOwned;

pub use call::{ApiCall, Endpoint};

use super::action::Behaviour;
use super::{Action, Arguments, Description, Param};
use crate::config::GitHub;

/// An action with its validated arguments.
pub(super) trait Operation: Send {
    fn call(&self) -> ApiCall;

    /// One line that a tired person understands.
    fn summary(&self) -> String;

    /// The subject's page, below the host.
    fn page(&self) -> String;

    fn warnings(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

pub(super) type Parse = fn(&Arguments) -> Result<Box<dyn Operation>, String>;

pub(super) fn actions() -> Vec<Action> {
    collaborators::actions().into()
}

fn action<O: Operation + DeserializeOwned + 'static>(name: &str, description: &str, params: Vec<Param>) -> Action {
    let parse: Parse = |arguments| Ok(Box::new(O::deserialize(arguments).map_err(|error| error.to_string())?));
    Action {
        name: format!("github.{name}"),
        version: 1,
        description: description.to_owned(),
        params,
        destructive: false,
        behaviour: Behaviour::GitHub(parse),
    }
}

fn destructive(action: Action) -> Action {
    Action { destructive: true, ..action }
}

fn repo_param() -> Param {
    Param::required("repo", super::ParamKind::Repo, "owner/name")
}

pub(super) fn describe(operation: &dyn Operation, github: &GitHub) -> Description {
    Description {
        summary: operation.summary(),
        link: Some(format!("https://{}/{}", github.host, operation.page())),
        warnings: operation.warnings().into_iter().map(str::to_owned).collect(),
    }
}
