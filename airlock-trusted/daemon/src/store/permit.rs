//! The proof that an approval is on disk.

use airlock_proto::request::{RequestId, State};
use jiff::Timestamp;

use super::approval::Confirmed;
use super::votes::VoteWriter;
use super::{Approver, Record, Store, StoreError};
use crate::actions::AnyPlan;
use crate::model::{Actor, Automatic, Shown, StepOf};
use crate::policy::Quorum;

/// Allows one run of one plan. It exists only once the receipt and the attempt are committed, and
/// running consumes it.
///
/// ```
/// # use airlock_daemon::exec::Permit;
/// fn run(permit: Permit) { permit.into_plan(); }
/// ```
///
/// It can't be used twice,
///
/// ```compile_fail,E0382
/// # use airlock_daemon::exec::Permit;
/// fn run_twice(permit: Permit) { permit.into_plan(); permit.into_plan(); }
/// ```
///
/// copied,
///
/// ```compile_fail,E0599
/// # use airlock_daemon::exec::Permit;
/// fn copy(permit: Permit) -> Permit { permit.clone() }
/// ```
///
/// or made without the commit.
///
/// ```compile_fail,E0451
/// # use airlock_daemon::{actions::AnyPlan, exec::Permit};
/// fn forge(request: airlock_proto::request::RequestId, plan: AnyPlan) -> Permit { Permit { request, plan } }
/// ```
#[must_use = "the attempt stays `running` until the permit is run"]
pub struct Permit {
    request: RequestId,
    plan: AnyPlan,
}

impl Permit {
    pub fn request(&self) -> RequestId {
        self.request
    }

    pub fn into_plan(self) -> AnyPlan {
        self.plan
    }
}

/// What lets a plan run. A reviewer's word alone is none of these.
pub enum Authority {
    Automatic(Automatic),
    /// This approver's vote is the last one, and is stored with the receipt.
    Quorum(Box<Quorum>, Box<Approver>),
    InTurn(Confirmed),
}

impl Authority {
    pub fn actor(&self) -> &Actor {
        match self {
            Self::Automatic(decision) => decision.actor(),
            Self::Quorum(_, approver) => &approver.by,
            Self::InTurn(approval) => &approval.0,
        }
    }
}

impl Store {
    /// Signs the `approved_for_execution` receipt and writes the `running` attempt, in one transaction with the
    /// last vote.
    /// `checked` is a reviewer's word that an earlier attempt had no effect.
    pub fn authorise(
        &mut self,
        record: &mut Record,
        plan: AnyPlan,
        shown: &Shown,
        authority: Authority,
        checked: bool,
        at: Timestamp,
    ) -> Result<Permit, StoreError> {
        self.require_turn(record)?;

        self.change_and_save(record, |db, key, record| {
            let mut by = authority.actor().clone();
            if let Authority::Quorum(quorum, approver) = authority {
                let writer = VoteWriter::begin(db, key, &approver, at)?;
                by = by.with_votes(&writer.complete(record, *quorum, plan.digest())?);
            }
            record.begin_attempt(&plan, shown, &by, checked, at)
        })?;
        Ok(Permit {
            request: record.id(),
            plan,
        })
    }

    /// Refuses a step whose previous step is not executed, whatever the gate has decided.
    fn require_turn(&self, record: &Record) -> Result<(), StoreError> {
        let Some(previous) = record.facts().step.and_then(StepOf::previous) else {
            return Ok(());
        };
        match self.load(previous.id())? {
            Some(previous) if previous.state() == State::Executed => Ok(()),
            _ => Err(StoreError::IllegalTransition {
                id: record.id(),
                from: "waiting for an earlier step",
                to: State::Approved.as_str(),
            }),
        }
    }
}
