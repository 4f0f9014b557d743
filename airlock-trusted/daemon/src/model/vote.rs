//! What a rule asks of a request's approvals, and the approvals themselves, as they are stored.

use airlock_proto::digest::Digest;
use airlock_proto::named_enum;
use serde::{Deserialize, Serialize};

/// What one rule asks for beyond one plain approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    /// The label of the rule.
    pub rule: String,
    pub approvals: usize,
    pub role: Option<String>,
    pub passkey: bool,
}

/// A reviewer's account, as opposed to any other that has had or will have the name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Voter {
    pub name: String,
    /// The `seq` of the entry that made the account, or that last took one of its secrets away.
    pub since: u64,
}

/// One reviewer's approval of the next run of one plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vote {
    pub voter: Voter,
    pub plan_digest: Digest,
    /// The roles that a rule asked for, and that the reviewer had.
    pub roles: Vec<String>,
    pub is_signed: bool,
    /// The `seq` of its entry. A plain approval that needs no other gets none.
    pub seq: Option<u64>,
}

named_enum! {
    /// Why a vote no longer counts.
    VoidCause {
        PlanChanged = "plan_changed",
        ReviewerChanged = "reviewer_changed",
        RoleLost = "role_lost",
        /// A rule now asks for a passkey.
        NotSigned = "not_signed",
        /// An attempt of an earlier step of the batch failed.
        EarlierStep = "earlier_step",
    }
}
