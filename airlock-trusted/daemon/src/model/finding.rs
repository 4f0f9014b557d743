//! All that is kept of the verifier's answer.

use airlock_proto::cause::Remark;
use airlock_proto::request::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFinding", into = "StoredFinding")]
pub struct Finding {
    pub verdict: Verdict,
    /// The number or id of what was made, if the agent may have it.
    pub reference: Option<u64>,
    /// The number or id of what was made, so that a repeat is not confirmed by it.
    pub found: Option<u64>,
    pub remark: Option<Remark>,
    /// Whether the effect was confirmed once, and a later check found something else.
    pub changed_since: bool,
}

/// The first release had one remark, and stored it as a flag.
#[derive(Serialize, Deserialize)]
struct StoredFinding {
    verdict: Verdict,
    reference: Option<u64>,
    found: Option<u64>,
    invited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<Remark>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    changed_since: bool,
}

impl From<StoredFinding> for Finding {
    fn from(stored: StoredFinding) -> Self {
        Self {
            verdict: stored.verdict,
            reference: stored.reference,
            found: stored.found,
            remark: stored.remark.or(stored.invited.then_some(Remark::Invited)),
            changed_since: stored.changed_since,
        }
    }
}

impl From<Finding> for StoredFinding {
    fn from(finding: Finding) -> Self {
        Self {
            verdict: finding.verdict,
            reference: finding.reference,
            found: finding.found,
            invited: finding.remark == Some(Remark::Invited),
            remark: finding.remark,
            changed_since: finding.changed_since,
        }
    }
}

impl From<Verdict> for Finding {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            reference: None,
            found: None,
            remark: None,
            changed_since: false,
        }
    }
}

impl Finding {
    pub fn confirmed_if(seen: bool) -> Self {
        Self::from(if seen {
            Verdict::Confirmed
        } else {
            Verdict::Contradicted
        })
    }

    /// Confirms that the object with this number or id was made.
    pub fn made(id: u64) -> Self {
        Self {
            found: Some(id),
            ..Verdict::Confirmed.into()
        }
    }

    pub fn with_reference(self) -> Self {
        Self {
            reference: self.found,
            ..self
        }
    }

    pub fn with_remark(self, remark: Remark) -> Self {
        Self {
            remark: Some(remark),
            ..self
        }
    }

    /// Whether the verifier should look again by itself.
    pub fn is_provisional(self) -> bool {
        self.remark == Some(Remark::NotSeenYet)
    }

    /// Combines this with a later look. A confirmation stays, and so does a number that was once found.
    pub fn followed_by(self, later: Self) -> Self {
        match (self.verdict, later.verdict) {
            (Verdict::Confirmed, Verdict::Contradicted) => Self {
                changed_since: true,
                ..self
            },
            (Verdict::Confirmed, Verdict::Unknown) => self,
            _ => Self {
                reference: later.reference.or(self.reference),
                found: later.found.or(self.found),
                ..later
            },
        }
    }
}
