//! Reads what a request points at into typed, bounded fields, and works out what a reviewer should be warned of.

mod checks;
mod issue;
mod pull;
mod release;
mod review_comment;
mod workflow_run;

use airlock_proto::reviewer::{Name, SubjectFacts, SubjectFailure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::issue::{IssueChange, NamesChange};
pub use self::pull::PullUse;
pub use self::release::ReleaseUse;
use super::{Endpoint, PullRef, Response};

/// What to ask GitHub about one request's subject.
#[derive(PartialEq)]
pub enum SubjectProbe {
    Issue(Endpoint, IssueChange),
    Pull(PullRef, PullUse),
    Release(Endpoint, ReleaseUse),
    WorkflowRun(Endpoint),
    ReviewComment(Endpoint),
}

type Read<T = SubjectFacts> = Result<T, SubjectFailure>;

impl SubjectProbe {
    /// What to warn of if the subject can't be read, where a lack of warnings would pass for good news.
    pub fn warning_if_unread(&self) -> Option<&'static str> {
        matches!(self, Self::Pull(_, PullUse::Merge { .. }))
            .then_some("Whether its checks pass is not known: the pull request was not read.")
    }

    /// `fetch` makes one GET, and gives the reply if it came whole.
    pub fn run(&self, fetch: &mut dyn FnMut(Endpoint) -> Option<Response>) -> Read {
        let mut github = GitHub(fetch);
        match self {
            Self::Issue(endpoint, change) => Ok(issue::facts(github.get(endpoint)?, change)),
            Self::Pull(pull, purpose) => pull::read(&mut github, pull, purpose),
            Self::Release(endpoint, purpose) => Ok(release::facts(github.get(endpoint)?, purpose)),
            Self::WorkflowRun(endpoint) => Ok(workflow_run::facts(github.get(endpoint)?)),
            Self::ReviewComment(endpoint) => Ok(review_comment::facts(github.get(endpoint)?)),
        }
    }
}

struct GitHub<'a>(&'a mut dyn FnMut(Endpoint) -> Option<Response>);

impl GitHub<'_> {
    fn get<T: DeserializeOwned>(&mut self, endpoint: &Endpoint) -> Read<T> {
        let response = (self.0)(endpoint.clone()).ok_or(SubjectFailure::Unreadable)?;
        match response.status {
            200 => serde_json::from_slice(&response.body).map_err(|_| SubjectFailure::Unreadable),
            401 => Err(SubjectFailure::NotLoggedIn),
            403 | 429 => Err(SubjectFailure::Refused),
            404 | 410 => Err(SubjectFailure::NotFound),
            _ => Err(SubjectFailure::Unreadable),
        }
    }
}

/// GitHub allows an issue no more labels than this. Any list of names is cut here.
const MAX_NAMES: usize = 100;

#[derive(Deserialize)]
struct Account {
    login: Name,
}

#[derive(Deserialize)]
struct Named {
    name: Name,
}

fn login(account: Option<Account>) -> Option<Name> {
    account.map(|account| account.login)
}

fn names(items: Vec<Named>) -> Vec<Name> {
    let items = items.into_iter().take(MAX_NAMES);
    items.map(|item| item.name).collect()
}
