//! What the gate tells the rest of the daemon.

use std::sync::Arc;

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::{Phase, Summary};
use tokio::sync::broadcast;

use super::Gate;
use super::turns::step_of;
use crate::actions::NotificationEvent;
use crate::config::Occasion;
use crate::model::{Prepared, StepOf};
use crate::store::Record;

/// Wakes waiting calls and views. A listener that misses one looks again anyway.
#[derive(Clone, Debug)]
pub enum Change {
    Request {
        id: RequestId,
        agent: Arc<str>,
    },
    ReviewersOnline,
    /// The configuration, an account, a bypass, a notice or the agents' connections have changed.
    Setup,
}

/// Carries changes to their listeners. Those who follow only the setup are not woken by requests.
#[derive(Clone)]
pub struct Announcer {
    all: broadcast::Sender<Change>,
    setup: broadcast::Sender<Change>,
}

impl Announcer {
    pub(super) fn new() -> Self {
        Self {
            all: broadcast::Sender::new(256),
            setup: broadcast::Sender::new(1),
        }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Change> {
        self.all.subscribe()
    }

    pub fn subscribe_to_setup(&self) -> broadcast::Receiver<Change> {
        self.setup.subscribe()
    }

    pub fn announce(&self, change: Change) {
        // An error only means that nobody is listening.
        if matches!(change, Change::Setup) {
            let _ = self.setup.send(Change::Setup);
        }
        let _ = self.all.send(change);
    }
}

/// Work for the server. It is kept until the server takes it.
pub enum Event {
    /// The owner wants a notification of this.
    Notify(NotificationEvent),
    /// A request has ended, so the files that were prepared for it can go.
    ReleaseFiles {
        agent: String,
        prepared: Prepared,
        was_executed: bool,
    },
}

impl Gate {
    pub fn announcer(&self) -> Announcer {
        self.announcer.clone()
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Whether there are events to handle, or groups in the lineup. Even one that has ended must still be removed.
    pub fn has_work(&self) -> bool {
        !self.events.is_empty() || !self.lineup.is_empty()
    }

    /// Whether a change was announced since this was last asked.
    pub fn take_has_changed(&mut self) -> bool {
        self.has_changed.take()
    }

    pub fn announce(&self, change: Change) {
        self.has_changed.set(true);
        self.announcer.announce(change);
    }

    pub(super) fn announce_request(&self, record: &Record) {
        self.announce(Change::Request {
            id: record.id(),
            agent: record.facts().agent.as_str().into(),
        });
    }

    pub(super) fn update_queue(&mut self, record: &Record) {
        self.put_in_queue(self.summary_of(record));
        self.follow_step(record);
    }

    /// Notifies the owner if the request has begun to wait for a person, unless its batch was waiting already, or
    /// if it has gained a vote and needs a further one.
    pub(super) fn put_in_queue(&mut self, request: Summary) {
        match request.phase {
            _ if self.has_new_vote(&request) => self.ask_for_further_approval(&request),
            phase if phase == self.queue.phase(request.id) => {}
            Phase::Deciding if !self.has_other_step(&request, Phase::awaits_reviewer) => {
                self.notify(NotificationEvent::new(Occasion::Pending, request.clone()));
            }
            Phase::Attention if request.needs_attention() => {
                self.notify(NotificationEvent::new(Occasion::Attention, request.clone()));
            }
            _ => {}
        }
        let change = Change::Request {
            id: request.id,
            agent: request.agent.as_str().into(),
        };
        self.queue.update(request);
        self.announce(change);
    }

    fn has_new_vote(&self, request: &Summary) -> bool {
        let votes = |request: &Summary| request.approvals.as_ref().map_or(0, |tally| tally.have);
        let before = self.queue.get(request.id);
        before.is_some_and(|before| votes(before) < votes(request))
    }

    /// One decision on a batch gives one notification, however many steps it names.
    fn ask_for_further_approval(&mut self, request: &Summary) {
        let is_same_batch = |event: &Event| match event {
            Event::Notify(news) => news.batch().is_some() && news.batch() == request.batch(),
            Event::ReleaseFiles { .. } => false,
        };
        if self.events.iter().any(is_same_batch) {
            return;
        }
        let occasion = match request.phase {
            Phase::Attention => Occasion::Attention,
            _ => Occasion::Pending,
        };
        self.notify(NotificationEvent::new(occasion, request.clone()));
    }

    /// A batch is reported once, when its last open step ends.
    pub(super) fn report_end(&mut self, record: &Record) {
        let request = record.summary();
        if !self.has_other_step(&request, |phase| phase != Phase::Final) {
            let mut event = NotificationEvent::new(Occasion::Final, request);
            event.executed_steps = record.facts().step.map(|step| self.count_executed(step));
            self.notify(event);
        }
        let facts = record.facts();
        if facts.prepared.has_files() {
            self.events.push(Event::ReleaseFiles {
                agent: facts.agent.clone(),
                prepared: facts.prepared.clone(),
                was_executed: record.state() == State::Executed,
            });
        }
    }

    fn has_other_step(&self, request: &Summary, is_wanted: fn(Phase) -> bool) -> bool {
        let steps = step_of(request).into_iter().flat_map(StepOf::all);
        steps
            .map(StepOf::id)
            .any(|id| id != request.id && is_wanted(self.phase(id)))
    }

    fn count_executed(&self, step: StepOf) -> usize {
        let steps = step
            .all()
            .filter_map(|step| self.store.load(step.id()).ok()?);
        steps.filter(|step| step.state() == State::Executed).count()
    }

    fn notify(&mut self, event: NotificationEvent) {
        let commands = &self.registry().config.notify;
        if commands
            .iter()
            .any(|command| command.on.contains(&event.occasion))
        {
            self.events.push(Event::Notify(event));
        }
    }
}
