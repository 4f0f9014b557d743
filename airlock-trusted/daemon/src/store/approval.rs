//! The proof that a decision on several requests is on disk.

use airlock_proto::digest::Digest;
use airlock_proto::request::RequestId;
use jiff::Timestamp;
use serde_json::json;

use super::requests::write_record;
use super::votes::VoteWriter;
use super::{Approver, Authority, Record, Store, StoreError, ledger};
use crate::actions::AnyPlan;
use crate::model::{Actor, Lapse, Vote};
use crate::policy::{Count, Electorate};

/// A reviewer's vote for one plan of one request, counted but not yet stored.
pub struct Ballot {
    pub record: Record,
    pub plan: AnyPlan,
    pub count: Count,
}

/// A quorum's approval of one plan of one request, which has yet to get its receipt.
///
/// It exists only once the decision is committed. It can't be copied and is never stored, so it serves one run at
/// most, and none after a restart.
pub struct Approval {
    request: RequestId,
    plan: Digest,
    votes: Vec<Vote>,
    by: Actor,
}

/// An approval that has been checked again in its turn.
pub struct Confirmed(pub(super) Actor);

impl Approval {
    pub fn votes(&self) -> &[Vote] {
        &self.votes
    }

    /// Gives the authority to run the plan, if it is the one that was approved and the votes are still enough.
    pub fn spend_on(
        self,
        record: &Record,
        plan: &AnyPlan,
        electorate: &Electorate,
    ) -> Result<Authority, Lapse> {
        if self.request != record.id() || self.plan != plan.digest() {
            return Err(Lapse::PlanChanged);
        }
        if !electorate.is_met_by(&self.votes) {
            return Err(Lapse::ApprovalsLacking);
        }
        Ok(Authority::InTurn(Confirmed(self.by)))
    }
}

impl Store {
    /// Commits the votes, and one entry that lists the plans whose quorum they complete.
    /// Gives the requests in the same order, each of those with its approval.
    pub fn approve_together(
        &mut self,
        ballots: Vec<Ballot>,
        approver: &Approver,
        at: Timestamp,
    ) -> Result<Vec<(Record, Option<Approval>)>, StoreError> {
        self.write(|db, key| {
            let writer = VoteWriter::begin(db, key, approver, at)?;
            let mut decided = Vec::new();
            for ballot in ballots {
                let revision = ballot.record.row.revision;
                let (mut record, approval) = store_vote(&writer, ballot, &approver.by)?;
                // A plain approval changes no row.
                if record.row.revision != revision || !record.unsaved.is_empty() {
                    record.stored_seal = Some(write_record(db, key, &mut record)?);
                }
                decided.push((record, approval));
            }

            let listed: Vec<_> = decided
                .iter()
                .filter_map(|(record, approval)| {
                    Some(json!({
                        "request_id": record.id(),
                        "request_digest": record.facts().digest,
                        "plan_digest": approval.as_ref()?.plan,
                    }))
                })
                .collect();
            if !listed.is_empty() {
                let entry = approver.by.entry("decision", at).with("approves", listed);
                let seq = ledger::append(db, key, entry)?.seq;
                for approval in decided.iter_mut().flat_map(|(_, approval)| approval) {
                    approval.by.decision = Some(seq);
                }
            }
            Ok(decided)
        })
    }
}

fn store_vote(
    writer: &VoteWriter<'_>,
    ballot: Ballot,
    by: &Actor,
) -> Result<(Record, Option<Approval>), StoreError> {
    let mut record = ballot.record;
    let plan = ballot.plan.digest();
    let approval = match ballot.count {
        Count::Short(vote, count) => {
            writer.keep(&mut record, vote, count)?;
            None
        }
        Count::Met(quorum) => {
            let votes = writer.complete(&mut record, quorum, plan)?;
            Some(Approval {
                request: record.id(),
                plan,
                by: by.with_votes(&votes),
                votes,
            })
        }
    };
    Ok((record, approval))
}
