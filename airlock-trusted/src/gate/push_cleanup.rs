//! Which pinned commits are still needed.

use std::collections::BTreeSet;

use airlock_proto::request::State;

use super::Gate;
use crate::actions::github::push::Pinned;
use crate::store::{Record, StoreError};

/// The pin of a request that has ended.
pub struct Released {
    pub agent: String,
    pub pinned: Pinned,
    pub was_pushed: bool,
}

impl Released {
    pub(super) fn by(record: &Record) -> Option<Self> {
        let (facts, was_pushed) = (record.facts(), record.state() == State::Executed);
        Some(Self {
            pinned: facts.prepared.pinned()?.clone(),
            agent: facts.agent.clone(),
            was_pushed,
        })
    }
}

impl Gate {
    pub fn take_released(&mut self) -> Vec<Released> {
        std::mem::take(&mut self.released)
    }

    pub fn open_pins(&mut self) -> Result<BTreeSet<String>, StoreError> {
        let mut pins = BTreeSet::new();
        for id in self.store.open_ids()? {
            pins.extend(
                self.load_intact(id)?
                    .and_then(|record| Some(record.facts().prepared.pinned()?.pin.clone())),
            );
        }
        Ok(pins)
    }
}
