//! Says what a request touches, so that two whose order can't matter may run at the same time.

use serde_json::Value;

use super::Action;
use super::action::Behaviour;
use crate::model::Arguments;

pub struct Footprint {
    /// The one issue, pull request or collaborator that it touches. Without this, it may touch anything.
    object: Option<(Value, Value)>,
    is_destructive: bool,
}

impl Footprint {
    pub const UNKNOWN: Self = Self {
        object: None,
        is_destructive: true,
    };

    pub fn overlaps(&self, other: &Self) -> bool {
        self.object.is_none() || other.object.is_none() || self.object == other.object
    }

    /// Whether one of the two could take back what the other did.
    pub fn may_undo(&self, other: &Self) -> bool {
        self.overlaps(other) && (self.is_destructive || other.is_destructive)
    }
}

impl Action {
    pub fn footprint(&self, arguments: &Arguments) -> Footprint {
        // A merge also moves a branch, which other pull requests share.
        let touches_one = matches!(self.behaviour, Behaviour::GitHub(_))
            && self.name != "github.merge_pull_request";
        let mut folded = self.folded(arguments);
        let repo = folded.remove("repo");
        let object = folded.remove("number").or_else(|| folded.remove("user"));
        Footprint {
            object: repo.zip(object).filter(|_| touches_one),
            is_destructive: self.destructive,
        }
    }
}
