//! A request's place in its batch, as it is stored.

use airlock_proto::batch::{BatchId, Place};
use airlock_proto::request::RequestId;
use serde::{Deserialize, Serialize};

/// A batch has no row of its own. Its steps' ids follow from its id, and each of their sealed rows holds this.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepOf {
    pub batch: BatchId,
    /// The first step is 1.
    pub number: usize,
    pub count: usize,
    pub independent: bool,
}

impl StepOf {
    pub fn id(self) -> RequestId {
        self.batch.step(self.number)
    }

    /// Every step of the batch, in order.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.count).map(move |number| Self { number, ..self })
    }

    /// The steps that must be executed before this one may run.
    pub fn prerequisites(self) -> impl Iterator<Item = Self> {
        self.all()
            .filter(move |other| !self.independent && other.number < self.number)
    }

    /// The steps that may run only after this one is executed.
    pub fn dependents(self) -> impl Iterator<Item = Self> {
        self.all()
            .filter(move |other| !self.independent && other.number > self.number)
    }

    /// The last of the prerequisites. It can only have run after all the others.
    pub fn previous(self) -> Option<Self> {
        self.prerequisites().last()
    }
}

impl From<StepOf> for Place {
    fn from(step: StepOf) -> Self {
        Self {
            batch: step.batch,
            step: step.number,
            step_count: step.count,
            independent: step.independent,
        }
    }
}
