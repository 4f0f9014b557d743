//! All that is kept of the verifier's answer.

use airlock_proto::request::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// For the agent: the number of an issue or a pull request, or the id of a release.
    pub reference: Option<u64>,
    /// The number of whatever was created. It keeps the same item from confirming a repeated request.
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
