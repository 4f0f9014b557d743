//! Takes each step on the real gate and store, with the calls that the daemon makes.

use std::fs;
use std::sync::Arc;

use airlock_proto::batch;
use airlock_proto::digest::Digest;
use airlock_proto::ledger::{Entry, Envelope, PublicKey};
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Bound, Rejection, Shown, View};
use serde_json::json;

use super::model::{Effect, Standing};
use super::steps::{Batch, DANAS_VIEW, Decision, GUARDED, Rule, Setup, Step, Task, VIEWS};
use crate::actions::Preflight;
use crate::admin;
use crate::auth::{Entrance, Reviewer};
use crate::gate::{Asked, AskedBatch, BatchIntake, Gate, Intake, Session};
use crate::model::{Arguments, Outcome, Output, Prepared};
use crate::policy::Settings;
use crate::store::Permit;
use crate::tests::fixture::{
    ADD, Authenticator, InProcess, Scratch, bypass_for_adding, collaborator, refusal,
};

/// What all stories share, since logging in is slow on purpose.
pub struct Bench {
    scratch: Scratch,
    views: [Reviewer; VIEWS],
    app: Authenticator,
    empty_store: Vec<u8>,
    /// Stories reload often, and there are few different settings.
    loaded: Vec<(Setup, Arc<Settings>)>,
}

pub struct Real<'a> {
    bench: &'a mut Bench,
    daemon: Option<InProcess>,
    sessions: u32,
    requests: Vec<(RequestId, Task)>,
    bindings: Vec<Opened>,
}

/// What one opening of a review gave.
#[derive(Clone, Copy)]
struct Opened {
    view: usize,
    bound: Bound,
    plan_digest: Option<Digest>,
}

impl Bench {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let mut daemon = InProcess::open(&scratch);
        let console = Entrance::Socket(View::Console);
        let owner = daemon.log_in(&console).unwrap();
        daemon.add_reviewer(&owner, "dana");
        let views = [
            owner,
            daemon.log_in(&console).unwrap(),
            daemon.log_in_as("dana", &console).unwrap(),
        ];
        let app = daemon.enrol(&views[0]);
        drop(daemon);
        Self {
            empty_store: fs::read(scratch.home.database()).unwrap(),
            scratch,
            views,
            app,
            loaded: Vec::new(),
        }
    }

    pub fn start(&mut self) -> Real<'_> {
        fs::write(self.scratch.home.database(), &self.empty_store).unwrap();
        self.configure(Setup::default());
        let daemon = Some(InProcess::open(&self.scratch));
        Real {
            bench: self,
            daemon,
            sessions: 0,
            requests: Vec::new(),
            bindings: Vec::new(),
        }
    }

    fn load(&mut self, setup: Setup) -> Arc<Settings> {
        self.configure(setup);
        if let Some((_, settings)) = self.loaded.iter().find(|(known, _)| *known == setup) {
            return settings.clone();
        }
        let settings = self.scratch.settings();
        self.loaded.push((setup, settings.clone()));
        settings
    }

    fn configure(&self, setup: Setup) {
        let timeout = if setup.longer_timeout { 60 } else { 30 };
        let mut tables =
            format!("[github]\ntimeout_seconds = {timeout}\n[limits]\nmax_running = 100\n");
        tables +=
            "[[rules]]\neffect = 'review'\naction = 'fs.read_file'\nargs.path = 'confirmed'\n";
        if let Some(rule) = setup.rule {
            let effect = if rule == Rule::Allow { "allow" } else { "deny" };
            tables += &format!(
                "[[rules]]\nagent = 'default'\neffect = '{effect}'\naction = '{ADD}'\nargs.user = 'user0'\n"
            );
        }
        if let Some(team) = setup.team {
            // Erin has no account, but makes the rule one that could be met.
            let dana = if team.has_dana { ", 'dana'" } else { "" };
            tables += &format!("[roles.team]\nmembers = ['owner', 'erin'{dana}]\n");
        }
        if setup.team.is_some_and(|team| team.asks_for_two) {
            tables += &format!(
                "[[rules]]\neffect = 'review'\napprovals = 2\naction = '{ADD}'\nargs.user = 'user*[{GUARDED}]'\n"
            );
        }
        self.scratch.configure(&tables);
    }
}

impl Real<'_> {
    /// Takes the step, and then starts whatever has its turn, as the server does.
    pub fn take(&mut self, step: Step) -> Effect {
        let effect = self.apply(step);
        while self.gate().start_next().is_some() {}
        effect
    }

    fn gate(&mut self) -> &mut Gate {
        &mut self.daemon.as_mut().unwrap().core.gate
    }

    fn apply(&mut self, step: Step) -> Effect {
        let session = Session {
            agent: "default".into(),
            uid: 0,
            id: self.sessions.to_string(),
        };
        let daemon = self.daemon.as_mut().unwrap();
        let views = &self.bench.views;
        let gate = &mut daemon.core.gate;
        match step {
            Step::Create { task, ttl } => return self.create(&session, task, ttl),
            Step::Decide {
                decision,
                binding,
                view,
                request,
            } => {
                let decided = self.decide(decision, binding, view.unwrap(), request.unwrap());
                return self.effect_of(decided);
            }
            Step::CreateBatch(batch) => return self.create_batch(&session, batch),
            Step::DecideTogether { approves, count } => {
                let opened = &self.bindings[self.bindings.len() - count..];
                let by = &views[opened[count - 1].view];
                let requests: Vec<Bound> = opened.iter().map(|opened| opened.bound).collect();
                let decided = if approves {
                    gate.approve(by, &requests, None)
                } else {
                    gate.deny(by, &requests, None).map(|()| None)
                };
                return self.effect_of(decided);
            }
            Step::CancelBatch { request } => {
                let step = gate
                    .review(&views[0], self.requests[request].0)
                    .unwrap()
                    .request;
                gate.cancel_batch(&session, step.batch().unwrap()).unwrap();
            }
            Step::Verify { request, verdict } => {
                let job = gate.first_verify_job(self.requests[request].0).unwrap();
                gate.store_verdict(job.subject, verdict.into()).unwrap();
            }
            Step::Open { view, request } => {
                let review = gate
                    .open_review(&views[view], self.requests[request].0)
                    .unwrap();
                self.bindings.push(Opened {
                    view,
                    bound: review.bound().unwrap(),
                    plan_digest: review.plan_digest,
                });
            }
            Step::Finish { request, code } => match (self.requests[request], code) {
                ((id, Task::Add(_)), code) => {
                    gate.finish(id, code.map_or_else(Outcome::default, Outcome::failed))
                }
                ((id, _), None) => gate.finish_with_output(id, Output::success()),
                ((id, _), Some(_)) => {
                    gate.finish_with_output(id, Output::failure(ResultCode::IoError, "It failed."))
                }
            },
            Step::Refuse { request, cause } => {
                gate.finish(self.requests[request].0, refusal(cause))
            }
            Step::Cancel { request } => {
                _ = gate.cancel(&session, self.requests[request].0).unwrap()
            }
            Step::Pass { seconds } => daemon.pass(seconds),
            Step::Bypass { seconds, uses } => {
                daemon.pass(60);
                let mut terms = bypass_for_adding();
                terms.seconds = seconds;
                terms.uses = uses;
                let code = self.bench.app.code_at(daemon.second());
                daemon
                    .core
                    .grant_bypass(&views[0], terms, Some(&code), None)
                    .unwrap();
            }
            Step::Disconnect { view } => daemon.core.log_out(&views[view]),
            Step::ReplaceDana => {
                let name = views[DANAS_VIEW].name();
                daemon.core.remove_reviewer(&views[0], name).unwrap();
                daemon.add_reviewer(&views[0], name);
            }
            Step::EndSession => {
                gate.end_session(&session);
                self.sessions += 1;
            }
            Step::Reload(setup) => gate.reload(self.bench.load(setup)),
            Step::Restart => {
                self.daemon = self
                    .daemon
                    .take()
                    .map(|daemon| daemon.restart(&self.bench.scratch));
                self.sessions += 1;
            }
        }
        Effect::Done
    }

    /// Reads each request from the store, and checks that the queue in memory agrees.
    pub fn standing(&mut self) -> Vec<Standing> {
        let gate = &mut self.daemon.as_mut().unwrap().core.gate;
        let owner = &self.bench.views[0];
        gate.catch_up();
        let page = gate.search("", None, 1000).read().unwrap();
        let stored = gate.history(owner, &page).unwrap().0;
        let queue = gate.queue(owner);
        for request in &stored {
            assert_eq!(gate.phase(request.id), request.phase, "{queue:?}");
            let queued = queue.iter().find(|queued| queued.id == request.id);
            let tally = queued.and_then(|queued| queued.approvals.as_ref());
            assert_eq!(tally, request.approvals.as_ref());
        }
        let standing = stored.iter().rev().map(|request| Standing {
            state: request.state,
            phase: request.phase,
            votes: request.approvals.as_ref().map_or(0, |tally| tally.have),
        });
        standing.collect()
    }

    /// Reads them from an export, which checks the ledger.
    pub fn receipts(&self) -> Vec<Vec<State>> {
        let mut export = Vec::new();
        admin::export(&self.bench.scratch.home, &mut export).unwrap();
        let pem = fs::read_to_string(self.bench.scratch.home.agent_dir("default").join("key.pub"));
        let key = PublicKey::from_pem(&pem.unwrap()).unwrap();
        let open = |line| {
            serde_json::from_str::<Envelope>(line)
                .unwrap()
                .open(&key)
                .unwrap()
                .0
        };
        let ledger: Vec<Entry> = str::from_utf8(&export).unwrap().lines().map(open).collect();
        let of = |id| {
            ledger
                .iter()
                .filter(|entry| entry.request_id == Some(id))
                .filter_map(Entry::state)
                .collect()
        };
        self.requests.iter().map(|(id, _)| of(*id)).collect()
    }

    fn create(&mut self, session: &Session, task: Task, ttl: u32) -> Effect {
        let (action, mut sent) = call_for(task);
        sent.insert("ttl_seconds".to_owned(), ttl.into());
        let asked = Asked {
            message: (1, 1),
            action: action.to_owned(),
            sent,
            can_wait: true,
        };
        let preflight = Some(Preflight::from(Prepared::Nothing));
        let Intake::Taken(created, permit) =
            self.gate().create(session, &asked, preflight).unwrap()
        else {
            panic!("it wants another probe")
        };
        self.remember(created.id, task);
        permit.map_or(Effect::Request(self.number(created.id)), |permit| {
            Effect::Run(self.number(permit.request()))
        })
    }

    fn create_batch(&mut self, session: &Session, batch: Batch) -> Effect {
        let tasks = batch.tasks();
        let step = |task: &Task| {
            let (action, arguments) = call_for(*task);
            batch::Step {
                action: action.to_owned(),
                arguments,
                source: None,
            }
        };
        let options = json!({"reason": "The team has grown.", "independent": batch.independent, "ttl_seconds": batch.ttl});
        let options = options.as_object().unwrap().clone();
        let mut asked = AskedBatch::new((1, 1), tasks.iter().map(step).collect(), options).unwrap();
        let id = match self.gate().create_batch(session, &mut asked) {
            Ok(BatchIntake::Taken { id, .. }) => id,
            Ok(BatchIntake::Prepare(_)) => panic!("it wants a probe"),
            Err(_) => return Effect::Refused,
        };
        for (number, task) in (1..).zip(tasks) {
            self.remember(id.step(number), task);
        }
        Effect::Request(self.number(id.step(1)))
    }

    fn remember(&mut self, id: RequestId, task: Task) {
        if !self.requests.contains(&(id, task)) {
            self.requests.push((id, task));
        }
    }

    fn effect_of(&self, decided: Result<Option<Permit>, Rejection>) -> Effect {
        match decided {
            Ok(Some(permit)) => Effect::Run(self.number(permit.request())),
            Ok(None) => Effect::Done,
            Err(_) => Effect::Refused,
        }
    }

    fn decide(
        &mut self,
        decision: Decision,
        binding: usize,
        view: usize,
        n: usize,
    ) -> Result<Option<Permit>, Rejection> {
        let gate = &mut self.daemon.as_mut().unwrap().core.gate;
        let by = &self.bench.views[view];
        let id = self.requests[n].0;
        let shown = self.bindings[binding].plan_digest;
        let binding = self.bindings[binding].bound.binding;
        match decision {
            Decision::Ready => gate
                .ready(
                    by,
                    &[Shown {
                        id,
                        binding,
                        plan_digest: shown.unwrap_or(binding),
                    }],
                )
                .map(|()| None),
            Decision::Approve => gate.approve(by, &[Bound { id, binding }], None),
            Decision::Retry { checked, verdict } => {
                let job = gate.verify_job_before_retry(by, id)?;
                let verified =
                    job.and_then(|job| gate.store_verdict(job.subject, verdict.into()).unwrap());
                gate.retry(by, id, binding, verified, checked, None)
            }
            Decision::Deny => gate.deny(by, &[Bound { id, binding }], None).map(|()| None),
            Decision::Close { by_hand } => {
                gate.close(by, id, binding, None, by_hand).map(|()| None)
            }
        }
    }

    fn number(&self, id: RequestId) -> usize {
        self.requests
            .iter()
            .position(|(known, _)| *known == id)
            .unwrap()
    }
}

fn call_for(task: Task) -> (&'static str, Arguments) {
    let (action, sent) = match task {
        Task::Add(user) => (ADD, collaborator(&format!("user{user}"))),
        Task::Local { confirmed } => (
            "fs.read_file",
            json!({"path": if confirmed { "confirmed" } else { "a" }}),
        ),
    };
    (action, sent.as_object().unwrap().clone())
}
