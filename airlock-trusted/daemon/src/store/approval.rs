//! The proof that a decision on several requests is on disk.

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use jiff::Timestamp;
use serde_json::json;

use super::{Record, Store, StoreError, ledger};
use crate::actions::AnyPlan;
use crate::model::Actor;

/// A reviewer's approval of one plan of one request, which has yet to get its receipt.
///
/// It exists only once the decision is committed. It can't be copied and is never stored, so it serves one run at
/// most, and none after a restart.
pub struct Approval {
    request: RequestId,
    plan: Digest,
    by: Actor,
}

impl Approval {
    pub fn reviewer(&self) -> Option<&str> {
        self.by.reviewer.as_deref()
    }

    /// Gives the actor in whose name the plan may run, if it is the one that was approved.
    pub fn spend_on(self, record: &Record, plan: &AnyPlan) -> Option<Actor> {
        (self.request == record.id() && self.plan == plan.digest()).then_some(self.by)
    }
}

impl Store {
    /// Commits the one entry that lists the approved plans. Gives an approval for each, in the same order.
    pub fn approve_together(
        &mut self,
        plans: &[(Record, AnyPlan)],
        by: &Actor,
        at: Timestamp,
    ) -> Result<Vec<Approval>, StoreError> {
        let mut listed = Vec::new();
        for (record, plan) in plans {
            listed.push(json!({
                "request_id": record.id(),
                "request_digest": record.facts().digest,
                "plan_digest": plan.digest(),
            }));
        }
        let entry = by.entry("decision", at).with("approves", listed);
        let appended = self.write(|db, key| ledger::append(db, key, entry))?;
        let approval = |(record, plan): &(Record, AnyPlan)| Approval {
            request: record.id(),
            plan: plan.digest(),
            by: Actor {
                decision: Some(appended.seq),
                ..by.clone()
            },
        };
        Ok(plans.iter().map(approval).collect())
    }
}
