//! Names a pull request, and parses what GitHub says about it and about its stack.

use std::fmt;

use serde::Deserialize;

use super::{ApiCall, Endpoint};
use crate::actions::Registry;
use crate::model::{Plan, StackProbes};

pub(super) fn pulls(repo: &str) -> Endpoint {
    Endpoint::repo(repo).join("pulls")
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct PullRef {
    pub repo: String,
    pub number: u64,
}

impl PullRef {
    pub(super) fn endpoint(&self) -> Endpoint {
        pulls(&self.repo).join(self.number)
    }

    pub(super) fn page(&self) -> String {
        format!("/pull/{}", self.number)
    }

    pub fn probe(&self, registry: &Registry) -> Plan {
        ApiCall::get(self.endpoint()).plan(registry)
    }

    pub fn stack_probes(&self, registry: &Registry) -> StackProbes {
        let stacks = Endpoint::repo(&self.repo)
            .join("stacks")
            .query("pull_request", self.number);
        StackProbes {
            pull: self.probe(registry),
            stacks: ApiCall::get(stacks).plan(registry),
        }
    }
}

impl fmt::Display for PullRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.repo, self.number)
    }
}

#[derive(Deserialize)]
pub struct Pull {
    pub node_id: Option<String>,
    pub(super) state: Option<String>,
    pub(super) draft: Option<bool>,
    pub(super) head: Head,
    number: Option<u64>,
    base: Option<Base>,
    stack: Option<PlaceInStack>,
}

#[derive(Deserialize)]
pub(super) struct Head {
    pub sha: String,
}

#[derive(Deserialize)]
struct Base {
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct PlaceInStack {
    /// The bottom of the stack is 1.
    position: Option<usize>,
}

impl Pull {
    /// This is false if GitHub names another repository, as it does after a redirect.
    pub fn is_in(&self, repo: &str) -> bool {
        let named = self.base.as_ref().and_then(|base| base.repo.as_ref());
        named.is_none_or(|named| named.full_name.eq_ignore_ascii_case(repo))
    }

    pub fn has_none_below(&self) -> bool {
        self.stack
            .as_ref()
            .is_none_or(|place| place.position == Some(1))
    }
}

#[derive(Deserialize)]
pub struct Stack {
    /// From the bottom up.
    pull_requests: Vec<StackedPull>,
}

#[derive(Deserialize)]
struct StackedPull {
    number: u64,
    state: String,
}

impl Stack {
    /// This is false unless the stack and the pull request agree on its position.
    pub fn has_none_open_below(&self, pull: &Pull) -> bool {
        let position = pull.stack.as_ref().and_then(|place| place.position);
        match position.and_then(|position| self.pull_requests.get(..position)) {
            Some([below @ .., own]) => {
                Some(own.number) == pull.number && below.iter().all(|other| other.state == "closed")
            }
            _ => false,
        }
    }
}
