//! The lifecycle as the manual describes it, with no store, signature or digest.

mod batches;
mod votes;

use std::collections::BTreeSet;

use airlock_proto::cause::Cause;
use airlock_proto::request::{State, Verdict};
use airlock_proto::reviewer::{AttemptCode, Phase};

use self::batches::{Clearance, Place};
use self::votes::{Person, Votes};
use super::steps::{Decision, Rule, Setup, Step, Task};

/// The less common turns, each of which some story must take.
pub const TURNS: &[&str] = &[
    "asked twice",
    "denial held",
    "repeat to a person",
    "bypassed",
    "allowed",
    "denied late",
    "foreign binding",
    "other subject",
    "not ready",
    "other plan",
    "needs a check",
    "retried",
    "fifth attempt",
    "closed at its deadline",
    "interrupted",
    "closed after a refusal",
    "withdrawn after a refusal",
    "not withdrawn while in doubt",
    "batch asked twice",
    "step is open already",
    "step denied by a rule",
    "out of turn",
    "approved together",
    "denied together",
    "step approved",
    "step allowed",
    "step bypassed",
    "step denied in its turn",
    "plan changed before its turn",
    "no longer allowed",
    "held for a verdict",
    "verdict came too late",
    "contradicted step stops the rest",
    "earlier step ended",
    "earlier step failed",
    "queued at a restart",
    "vote stored",
    "second vote",
    "second vote for a retry",
    "second vote for a step",
    "voted twice",
    "outside the roles",
    "votes enough after a rule went",
    "vote of a lost role",
    "vote of a replaced account",
    "vote for another plan",
    "vote after a failed step",
    "queued without enough votes",
    "no bypass for two",
];

/// What a step gives its caller.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Done,
    Refused,
    Request(usize),
    /// A permit for this request.
    Run(usize),
}

#[derive(Debug, PartialEq)]
pub struct Standing {
    pub state: State,
    pub phase: Phase,
    pub votes: usize,
}

#[derive(Default)]
pub struct Model {
    now: u32,
    session: u32,
    setup: Setup,
    requests: Vec<Request>,
    bindings: Vec<Binding>,
    /// The end and the uses left of each.
    bypasses: Vec<(u32, u32)>,
    turns: BTreeSet<&'static str>,
}

struct Request {
    task: Task,
    /// Of a local action.
    session: Option<u32>,
    receipts: Vec<State>,
    phase: Phase,
    deadline: u32,
    attempts: usize,
    /// Whether the last attempt may have taken effect.
    in_doubt: bool,
    /// Whether any attempt may have.
    ever_in_doubt: bool,
    /// When the last attempt's refusal closes the request.
    closes_at: Option<u32>,
    attempted_at: Option<u32>,
    denied_at: Option<u32>,
    place: Option<Place>,
    /// What lets it run, while it is queued.
    clearance: Option<Clearance>,
    /// Until when the next step waits for its first verdict, if that is still to come.
    verdict_due: Option<u32>,
    is_contradicted: bool,
    /// Whether a rule asked for two approvals when it was made.
    needed_two: bool,
    /// For its next run. They stay here while it is queued.
    votes: Votes,
}

#[derive(Clone, Copy)]
struct Binding {
    view: usize,
    request: usize,
    attempts: usize,
    plan: Option<bool>,
    ready: bool,
    usable: bool,
}

impl Request {
    fn new(task: Task, session: Option<u32>, deadline: u32, needed_two: bool) -> Self {
        Self {
            task,
            session,
            receipts: vec![State::Pending],
            phase: Phase::Deciding,
            deadline,
            attempts: 0,
            in_doubt: false,
            ever_in_doubt: false,
            closes_at: None,
            attempted_at: None,
            denied_at: None,
            place: None,
            clearance: None,
            verdict_due: None,
            is_contradicted: false,
            needed_two,
            votes: Votes::default(),
        }
    }

    fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Deciding | Phase::Queued)
    }

    fn end(&mut self, state: State) {
        self.receipts.push(state);
        self.phase = Phase::Final;
    }
}

impl Model {
    /// Finds what a step's numbers stand for, if anything.
    pub fn aim(&self, step: Step) -> Option<Step> {
        let among = |back: usize, is_wanted: fn(Phase) -> bool| {
            let wanted: Vec<_> = (0..self.requests.len())
                .rev()
                .filter(|n| is_wanted(self.requests[*n].phase))
                .collect();
            wanted.get(back.checked_rem(wanted.len())?).copied()
        };
        Some(match step {
            Step::Open { view, request } => Step::Open {
                view,
                request: among(request, Phase::awaits_reviewer)?,
            },
            Step::Finish { request, code } => Step::Finish {
                request: among(request, |phase| phase == Phase::Running)?,
                code,
            },
            Step::Refuse { request, cause } => Step::Refuse {
                request: among(request, |phase| phase == Phase::Running)
                    .filter(|n| self.requests[*n].session.is_none())?,
                cause,
            },
            Step::Cancel { request } => Step::Cancel {
                request: among(request, |_| true)?,
            },
            Step::CancelBatch { request } => Step::CancelBatch {
                request: among(request, |_| true).filter(|n| self.requests[*n].place.is_some())?,
            },
            Step::Verify { request, verdict } => {
                let unverified = (0..self.requests.len())
                    .rev()
                    .filter(|n| self.requests[*n].verdict_due.is_some());
                Step::Verify {
                    request: unverified.cycle().nth(request)?,
                    verdict,
                }
            }
            Step::DecideTogether { count, .. } => {
                let bindings = &self.bindings[self.bindings.len().checked_sub(count)?..];
                // A local action may touch anything, and so holds up the others. The model leaves that out.
                let is_local = |binding: &Binding| self.requests[binding.request].session.is_some();
                (!bindings.iter().any(is_local)).then_some(step)?
            }
            Step::Decide {
                decision,
                binding,
                view,
                request,
            } => {
                let binding = self.bindings.len().checked_sub(binding + 1)?;
                let own = self.bindings[binding];
                let request = request
                    .and_then(|back| among(back, |_| true))
                    .or(Some(own.request));
                Step::Decide {
                    decision,
                    binding,
                    view: view.or(Some(own.view)),
                    request,
                }
            }
            other => other,
        })
    }

    pub fn take(&mut self, step: Step) -> Effect {
        let effect = self.apply(step);
        self.end_what_is_used_up();
        self.void_votes();
        self.take_turns();
        effect
    }

    fn end_what_is_used_up(&mut self) {
        for request in &mut self.requests {
            match request.phase {
                Phase::Deciding | Phase::Queued if request.deadline <= self.now => {
                    request.end(State::Expired)
                }
                Phase::Attention if request.deadline <= self.now || request.attempts == 5 => {
                    self.turns.insert(if request.attempts == 5 {
                        "fifth attempt"
                    } else {
                        "closed at its deadline"
                    });
                    request.end(State::Closed);
                }
                Phase::Attention if request.closes_at.is_some_and(|at| at <= self.now) => {
                    self.turns.insert("closed after a refusal");
                    request.end(State::Closed);
                }
                _ => {}
            }
        }
    }

    pub fn standing(&self) -> Vec<Standing> {
        let standing = self.requests.iter().map(|request| Standing {
            state: *request.receipts.last().unwrap(),
            phase: request.phase,
            votes: request.waiting_votes(),
        });
        standing.collect()
    }

    pub fn receipts(&self) -> Vec<Vec<State>> {
        self.requests
            .iter()
            .map(|request| request.receipts.clone())
            .collect()
    }

    pub fn reached(&self) -> impl Iterator<Item = &'static str> {
        self.receipts()
            .concat()
            .into_iter()
            .map(State::as_str)
            .chain(self.turns.clone())
    }

    fn apply(&mut self, step: Step) -> Effect {
        match step {
            Step::Create { task, ttl } => return self.create(task, ttl),
            Step::CreateBatch(batch) => return self.create_batch(batch).unwrap_or(Effect::Refused),
            Step::DecideTogether { approves, count } => {
                return self
                    .decide_together(approves, count)
                    .unwrap_or(Effect::Refused);
            }
            Step::CancelBatch { request } => {
                self.steps_with(request).for_each(|n| self.withdraw(n))
            }
            Step::Verify { request, verdict } => {
                let request = &mut self.requests[request];
                request.verdict_due = None;
                request.is_contradicted = verdict == Verdict::Contradicted;
            }
            Step::Decide {
                decision,
                binding,
                view,
                request,
            } => {
                return self
                    .decide(decision, binding, view.unwrap(), request.unwrap())
                    .unwrap_or(Effect::Refused);
            }
            Step::Open { view, request } => {
                let (attempts, plan) = (self.requests[request].attempts, self.plan(request));
                self.bindings.push(Binding {
                    view,
                    request,
                    attempts,
                    plan,
                    ready: false,
                    usable: true,
                });
            }
            Step::Finish { request, code } => self.finish(request, code),
            Step::Refuse { request, cause } => {
                let request = &mut self.requests[request];
                request.phase = Phase::Attention;
                request.in_doubt = false;
                request.attempted_at = Some(self.now);
                let closes = cause == Cause::Invalid && !request.ever_in_doubt;
                request.closes_at = closes.then_some(self.now + 60);
            }
            Step::Cancel { request } => self.withdraw(request),
            Step::Pass { seconds } => self.now += seconds,
            Step::Bypass { seconds, uses } => {
                // For a new code.
                self.now += 60;
                self.bypasses.push((self.now + seconds, uses));
            }
            Step::Disconnect { view } => self
                .bindings
                .iter_mut()
                .for_each(|made| made.usable &= made.view != view),
            Step::EndSession => self.end_session(),
            Step::ReplaceDana => self.void_danas_votes("vote of a replaced account"),
            Step::Reload(setup) => self.setup = setup,
            Step::Restart => {
                self.end_session();
                self.bypasses.clear();
                self.forget_turns();
                self.bindings
                    .iter_mut()
                    .for_each(|binding| binding.usable = false);
                while let Some(running) = self
                    .requests
                    .iter()
                    .position(|request| request.phase == Phase::Running)
                {
                    self.turns.insert("interrupted");
                    self.finish(running, Some(AttemptCode::Interrupted));
                }
            }
        }
        Effect::Done
    }

    fn create(&mut self, task: Task, ttl: u32) -> Effect {
        let (now, rule) = (self.now, self.rule(task));
        let session = matches!(task, Task::Local { .. }).then_some(self.session);
        let is_identical = |request: &Request| (request.task, request.session) == (task, session);
        if let Some(latest) = self.requests.iter().rposition(is_identical) {
            let is_open = self.requests[latest].phase != Phase::Final
                && task != Task::Local { confirmed: false };
            if is_open || self.denial_holds(&self.requests[latest]) {
                self.turns.insert(if is_open {
                    "asked twice"
                } else {
                    "denial held"
                });
                return Effect::Request(latest);
            }
        }
        let is_repeat = session.is_none() && self.was_attempted_lately(task);
        let new = self.requests.len();
        let needs_two = self.asks_for_two(task);
        self.requests
            .push(Request::new(task, session, now + ttl, needs_two));
        let bypass = self
            .bypasses
            .iter_mut()
            .find(|(end, uses)| now < *end && *uses > 0 && session.is_none());
        match (rule, bypass) {
            (Some(Rule::Deny), _) => self.requests[new].end(State::Denied),
            (Some(Rule::Allow), _) | (_, Some(_)) if is_repeat => {
                _ = self.turns.insert("repeat to a person")
            }
            (Some(Rule::Allow), _) => return self.run(new, "allowed"),
            (None, Some(_)) if needs_two => _ = self.turns.insert("no bypass for two"),
            (None, Some((_, uses))) => {
                *uses -= 1;
                return self.run(new, "bypassed");
            }
            (None, None) => {}
        }
        Effect::Request(new)
    }

    fn denial_holds(&self, request: &Request) -> bool {
        request.denied_at.is_some_and(|at| self.now < at + 300)
    }

    fn was_attempted_lately(&self, task: Task) -> bool {
        self.requests
            .iter()
            .any(|old| old.task == task && old.attempted_at.is_some_and(|at| self.now < at + 600))
    }

    fn decide(
        &mut self,
        decision: Decision,
        binding: usize,
        view: usize,
        n: usize,
    ) -> Option<Effect> {
        let request = &mut self.requests[n];
        let fits = match decision {
            Decision::Ready => request.phase.awaits_reviewer(),
            Decision::Approve | Decision::Deny => request.phase == Phase::Deciding,
            Decision::Retry { .. } | Decision::Close { .. } => request.phase == Phase::Attention,
        };
        fits.then_some(())?;
        match decision {
            Decision::Retry {
                verdict: Verdict::Confirmed,
                ..
            } if request.in_doubt => {
                request.end(State::Closed);
                return None;
            }
            Decision::Retry {
                verdict: Verdict::Unknown,
                checked: false,
            } if request.in_doubt => {
                return self.refuse("needs a check");
            }
            _ => {}
        }
        let person = Person::at(view);
        self.check_standing(decision, person, n)?;
        if decision == Decision::Approve {
            self.check_turn(person, n, &[n])?;
        }
        let shown = self.spend(decision, binding, view, n)?;
        match decision {
            Decision::Ready => {
                self.bindings[binding] = Binding {
                    ready: true,
                    ..shown.plan.and(Some(shown))?
                }
            }
            Decision::Deny => self.deny(n),
            Decision::Close { by_hand: true } => self.requests[n].end(State::ManuallyExecuted),
            Decision::Close { by_hand: false } => self.requests[n].end(State::Closed),
            Decision::Approve => return Some(self.approve(person, &[n])),
            Decision::Retry { .. } => {
                if self.vote(person, n, "second vote for a retry") {
                    return Some(self.run(n, "retried"));
                }
            }
        }
        Some(Effect::Done)
    }

    fn deny(&mut self, n: usize) {
        self.requests[n].denied_at = Some(self.now);
        self.requests[n].end(State::Denied);
    }

    /// Judges the request again and uses up the binding. Gives the binding as it was, if it is good for this decision.
    fn spend(
        &mut self,
        decision: Decision,
        binding: usize,
        view: usize,
        n: usize,
    ) -> Option<Binding> {
        let (says_no, plan) = (
            matches!(decision, Decision::Deny | Decision::Close { .. }),
            self.plan(n),
        );
        if plan.is_none() && !says_no {
            let request = &mut self.requests[n];
            request.end(if request.attempts == 0 {
                State::Denied
            } else {
                State::Closed
            });
            return self.refuse("denied late");
        }

        let shown = self.bindings[binding];
        if !shown.usable || shown.view != view {
            return self.refuse("foreign binding");
        }
        self.bindings[binding].usable = false;
        if (shown.request, shown.attempts) != (n, self.requests[n].attempts) {
            return self.refuse("other subject");
        }
        match decision {
            Decision::Ready | Decision::Deny | Decision::Close { .. } => Some(shown),
            _ if !shown.ready => self.refuse("not ready"),
            _ if shown.plan != plan => self.refuse("other plan"),
            Decision::Approve | Decision::Retry { .. } => Some(shown),
        }
    }

    fn refuse<T>(&mut self, turn: &'static str) -> Option<T> {
        self.turns.insert(turn);
        None
    }

    fn run(&mut self, n: usize, turn: &'static str) -> Effect {
        self.turns.insert(turn);
        let request = &mut self.requests[n];
        request.receipts.push(State::Approved);
        (request.phase, request.attempted_at) = (Phase::Running, Some(self.now));
        request.attempts += 1;
        request.votes = Votes::default();
        Effect::Run(n)
    }

    fn finish(&mut self, n: usize, code: Option<AttemptCode>) {
        let request = &mut self.requests[n];
        request.attempted_at = Some(self.now);
        match code {
            None => {
                request.end(State::Executed);
                request.verdict_due = request.session.is_none().then_some(self.now + 5);
            }
            Some(_) if request.session.is_some() => request.end(State::Closed),
            Some(code) => {
                request.phase = Phase::Attention;
                request.in_doubt = code != AttemptCode::SpawnFailed;
                request.ever_in_doubt |= request.in_doubt;
                request.closes_at = None;
            }
        }
    }

    fn withdraw(&mut self, n: usize) {
        let request = &mut self.requests[n];
        match request.phase {
            Phase::Deciding | Phase::Queued => request.end(State::Cancelled),
            Phase::Attention if request.ever_in_doubt => {
                self.turns.insert("not withdrawn while in doubt");
            }
            Phase::Attention => {
                self.turns.insert("withdrawn after a refusal");
                request.end(State::Closed);
            }
            Phase::Running | Phase::Final => {}
        }
    }

    fn end_session(&mut self) {
        self.session += 1;
        let waits =
            |request: &&mut Request| request.session.is_some() && request.phase == Phase::Deciding;
        self.requests
            .iter_mut()
            .filter(waits)
            .for_each(|request| request.end(State::Cancelled));
    }

    fn rule(&self, task: Task) -> Option<Rule> {
        match task {
            // A rule that asks for two approvals is a review rule, which is stricter than one that allows.
            Task::Add(0) => self
                .setup
                .rule
                .filter(|rule| *rule == Rule::Deny || !self.asks_for_two(task)),
            Task::Local { confirmed: false } => Some(Rule::Allow),
            _ => None,
        }
    }

    /// What tells one plan of a request from another. What a rule denies has none.
    fn plan(&self, n: usize) -> Option<bool> {
        let Request { task, session, .. } = self.requests[n];
        (self.rule(task) != Some(Rule::Deny))
            .then_some(session.is_none() && self.setup.longer_timeout)
    }
}
