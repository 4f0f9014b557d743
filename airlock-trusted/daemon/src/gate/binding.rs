//! One-time bindings, which tie a decision to what one view on one connection showed.

use std::collections::{HashMap, VecDeque};

use airlock_proto::digest::Digest;
use airlock_proto::ledger::PublicKey;
use airlock_proto::limits::DECIDED_TOGETHER;
use airlock_proto::named_enum;
use serde_json::json;

use crate::store::Record;

/// A view that browses a long queue forgets its oldest bindings. This leaves room to open the largest decision
/// several times over.
const KEPT_PER_CONNECTION: usize = 10 * DECIDED_TOGETHER;

/// They live in memory, so that a disconnect or a restart ends them.
#[derive(Default)]
pub(super) struct Bindings(HashMap<u64, VecDeque<Binding>>);

struct Binding {
    token: Digest,
    subject: Subject,
    plan: Option<Digest>,
    ready: bool,
}

/// All that a binding covers besides the plan.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Subject(Digest);

impl Subject {
    pub fn of(record: &Record, device: &PublicKey) -> Self {
        let facts = record.facts();
        Self(Digest::of_json(&json!({
            "device": device.id(),
            "request": facts.id,
            "message": [facts.message.0.to_string(), facts.message.1.to_string()],
            "action": facts.action,
            "version": facts.version,
            "arguments": facts.digest,
            "preview": facts.summary,
            "deadline": facts.expires_at,
            // This keeps a binding for one attempt from approving the next.
            "attempts": record.attempts().len(),
        })))
    }
}

named_enum! {
    /// Why a binding decided nothing.
    Fault {
        /// It was never issued on this connection, or is used up.
        Unknown = "unknown_binding",
        OtherSubject = "other_subject",
        NotReady = "not_ready",
        OtherPlan = "plan_mismatch",
        Late = "already_decided",
    }
}

impl Bindings {
    pub fn issue(&mut self, connection: u64, subject: Subject, plan: Option<Digest>) -> Digest {
        let token = Digest::of_json(&json!([subject.0, plan, uuid::Uuid::new_v4().to_string()]));
        let issued = self.0.entry(connection).or_default();
        issued.truncate(KEPT_PER_CONNECTION - 1);
        issued.push_front(Binding {
            token,
            subject,
            plan,
            ready: false,
        });
        token
    }

    pub fn mark_ready(
        &mut self,
        connection: u64,
        token: Digest,
        subject: Subject,
        seen: Digest,
    ) -> Result<(), Fault> {
        let binding = self.take(connection, token, subject)?;
        if binding.plan != Some(seen) {
            return Err(Fault::OtherPlan);
        }
        self.0.entry(connection).or_default().push_front(Binding {
            ready: true,
            ..binding
        });
        Ok(())
    }

    /// The plan that a binding was issued for. This uses nothing up.
    pub fn plan_of(&self, connection: u64, token: Digest, subject: Subject) -> Option<Digest> {
        let mut issued = self.0.get(&connection)?.iter();
        issued
            .find(|binding| binding.token == token && binding.subject == subject)?
            .plan
    }

    /// Uses up a binding to run `plan`, which was rebuilt just now.
    pub fn spend_to_run(
        &mut self,
        connection: u64,
        token: Digest,
        subject: Subject,
        plan: Digest,
    ) -> Result<(), Fault> {
        match self.take(connection, token, subject)? {
            Binding { ready: false, .. } => Err(Fault::NotReady),
            binding if binding.plan != Some(plan) => Err(Fault::OtherPlan),
            _ => Ok(()),
        }
    }

    /// Uses up a binding to deny or close, which needs no plan.
    pub fn spend_to_end(
        &mut self,
        connection: u64,
        token: Digest,
        subject: Subject,
    ) -> Result<(), Fault> {
        self.take(connection, token, subject).map(drop)
    }

    pub fn forget(&mut self, connection: u64) {
        self.0.remove(&connection);
    }

    fn take(&mut self, connection: u64, token: Digest, subject: Subject) -> Result<Binding, Fault> {
        let issued = self.0.get_mut(&connection).ok_or(Fault::Unknown)?;
        let position = issued.iter().position(|binding| binding.token == token);
        let binding = position
            .and_then(|position| issued.remove(position))
            .ok_or(Fault::Unknown)?;
        if binding.subject == subject {
            Ok(binding)
        } else {
            Err(Fault::OtherSubject)
        }
    }
}
