//! Who or what causes a change, as the ledger names it.

use airlock_proto::ledger::{Entry, Source};
use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Actor {
    pub source: Source,
    pub reviewer: Option<String>,
    /// The label of a rule, or the id of a bypass.
    pub rule: Option<String>,
    /// The `seq` of the entry in which the reviewer approved several requests together.
    pub decision: Option<u64>,
}

impl From<Source> for Actor {
    fn from(source: Source) -> Self {
        Self {
            source,
            reviewer: None,
            rule: None,
            decision: None,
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
        } = self.clone();
        Entry {
            source: Some(source),
            reviewer,
            rule,
            ..Entry::new(kind, at).with("decision", decision)
        }
    }
}
