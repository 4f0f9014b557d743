//! Takes each step on the real gate and store, with the calls that the daemon makes.

use std::fs;
use std::sync::Arc;

use airlock_proto::digest::Digest;
use airlock_proto::ledger::Entry;
use airlock_proto::local::ResultCode;
use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Phase, Rejection, View};
use airlock_tests::{ADD, Authenticator, Gate, InProcess, collaborator};
use airlock_trusted::actions::{Prepared, Registry};
use airlock_trusted::exec::Outcome;
use airlock_trusted::exec::local::Output;
use airlock_trusted::gate::{Asked, Entrance, Intake, Preflight, Reviewer, Session};
use airlock_trusted::home::Home;
use airlock_trusted::store::Permit;
use serde_json::json;

use super::model::Effect;
use super::steps::{Decision, Errand, Rule, Setup, Step, VIEWS};
use crate::bypasses::for_adding;

/// What all stories share, since logging in is slow on purpose.
pub struct Bench {
    scratch: Gate,
    views: [Reviewer; VIEWS],
    app: Authenticator,
    empty_store: Vec<u8>,
}

pub struct Real<'a> {
    bench: &'a mut Bench,
    daemon: Option<InProcess>,
    sessions: u32,
    requests: Vec<(RequestId, Errand)>,
    /// Each with the digest of the plan that was shown.
    bindings: Vec<(Digest, Option<Digest>)>,
}

impl Bench {
    pub fn new() -> Self {
        let mut scratch = Gate::empty();
        fs::create_dir(scratch.workspace()).unwrap();
        let agent = format!(
            "workspace = '{}'\nactions = ['{ADD}', 'fs.read_file']",
            scratch.workspace().display()
        );
        scratch.config.agent("default", &agent);
        scratch.init();
        let mut daemon = InProcess::open(&scratch);
        let views = [(); VIEWS].map(|()| daemon.log_in(&Entrance::Socket(View::Console)).unwrap());
        let app = Authenticator::scan(&daemon.gate.begin_enrolment(&views[0], None).unwrap().uri);
        daemon
            .gate
            .finish_enrolment(&views[0], &app.code_at(daemon.second()))
            .unwrap();
        drop(daemon);
        Self {
            empty_store: fs::read(Home::new(scratch.home()).database()).unwrap(),
            scratch,
            views,
            app,
        }
    }

    pub fn start(&mut self) -> Real<'_> {
        self.scratch
            .file(".airlock/private/airlock.db", &self.empty_store);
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

    fn configure(&mut self, setup: Setup) {
        let config = &mut self.scratch.config;
        config.timeout_seconds = if setup.longer_timeout { 60 } else { 30 };
        config.rules.clear();
        config.rule("review", "fs.read_file", "path = 'confirmed'");
        if let Some(rule) = setup.rule {
            config.rule(
                if rule == Rule::Allow { "allow" } else { "deny" },
                ADD,
                "user = 'user0'",
            );
        }
        self.scratch.write_config();
    }
}

impl Real<'_> {
    pub fn take(&mut self, step: Step) -> Effect {
        let session = Session {
            agent: "default".into(),
            uid: 0,
            id: self.sessions.to_string(),
        };
        let (daemon, views) = (self.daemon.as_mut().unwrap(), &self.bench.views);
        let gate = &mut daemon.gate;
        match step {
            Step::Create { errand, ttl } => return self.create(&session, errand, ttl),
            Step::Decide {
                decision,
                binding,
                view,
                request,
            } => {
                return match self.decide(decision, binding, view.unwrap(), request.unwrap()) {
                    Ok(Some(permit)) => Effect::Run(self.number(permit.request())),
                    Ok(None) => Effect::Done,
                    Err(_) => Effect::Refused,
                };
            }
            Step::Open { view, request } => {
                let review = gate
                    .open_review(&views[view], self.requests[request].0)
                    .unwrap();
                self.bindings
                    .push((review.binding.unwrap(), review.plan_digest));
            }
            Step::Finish { request, code } => match (self.requests[request], code) {
                ((id, Errand::Add(_)), code) => gate.finish(
                    id,
                    Outcome {
                        code,
                        http_status: None,
                    },
                ),
                ((id, _), None) => gate.finish_locally(id, Output::success()),
                ((id, _), Some(_)) => {
                    gate.finish_locally(id, Output::failure(ResultCode::IoError, "It failed."))
                }
            },
            Step::Cancel { request } => {
                _ = gate.cancel(&session, self.requests[request].0).unwrap()
            }
            Step::Pass { seconds } => daemon.pass(seconds),
            Step::Bypass { seconds, uses } => {
                daemon.pass(60);
                let (mut terms, code) = (for_adding(&[]), self.bench.app.code_at(daemon.second()));
                (terms.seconds, terms.uses) = (seconds, uses);
                daemon
                    .gate
                    .grant_bypass(&views[0], terms, Some(&code))
                    .unwrap();
            }
            Step::Disconnect { view } => gate.log_out(&views[view]),
            Step::EndSession => {
                gate.end_session(&session);
                self.sessions += 1;
            }
            Step::Reload(setup) => {
                self.bench.configure(setup);
                gate.reload(Arc::new(Registry::load(&gate.registry().home).unwrap()));
            }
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

    /// From the store, once the queue in memory is seen to agree with it.
    pub fn standing(&mut self) -> Vec<(State, Phase)> {
        let gate = &mut self.daemon.as_mut().unwrap().gate;
        gate.catch_up();
        let stored = gate.history("", None, 1000).unwrap().0;
        assert!(
            stored
                .iter()
                .all(|request| gate.phase(request.id) == request.phase),
            "{:?}",
            gate.queue()
        );
        stored
            .iter()
            .rev()
            .map(|request| (request.state, request.phase))
            .collect()
    }

    /// From an export that passes the check.
    pub fn receipts(&self) -> Vec<Vec<State>> {
        let ledger = self.bench.scratch.ledger();
        let of = |id| {
            ledger
                .iter()
                .filter(|entry| entry.request_id == Some(id))
                .filter_map(Entry::state)
                .collect()
        };
        self.requests.iter().map(|(id, _)| of(*id)).collect()
    }

    fn create(&mut self, session: &Session, errand: Errand, ttl: u32) -> Effect {
        let (action, mut sent) = match errand {
            Errand::Add(user) => (ADD, collaborator(&format!("user{user}"))),
            Errand::Local { confirmed } => (
                "fs.read_file",
                json!({"path": if confirmed { "confirmed" } else { "a" }}),
            ),
        };
        sent["ttl_seconds"] = ttl.into();
        let sent = sent.as_object().unwrap().clone();
        let asked = Asked {
            message: (1, 1),
            action: action.to_owned(),
            sent,
            can_wait: true,
        };
        let looked = Some(Preflight::Prepared(Prepared::Nothing));
        let Intake::Taken(created, permit) = self
            .daemon
            .as_mut()
            .unwrap()
            .gate
            .create(session, &asked, looked)
            .unwrap()
        else {
            panic!("it wants another probe")
        };
        if !self.requests.contains(&(created.id, errand)) {
            self.requests.push((created.id, errand));
        }
        permit.map_or(Effect::Request(self.number(created.id)), |permit| {
            Effect::Run(self.number(permit.request()))
        })
    }

    fn decide(
        &mut self,
        decision: Decision,
        binding: usize,
        view: usize,
        n: usize,
    ) -> Result<Option<Permit>, Rejection> {
        let (gate, by) = (
            &mut self.daemon.as_mut().unwrap().gate,
            &self.bench.views[view],
        );
        let (id, (binding, shown)) = (self.requests[n].0, self.bindings[binding]);
        match decision {
            Decision::Ready => gate
                .ready(by, id, binding, shown.unwrap_or(binding))
                .map(|()| None),
            Decision::Approve => gate.approve(by, id, binding).map(Some),
            Decision::Retry { checked, verdict } => {
                let inquiry = gate.retry_inquiry(by, id)?;
                let verified = inquiry
                    .and_then(|inquiry| gate.conclude(inquiry.subject, verdict.into()).unwrap());
                gate.retry(by, id, binding, verified, checked).map(Some)
            }
            Decision::Deny => gate.deny(by, id, binding, None).map(|()| None),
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
