//! Who last decided about a request. Its row holds this, so that a list need not read the ledger.

use airlock_proto::ledger::{Entry, Source};
use airlock_proto::request::State;
use airlock_proto::reviewer::Transition;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    at: Timestamp,
    state: State,
    source: Source,
    reviewer: Option<String>,
    rule: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    approvers: Vec<String>,
}

impl Decision {
    /// Returns `None` for any entry but a receipt that a reviewer, a rule, a bypass or a withdrawal caused.
    pub fn in_entry(entry: &Entry) -> Option<Self> {
        let state = entry.state().filter(|state| *state != State::Pending)?;
        let source = entry.source?;
        if matches!(source, Source::Expiry | Source::Recovery | Source::Executor) {
            return None;
        }
        Some(Self {
            at: entry.at,
            state,
            source,
            reviewer: entry.reviewer.clone(),
            rule: entry.rule.clone(),
            approvers: Self::approvers_in(entry),
        })
    }

    /// The reviewers on whose votes a receipt rests.
    pub fn approvers_in(receipt: &Entry) -> Vec<String> {
        let listed = receipt.details.get("approvers");
        listed
            .and_then(|names| Vec::deserialize(names).ok())
            .unwrap_or_default()
    }
}

impl From<Decision> for Transition {
    fn from(decision: Decision) -> Self {
        Self {
            at: decision.at,
            state: decision.state,
            source: Some(decision.source),
            reviewer: decision.reviewer,
            rule: decision.rule,
            approvers: decision.approvers,
        }
    }
}
