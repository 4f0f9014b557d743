//! A stored request. Its state and attempts change only together with the ledger entry that says so.

use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, Source};
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::actions::{AnyPlan, Arguments, Finding, Prepared};
use airlock_proto::reviewer::{Attempt, AttemptCode, AttemptStatus, Phase, ShownPlan, Summary};

/// What was asked. It never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub id: RequestId,
    pub agent: String,
    pub action: String,
    pub version: u32,
    /// Of a local action, only their preview.
    pub arguments: Arguments,
    /// Of the action, its version and the arguments.
    pub digest: Digest,
    /// The same for two requests that are "identical".
    pub identity: Digest,
    pub summary: String,
    pub reason: Option<String>,
    /// The id of the requester's frame, and its place among the frames of its connection.
    pub message: (u64, u64),
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    /// An identical request that had just been attempted.
    pub earlier: Option<RequestId>,
    #[serde(default)]
    pub prepared: Prepared,
    /// The session that a local action is bound to.
    #[serde(default)]
    pub session: Option<String>,
}

/// All that is stored of how a local action ended.
#[derive(Clone, Copy)]
pub struct LocalEnd {
    /// None if it succeeded.
    pub code: Option<ResultCode>,
    /// The keyed digest and the length of what the agent was given.
    pub output: Option<(Digest, usize)>,
    pub source: Source,
}

/// Who or what causes a change.
#[derive(Clone, Debug)]
pub struct Actor {
    pub source: Source,
    pub reviewer: Option<String>,
    pub rule: Option<String>,
}

impl From<Source> for Actor {
    fn from(source: Source) -> Self {
        Self {
            source,
            reviewer: None,
            rule: None,
        }
    }
}

impl Actor {
    /// A rule or, with none, the action's default.
    pub fn policy(rule: Option<String>) -> Self {
        Self {
            rule,
            ..Source::Policy.into()
        }
    }

    pub fn entry(&self, kind: &str, at: Timestamp) -> Entry {
        let Self {
            source,
            reviewer,
            rule,
        } = self.clone();
        Entry {
            source: Some(source),
            reviewer,
            rule,
            ..Entry::new(kind, at)
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    facts: Facts,
    state: State,
    attempts: Vec<Attempt>,
    /// Never a local action's.
    last_command: Option<ShownPlan>,
    plan_digest: Option<Digest>,
    result_code: Option<ResultCode>,
    note: Option<String>,
    /// The verifier's last word since the last attempt began.
    #[serde(default)]
    finding: Option<Finding>,
    /// Who or what ended it, unless that was a run.
    #[serde(default)]
    ended_by: Option<Source>,
    /// When the last attempt began or, once it has, ended.
    attempted_at: Option<Timestamp>,
    /// Until when an identical request gets this denial back.
    pub denial_holds_until: Option<Timestamp>,
    /// The `seq` of the receipt for `state`.
    pub(super) receipt_seq: u64,
    /// The `seq` of the request's last entry. It shows up a row that was put back to an earlier version.
    pub(super) revision: u64,
    #[serde(skip)]
    pub(super) unsaved: Vec<Entry>,
    /// An idempotency key that the next save attaches.
    #[serde(skip)]
    pub unsaved_key: Option<String>,
    /// What saving this copy has added to the database, for the agent's daily limit.
    #[serde(skip)]
    pub bytes_written: usize,
}

impl Record {
    pub fn new(facts: Facts) -> Self {
        let receipt = Actor::from(Source::Requester)
            .entry(State::Pending.as_str(), facts.created_at)
            .with("agent", &facts.agent)
            .with("action", &facts.action)
            .with("action_version", facts.version)
            .with("arguments", &facts.arguments)
            .with("reason", &facts.reason)
            .with("expires_at", facts.expires_at);
        let mut record = Self {
            facts,
            state: State::Pending,
            attempts: Vec::new(),
            last_command: None,
            plan_digest: None,
            result_code: None,
            note: None,
            finding: None,
            ended_by: None,
            attempted_at: None,
            denial_holds_until: None,
            receipt_seq: 0,
            revision: 0,
            unsaved: Vec::new(),
            unsaved_key: None,
            bytes_written: 0,
        };
        record.log(receipt);
        record
    }

    pub fn id(&self) -> RequestId {
        self.facts.id
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    pub fn attempted_at(&self) -> Option<Timestamp> {
        self.attempted_at
    }

    pub fn last_command(&self) -> Option<&ShownPlan> {
        self.last_command.as_ref()
    }

    pub fn plan_digest(&self) -> Option<Digest> {
        self.plan_digest
    }

    pub fn is_local(&self) -> bool {
        self.facts.session.is_some()
    }

    pub fn result_code(&self) -> Option<ResultCode> {
        self.result_code
    }

    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    pub fn finding(&self) -> Option<Finding> {
        self.finding
    }

    pub fn ended_by(&self) -> Option<Source> {
        self.ended_by
    }

    /// Whether it awaits a retry, and its last attempt may have taken effect.
    pub fn is_in_doubt(&self) -> bool {
        self.state == State::Approved
            && self
                .attempts
                .last()
                .is_some_and(|last| last.status == AttemptStatus::Uncertain)
    }

    pub fn phase(&self) -> Phase {
        match (
            self.state,
            self.attempts.last().map(|attempt| attempt.status),
        ) {
            (State::Pending, _) => Phase::Deciding,
            (State::Approved, Some(AttemptStatus::Running)) => Phase::Running,
            (State::Approved, _) => Phase::Attention,
            _ => Phase::Final,
        }
    }

    pub fn summary(&self) -> Summary {
        let Facts {
            id,
            agent,
            action,
            summary,
            created_at,
            expires_at,
            ..
        } = &self.facts;
        Summary {
            id: *id,
            agent: agent.clone(),
            action: action.clone(),
            summary: summary.clone(),
            state: self.state,
            phase: self.phase(),
            verification: self.finding.map(|finding| finding.verdict),
            created_at: *created_at,
            expires_at: *expires_at,
            revision: self.revision,
        }
    }

    /// Whether the next save writes its last receipt.
    pub fn is_ending(&self) -> bool {
        self.unsaved
            .iter()
            .filter_map(Entry::state)
            .any(State::is_final)
    }

    /// Adds an entry about this request to what the next save writes.
    pub fn log(&mut self, entry: Entry) {
        let plan_digest = entry.plan_digest.or(self.plan_digest);
        self.unsaved.push(Entry {
            request_id: Some(self.id()),
            request_digest: Some(self.facts.digest),
            plan_digest,
            ..entry
        });
    }

    /// Ends the request in a state that claims no success.
    pub fn end(&mut self, state: State, by: &Actor, note: Option<String>, at: Timestamp) {
        debug_assert!(state.is_final() && state != State::Executed && !self.state.is_final());
        self.state = state;
        self.log(by.entry(state.as_str(), at).with("note", &note));
        self.note = note;
        self.ended_by = Some(by.source);
    }

    /// Records a verdict, which changes no state. What was once found stays known.
    pub fn verified(&mut self, finding: Finding, by: &Actor, at: Timestamp) {
        let entry = by
            .entry("verification", at)
            .with("attempt", self.attempts.len())
            .with("verdict", finding.verdict);
        self.log(entry.with("reference", finding.reference));
        let (reference, found) = self
            .finding
            .map_or((None, None), |earlier| (earlier.reference, earlier.found));
        self.finding = Some(Finding {
            reference: finding.reference.or(reference),
            found: finding.found.or(found),
            ..finding
        });
    }

    /// Only [`super::Store::authorise`] does this, and commits it before anything runs.
    pub(super) fn begin_attempt(
        &mut self,
        plan: &AnyPlan,
        by: &Actor,
        checked: bool,
        at: Timestamp,
    ) {
        self.state = State::Approved;
        self.finding = None;
        self.attempted_at = Some(at);
        self.plan_digest = Some(plan.digest());
        self.attempts.push(Attempt {
            status: AttemptStatus::Running,
            code: None,
            http_status: None,
            started_at: at,
        });
        self.log(
            by.entry(State::Approved.as_str(), at)
                .with("checked", checked.then_some(true)),
        );
        let AnyPlan::Credentialed(plan) = plan else {
            return;
        };
        self.last_command = Some(plan.command.clone());
        let ShownPlan {
            executable,
            argv,
            stdin,
            ..
        } = &plan.command;
        let entry = self.attempt_entry(by.source, at);
        self.log(
            entry
                .with("executable", executable)
                .with("argv", argv)
                .with("stdin", stdin),
        );
    }

    /// Records how the running attempt ended. With no `code` it succeeded, and only then is it `executed`.
    pub fn end_attempt(
        &mut self,
        code: Option<AttemptCode>,
        http_status: Option<u16>,
        source: Source,
        at: Timestamp,
    ) {
        let Some(attempt) = self
            .attempts
            .last_mut()
            .filter(|attempt| attempt.status == AttemptStatus::Running)
        else {
            return;
        };
        let status = code.map_or(AttemptStatus::Succeeded, AttemptCode::status);
        *attempt = Attempt {
            status,
            code,
            http_status,
            ..*attempt
        };
        self.attempted_at = Some(at);
        self.log(self.attempt_entry(source, at));
        if status == AttemptStatus::Succeeded {
            self.state = State::Executed;
            self.log(Actor::from(source).entry(State::Executed.as_str(), at));
        }
    }

    /// Ends a local action, which is never retried: `executed` only if it ran and has no `code`.
    pub fn end_locally(
        &mut self,
        LocalEnd {
            code,
            output,
            source,
        }: LocalEnd,
        at: Timestamp,
    ) {
        let running = self
            .attempts
            .last_mut()
            .filter(|attempt| attempt.status == AttemptStatus::Running);
        self.state = match (running, code) {
            (Some(attempt), None) => {
                attempt.status = AttemptStatus::Succeeded;
                State::Executed
            }
            (Some(attempt), Some(code)) => {
                let code = AttemptCode::from(code);
                (attempt.status, attempt.code) = (code.status(), Some(code));
                State::Closed
            }
            (None, Some(ResultCode::Cancelled)) => State::Cancelled,
            (None, _) => State::Closed,
        };
        (self.result_code, self.ended_by) = (code, Some(source));
        let (digest, bytes) = output.unzip();
        let receipt = Actor::from(source).entry(self.state.as_str(), at);
        self.log(
            receipt
                .with("code", code)
                .with("output_digest", digest)
                .with("output_bytes", bytes),
        );
    }

    fn attempt_entry(&self, source: Source, at: Timestamp) -> Entry {
        let attempt = self.attempts.last();
        Actor::from(source)
            .entry("attempt", at)
            .with("attempt", self.attempts.len())
            .with("status", attempt.map(|attempt| attempt.status))
            .with("code", attempt.and_then(|attempt| attempt.code))
            .with(
                "http_status",
                attempt.and_then(|attempt| attempt.http_status),
            )
    }
}
