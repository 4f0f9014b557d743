//! How an action's effect is looked for, and all that is kept of the answer.

use airlock_proto::request::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Plan, github};

pub enum Check {
    /// There is no way to tell.
    None,
    GitHub(github::Check),
    /// Exit 0 confirms, a listed code contradicts, and all else is unknown.
    Command {
        plan: Box<Plan>,
        contradicted_exit_codes: Vec<i32>,
    },
}

/// What tells this request's effect from one that was there already.
#[derive(Clone, Copy)]
pub struct Scope {
    /// When its first attempt began.
    pub since: Timestamp,
    pub rival: EarlierEffect,
}

/// What an identical request did shortly before.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlierEffect {
    None,
    Made(u64),
    Unverified,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// For the agent: the number of an issue or a pull request, or the id of a release.
    pub reference: Option<u64>,
    /// The number of whatever was made, so that a repeat is not confirmed by it.
    pub found: Option<u64>,
    /// Whether what was found is an invitation that has yet to be accepted.
    pub invited: bool,
}

impl From<Verdict> for Finding {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            reference: None,
            found: None,
            invited: false,
        }
    }
}

impl Finding {
    pub fn confirmed_if(seen: bool) -> Self {
        if seen {
            Verdict::Confirmed
        } else {
            Verdict::Contradicted
        }
        .into()
    }

    pub fn with_reference(self) -> Self {
        Self {
            reference: self.found,
            ..self
        }
    }
}
