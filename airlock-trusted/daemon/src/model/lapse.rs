//! Why a request that waited for its turn did not run, and needs a new decision.

use airlock_proto::named_enum;

named_enum! {
    Lapse {
        EarlierStep = "earlier_step",
        /// Its plan is another now, or can't be built.
        PlanChanged = "plan_changed",
        NoLongerAllowed = "no_longer_allowed",
        ReviewerChanged = "reviewer_changed",
        /// The rules or the roles have changed, and its approvals no longer meet them.
        ApprovalsLacking = "approvals_lacking",
        StoreFailed = "store_failed",
    }
}

impl Lapse {
    /// Tells the reviewer why the request is back. If an earlier step is the reason, that step shows its own failure.
    pub fn warning(self) -> Option<String> {
        let why = match self {
            Self::EarlierStep => return None,
            Self::PlanChanged => "its plan had changed",
            Self::NoLongerAllowed => "no rule or bypass allowed it any longer",
            Self::ReviewerChanged => "the account that approved it was changed or removed",
            Self::ApprovalsLacking => "its approvals no longer met the rules and roles",
            Self::StoreFailed => "its receipt could not be stored",
        };
        Some(format!(
            "It was to run in its turn, but {why}, so it did not."
        ))
    }
}
