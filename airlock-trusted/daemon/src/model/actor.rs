//! Who or what causes a change, as the ledger names it.

use airlock_proto::ledger::{Entry, Source};
use jiff::Timestamp;

use super::Vote;

#[derive(Clone, Debug)]
pub struct Actor {
    pub source: Source,
    pub reviewer: Option<String>,
    /// The label of a rule, or the id of a bypass.
    pub rule: Option<String>,
    /// The `seq` of the entry in which the reviewer approved several requests together.
    pub decision: Option<u64>,
    /// The votes in the ledger on which an approval rests.
    pub votes: Vec<Vote>,
}

/// A decision that no person makes. It can't name a reviewer's approval, which takes a quorum.
#[derive(Clone)]
pub struct Automatic(Actor);

impl Automatic {
    /// Names a rule, or the action's default if there is no rule.
    pub fn by_rule(rule: Option<String>) -> Self {
        Self(Actor::policy(rule))
    }

    pub fn by_bypass(id: &str, granted_by: &str) -> Self {
        Self(Actor {
            reviewer: Some(granted_by.to_owned()),
            rule: Some(id.to_owned()),
            ..Source::Bypass.into()
        })
    }

    pub fn actor(&self) -> &Actor {
        &self.0
    }
}

impl From<Source> for Actor {
    fn from(source: Source) -> Self {
        Self {
            source,
            reviewer: None,
            rule: None,
            decision: None,
            votes: Vec::new(),
        }
    }
}

impl Actor {
    /// Names a rule, or the action's default if there is no rule.
    pub fn policy(rule: Option<String>) -> Self {
        Self {
            rule,
            ..Source::Policy.into()
        }
    }

    /// Starts a ledger entry in this actor's name.
    pub fn entry(&self, kind: &str, at: Timestamp) -> Entry {
        let Self {
            source,
            reviewer,
            rule,
            decision,
            votes,
        } = self.clone();
        let entry = Entry {
            source: Some(source),
            reviewer,
            rule,
            ..Entry::new(kind, at).with("decision", decision)
        };
        if votes.is_empty() {
            return entry;
        }
        let approvers: Vec<&str> = votes.iter().map(|vote| &*vote.voter.name).collect();
        let seqs: Vec<u64> = votes.iter().filter_map(|vote| vote.seq).collect();
        entry.with("approvers", approvers).with("votes", seqs)
    }
}
