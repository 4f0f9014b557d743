//! What has to be looked up, once, before a request can have a plan.

use serde::{Deserialize, Serialize};

use super::github::push::{Order, Pinned};
use super::local::Targets;

/// A read-only probe that runs when the request is made.
pub enum Preparation {
    /// Whether `gh` is logged in as this account.
    WhoseAccount(String),
    /// What a local action would touch, for a person to see and for the plan to bind.
    TargetSnapshot(Targets),
    /// Copies a commit out of the workspace, and finds what it would add.
    Pin(Box<Order>),
}

/// What the probe found. It is stored with the request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prepared {
    #[default]
    Nothing,
    OwnAccount,
    Pinned(Box<Pinned>),
}

impl Prepared {
    pub fn pinned(&self) -> Option<&Pinned> {
        if let Self::Pinned(pinned) = self {
            Some(pinned)
        } else {
            None
        }
    }
}
