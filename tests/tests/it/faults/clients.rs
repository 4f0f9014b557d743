//! Plays an agent and a reviewer who record everything that the daemon tells them.
//!
//! Each step returns `None` if it is refused or the connection is cut.

use std::collections::BTreeMap;
use std::sync::Mutex;

use airlock_proto::message::{Ask, ErrorCode, Reply};
use airlock_proto::request::{RequestId, RequestView, State};
use airlock_proto::reviewer::{self, Command, Phase, Review};
use airlock_tests::{Gate, REVIEWER, Requester, Reviewer, batch_of};
use serde_json::{Value, json};

use super::rig::{CALL, MARK, PUSH, RUN, RUNS_FILE, WRITE};

#[derive(Clone, Debug, Default)]
pub struct Observations {
    /// Every state that the daemon has reported.
    pub reported: Vec<(RequestId, State)>,
    /// Approvals and retries that were sent, answered or not.
    pub approvals: BTreeMap<RequestId, usize>,
    /// The approvals of requests that need several, which the daemon has acknowledged.
    pub votes: Vec<AcknowledgedVote>,
}

#[derive(Clone, Debug)]
pub struct AcknowledgedVote {
    pub id: RequestId,
    pub reviewer: &'static str,
    /// The number of the run that it is for, from 1.
    pub attempt: usize,
}

fn note_state(observed: &Mutex<Observations>, id: RequestId, state: State) {
    observed.lock().unwrap().reported.push((id, state));
}

fn note_approval(observed: &Mutex<Observations>, id: RequestId) {
    *observed.lock().unwrap().approvals.entry(id).or_default() += 1;
}

pub struct Agent<'a> {
    connection: Requester,
    gate: &'a Gate,
    observed: &'a Mutex<Observations>,
}

impl<'a> Agent<'a> {
    pub fn connect(gate: &'a Gate, observed: &'a Mutex<Observations>) -> Self {
        Self {
            connection: gate.requester(),
            gate,
            observed,
        }
    }

    pub fn ask_to_mark(&mut self, name: &str) -> Option<RequestId> {
        self.create(
            MARK,
            json!({"name": name, "reason": "To see what survives."}),
        )
    }

    /// Asks for a batch with one mark in each step, and gives the steps' ids.
    pub fn ask_to_mark_all(&mut self, names: &[&str], independent: bool) -> Option<Vec<RequestId>> {
        let steps: Vec<_> = names
            .iter()
            .map(|name| (MARK, json!({"name": name})))
            .collect();
        self.connection
            .send(batch_of(&steps, json!({"independent": independent})));
        let batch = match self.connection.try_answer()? {
            Ok(Reply::BatchCreated { batch, .. }) => batch.check(&self.gate.key()).unwrap(),
            Err(refusal) if refusal.code == ErrorCode::Unavailable => return None,
            other => panic!("a good batch was refused: {other:?}"),
        };
        let states = batch.requests.iter().map(|step| (step.id, step.state));
        self.observed.lock().unwrap().reported.extend(states);
        Some(batch.requests.iter().map(|step| step.id).collect())
    }

    pub fn write_file(&mut self, name: &str) -> Option<State> {
        self.run(WRITE, json!({"path": name, "content": name}))
    }

    pub fn write_file_in_sandbox(&mut self) -> Option<State> {
        self.run(
            RUN,
            json!({"command": format!("printf {RUNS_FILE} >.draft && mv .draft {RUNS_FILE}")}),
        )
    }

    fn run(&mut self, action: &str, arguments: Value) -> Option<State> {
        let id = self.create(action, arguments)?;
        let wait_seconds = 50;
        Some(self.ask(Ask::Get { id, wait_seconds })?.state)
    }

    pub fn state(&mut self, id: RequestId) -> Option<State> {
        let wait_seconds = 0;
        Some(self.ask(Ask::Get { id, wait_seconds })?.state)
    }

    pub fn cancel(&mut self, id: RequestId) -> Option<State> {
        Some(self.ask(Ask::Cancel { id })?.state)
    }

    pub fn create(&mut self, action: &str, arguments: Value) -> Option<RequestId> {
        let create = Ask::Create {
            action: action.to_owned(),
            arguments: arguments.as_object().unwrap().clone(),
        };
        Some(self.ask(create)?.id)
    }

    fn ask(&mut self, ask: Ask) -> Option<RequestView> {
        self.connection.send(ask);
        match self.connection.try_answer()? {
            Ok(Reply::Created { request, .. } | Reply::Request(request)) => {
                let request = request.check(&self.gate.key()).unwrap();
                note_state(self.observed, request.id, request.state);
                Some(request)
            }
            Err(refusal) if refusal.code == ErrorCode::Unavailable => None,
            other => panic!("an acknowledged request is lost, or a good one refused: {other:?}"),
        }
    }
}

pub struct Owner<'a> {
    name: &'static str,
    connection: Reviewer,
    observed: &'a Mutex<Observations>,
}

impl<'a> Owner<'a> {
    pub fn log_in(gate: &Gate, observed: &'a Mutex<Observations>) -> Self {
        Self::log_in_as(REVIEWER, gate, observed)
    }

    pub fn log_in_as(name: &'static str, gate: &Gate, observed: &'a Mutex<Observations>) -> Self {
        Self {
            name,
            connection: gate.reviewer_named(name),
            observed,
        }
    }

    /// Approves a pending request, or retries one that needs attention.
    pub fn approve(&mut self, id: RequestId) -> Option<()> {
        let review = self.review(Command::Open { id })?;
        let (binding, plan_digest) = review.binding.zip(review.plan_digest)?;
        self.call(Command::Ready {
            id,
            binding,
            plan_digest,
        })?;
        note_approval(self.observed, id);
        self.call(match review.request.phase {
            Phase::Attention => Command::Retry {
                id,
                binding,
                // No verifier can rule out at once that a push or a server's call took effect.
                checked: [PUSH, CALL].contains(&review.request.action.as_str()),
                assertion: None,
            },
            _ => Command::approve(id, binding),
        })?;
        let mut observed = self.observed.lock().unwrap();
        let tally = review.request.approvals;
        if tally.as_ref().is_some_and(|tally| tally.need > 1) {
            observed.votes.push(AcknowledgedVote {
                id,
                reviewer: self.name,
                attempt: review.attempts.len() + 1,
            });
        }
        if tally.is_none_or(|tally| tally.have + 1 == tally.need) {
            observed.reported.push((id, State::Approved));
        }
        Some(())
    }

    /// Approves these pending requests in one decision, and waits until none of them can go on.
    pub fn execute_together(&mut self, ids: &[RequestId]) -> Option<Vec<Review>> {
        let reviews = ids.iter().map(|&id| self.review(Command::Open { id }));
        let reviews: Vec<Review> = reviews.collect::<Option<_>>()?;
        let requests = reviews.iter().map(Review::shown).collect::<Option<_>>()?;
        self.call(Command::ReadyTogether { requests })?;
        for id in ids {
            note_approval(self.observed, *id);
        }
        let requests = reviews.iter().map(Review::bound).collect::<Option<_>>()?;
        self.call(Command::approve_together(requests))?;

        let reviewer::Reply::Reviews(reviews) =
            self.call(Command::AwaitTogether { ids: ids.to_vec() })?
        else {
            panic!("not reviews")
        };
        let states = reviews
            .iter()
            .map(|review| (review.request.id, review.request.state));
        self.observed.lock().unwrap().reported.extend(states);
        Some(reviews)
    }

    pub fn deny(&mut self, id: RequestId) -> Option<()> {
        let binding = self.review(Command::Open { id })?.binding?;
        self.call(Command::Deny {
            id,
            binding,
            note: None,
        })?;
        note_state(self.observed, id, State::Denied);
        Some(())
    }

    /// Waits for the attempt and its verdict.
    pub fn await_attempt(&mut self, id: RequestId) -> Option<Review> {
        self.review(Command::AwaitAttempt { id })
    }

    pub fn queue(&mut self) -> Vec<reviewer::Summary> {
        self.connection.overview().queue
    }

    fn review(&mut self, command: Command) -> Option<Review> {
        let reviewer::Reply::Review(review) = self.call(command)? else {
            panic!("not a review")
        };
        note_state(self.observed, review.request.id, review.request.state);
        Some(*review)
    }

    fn call(&mut self, command: Command) -> Option<reviewer::Reply> {
        self.connection.try_call(command)?.ok()
    }
}
