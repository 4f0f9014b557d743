//! Works out what one login may do with a request, both to tell its view and to refuse the rest.

use airlock_proto::passkey::Passkey;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{
    Notice, Rejection, RejectionCode, Restriction, RestrictionKind, Summary, Tally,
};

use super::Gate;
use crate::auth::Reviewer;
use crate::store::Record;

impl Gate {
    /// Refuses any decision about a request that no role of this reviewer's covers.
    pub(super) fn require_role(&self, by: &Reviewer, record: &Record) -> Result<(), Rejection> {
        self.outside_roles(by, record).map_or(Ok(()), refuse)
    }

    /// Refuses an approval or a retry that would not count.
    pub(super) fn require_may_approve(
        &self,
        by: &Reviewer,
        record: &Record,
        is_signed: bool,
    ) -> Result<(), Rejection> {
        let tally = self.tally(record);
        tally
            .and_then(|tally| restriction(by.name(), record.id(), &tally, is_signed))
            .map_or(Ok(()), refuse)
    }

    pub(super) fn outside_roles(&self, by: &Reviewer, record: &Record) -> Option<Restriction> {
        let policy = &self.settings.policy;
        (!policy.may_decide(by.name(), self.matter(record))).then(|| Restriction {
            kind: RestrictionKind::OutsideRoles,
            why: not_covered(record.id()),
        })
    }

    /// Tells reviewers of the members of roles who can't log in, or who lack a passkey that a rule asks for.
    pub fn role_notices(&self, passkeys: &[Passkey]) -> Vec<Notice> {
        if !self.has_roles() {
            return Vec::new();
        }
        let voters = self.voters();
        let names: Vec<&str> = voters.iter().map(|voter| voter.name.as_str()).collect();
        let notice = |headline: &str, warnings: Vec<String>| {
            (!warnings.is_empty()).then(|| Notice {
                headline: headline.to_owned(),
                advice: warnings.join(" "),
                blocking: false,
            })
        };
        let no_account = notice(
            "A member of a role has no account",
            self.settings.members_without_account(&names),
        );
        let no_passkey = notice(
            "A member of a role has no passkey",
            self.settings.members_without_passkey(&names, passkeys),
        );
        no_account.into_iter().chain(no_passkey).collect()
    }
}

/// Adds what keeps this login from approving the request.
pub(super) fn seen_by(by: &Reviewer, request: Summary) -> Summary {
    let tally = request.approvals.as_ref();
    Summary {
        restriction: tally.and_then(|it| restriction(by.name(), request.id, it, by.is_on_page())),
        ..request
    }
}

fn restriction(
    reviewer: &str,
    id: RequestId,
    tally: &Tally,
    can_sign: bool,
) -> Option<Restriction> {
    let is_among = |names: &[String]| names.iter().any(|name| name == reviewer);
    let others = match tally.can_approve.as_slice() {
        [] => {
            "Nobody who has an account can give what is missing. Ask the owner to check the roles."
                .to_owned()
        }
        names => format!("It can be approved by {}.", names.join(" or ")),
    };
    let (kind, why) = if !is_among(&tally.can_deny) {
        (
            RestrictionKind::OutsideRoles,
            format!("{} {others}", not_covered(id)),
        )
    } else if is_among(&tally.can_approve) {
        if can_sign || !tally.needs_passkey {
            return None;
        }
        let why = format!(
            "A rule asks for a passkey for {id}. Approve it on Airlock's page, with your passkey."
        );
        (RestrictionKind::NeedsPasskey, why)
    } else if is_among(&tally.approved_by) {
        let why =
            format!("You have already approved {id}, and it needs another reviewer. {others}");
        (RestrictionKind::AlreadyApproved, why)
    } else {
        let roles = tally.roles.join(" and ");
        let why = format!("{id} needs the approval of a member of {roles}. {others}");
        (RestrictionKind::NeedsOtherRole, why)
    };
    Some(Restriction { kind, why })
}

fn not_covered(id: RequestId) -> String {
    format!("No role of yours covers {id}, so it is for others to decide.")
}

fn refuse(restriction: Restriction) -> Result<(), Rejection> {
    let code = match restriction.kind {
        RestrictionKind::NeedsPasskey => RejectionCode::NeedsPasskey,
        _ => RejectionCode::NotPermitted,
    };
    Err(code.because(format!("Nothing was decided. {}", restriction.why)))
}
