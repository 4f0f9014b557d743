//! Writes a reviewer's votes, and the signature that they rest on, within a decision's transaction.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Source, VOTE};
use airlock_proto::passkey::SignedStatement;
use airlock_proto::request::{Approvals, State};
use jiff::Timestamp;
use rusqlite::Connection;

use super::requests::append_entries;
use super::{DeviceKey, Record, StoreError, ledger};
use crate::model::{Actor, VoidCause, Vote};
use crate::policy::Quorum;

/// The reviewer who approves, with their passkey's signature if they gave one.
pub struct Approver {
    pub by: Actor,
    pub signed: Option<SignedStatement>,
}

/// The votes of one decision, while its transaction is open.
pub(super) struct VoteWriter<'a> {
    db: &'a Connection,
    key: &'a DeviceKey,
    by: &'a Actor,
    /// The `seq` of the signature's entry.
    assertion: Option<u64>,
    at: Timestamp,
}

impl<'a> VoteWriter<'a> {
    /// Writes the signature, which comes before the votes that name it.
    pub fn begin(
        db: &'a Connection,
        key: &'a DeviceKey,
        approver: &'a Approver,
        at: Timestamp,
    ) -> Result<Self, StoreError> {
        let appended = approver
            .signed
            .as_ref()
            .map(|signed| ledger::append(db, key, signed.entry(at)));
        Ok(Self {
            db,
            key,
            by: &approver.by,
            assertion: appended.transpose()?.map(|appended| appended.seq),
            at,
        })
    }

    /// Keeps a vote that is not the last with its request.
    pub fn keep(
        &self,
        record: &mut Record,
        vote: Vote,
        count: Approvals,
    ) -> Result<(), StoreError> {
        let vote = self.append(record, vote, count)?;
        record.row.votes.push(vote);
        Ok(())
    }

    /// Takes the votes out of the request, and gives them all with the last.
    pub fn complete(
        &self,
        record: &mut Record,
        quorum: Quorum,
        plan: Digest,
    ) -> Result<Vec<Vote>, StoreError> {
        let (mut votes, mut last) =
            quorum
                .spend_on(record.id(), plan)
                .ok_or(StoreError::IllegalTransition {
                    id: record.id(),
                    from: "not approved for this plan",
                    to: State::Approved.as_str(),
                })?;
        // One plain approval needs no entry besides its receipt.
        if !votes.is_empty() || self.assertion.is_some() || !record.votes().is_empty() {
            let have = votes.len() + 1;
            last = self.append(record, last, Approvals { have, need: have })?;
        }
        votes.push(last);
        record.row.votes.clear();
        Ok(votes)
    }

    fn append(
        &self,
        record: &mut Record,
        vote: Vote,
        count: Approvals,
    ) -> Result<Vote, StoreError> {
        record.require(record.phase().awaits_reviewer(), "a vote")?;
        let mut entry = self
            .by
            .entry(VOTE, self.at)
            .with("attempt", record.attempts().len() + 1)
            .with("have", count.have)
            .with("need", count.need)
            .with("assertion", self.assertion);
        entry.plan_digest = Some(vote.plan_digest);
        record.log(entry);
        Ok(Vote {
            seq: Some(append_entries(self.db, self.key, record)?),
            ..vote
        })
    }
}

impl Actor {
    /// This reviewer, as the last of those who voted.
    pub(super) fn with_votes(&self, votes: &[Vote]) -> Self {
        let in_ledger = votes.iter().filter(|vote| vote.seq.is_some());
        Self {
            votes: in_ledger.cloned().collect(),
            ..self.clone()
        }
    }
}

impl Record {
    /// Records that a vote no longer counts, and never will again.
    pub fn void_vote(&mut self, vote: &Vote, cause: VoidCause, at: Timestamp) {
        self.row.votes.retain(|kept| kept.seq != vote.seq);
        let mut entry = Actor::from(Source::Policy).entry("vote_voided", at);
        entry.reviewer = Some(vote.voter.name.clone());
        entry.plan_digest = Some(vote.plan_digest);
        self.log(entry.with("vote", vote.seq).with("cause", cause));
    }
}
