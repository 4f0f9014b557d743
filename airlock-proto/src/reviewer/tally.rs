//! Defines what a view shows of a request's approvals, and what a login may do with the request.

use serde::{Deserialize, Serialize};

use crate::named_enum;

/// How far the approval of a request has come. After a failed attempt, it is the tally of the retry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// This is always less than `need`, since the last approval lets the request run.
    pub have: usize,
    pub need: usize,
    /// The reviewers whose approvals count, in the order in which they gave them.
    pub approved_by: Vec<String>,
    /// The reviewers whose approval would bring it closer to running.
    pub can_approve: Vec<String>,
    /// The reviewers whose roles cover it, and who may therefore deny or close it.
    pub can_deny: Vec<String>,
    /// The roles from which approvals are still missing.
    pub roles: Vec<String>,
    /// Whether only approvals that are signed with a passkey count.
    pub needs_passkey: bool,
}

/// Why one login can't approve or retry a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restriction {
    pub kind: RestrictionKind,
    /// Whole sentences that say why, and who or what can approve it.
    pub why: String,
}

named_enum! {
    RestrictionKind {
        /// No role of this reviewer covers the request, so they can't deny or close it either.
        OutsideRoles = "outside_roles",
        AlreadyApproved = "already_approved",
        /// The missing approvals must come from a role that this reviewer doesn't have.
        NeedsOtherRole = "needs_other_role",
        /// This reviewer can approve it, but only with a passkey on the page.
        NeedsPasskey = "needs_passkey",
    }
}

impl super::Summary {
    /// Whether this login's roles and the rules let it approve or retry the request.
    pub fn may_approve(&self) -> bool {
        self.restriction.is_none()
    }

    /// Whether this login's roles let it deny or close the request, or lift its denial.
    pub fn may_deny(&self) -> bool {
        self.restriction
            .as_ref()
            .is_none_or(|restriction| restriction.kind != RestrictionKind::OutsideRoles)
    }
}
