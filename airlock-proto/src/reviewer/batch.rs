//! Defines what a view needs to show a batch, and to decide several requests together.

use serde::{Deserialize, Serialize};

use super::{Review, Summary};
use crate::batch::BatchId;
use crate::digest::Digest;
use crate::request::{RequestId, State};

/// Everything that a reviewer is shown about a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchReview {
    pub id: BatchId,
    pub independent: bool,
    /// This covers the pending steps and their plans, in order. There is none if no step is pending.
    pub plan_digest: Option<Digest>,
    /// Every step in order, whatever its state. One that waits for a reviewer has a binding.
    pub steps: Vec<Review>,
}

impl BatchReview {
    pub fn new(id: BatchId, steps: Vec<Review>) -> Self {
        let mut places = steps.iter().filter_map(|step| step.request.place);
        let pending: Vec<_> = steps
            .iter()
            .filter(|step| step.request.state == State::Pending)
            .map(|step| (step.request.id, step.plan_digest))
            .collect();
        Self {
            id,
            independent: places.any(|place| place.independent),
            plan_digest: (!pending.is_empty()).then(|| Digest::of_json(&pending)),
            steps,
        }
    }
}

/// A request that a decision names, with the binding of the review that showed it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bound {
    pub id: RequestId,
    pub binding: Digest,
}

/// A request whose plan has been shown to its end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shown {
    pub id: RequestId,
    pub binding: Digest,
    pub plan_digest: Digest,
}

impl Review {
    /// Returns what a decision needs, if the request waits for one.
    pub fn bound(&self) -> Option<Bound> {
        Some(Bound {
            id: self.request.id,
            binding: self.binding?,
        })
    }

    /// Returns what to report once the review has been shown, if the request can be approved.
    pub fn shown(&self) -> Option<Shown> {
        Some(Shown {
            id: self.request.id,
            binding: self.binding?,
            plan_digest: self.plan_digest?,
        })
    }
}

impl Summary {
    pub fn batch(&self) -> Option<BatchId> {
        self.place.map(|place| place.batch)
    }
}
