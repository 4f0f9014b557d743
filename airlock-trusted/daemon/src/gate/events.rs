//! What the gate tells the rest of the daemon.

use std::sync::Arc;

use airlock_proto::request::{RequestId, State};
use airlock_proto::reviewer::Phase;
use tokio::sync::broadcast;

use super::Gate;
use crate::actions::NotificationEvent;
use crate::config::Occasion;
use crate::model::Prepared;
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
    pub fn changes(&self) -> broadcast::Sender<Change> {
        self.changes.clone()
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn announce(&self, change: Change) {
        // An error only means that nobody is listening.
        let _ = self.changes.send(change);
    }

    pub(super) fn announce_request(&self, record: &Record) {
        self.announce(Change::Request {
            id: record.id(),
            agent: record.facts().agent.as_str().into(),
        });
    }

    /// Puts a request's phase in the queue, and notifies the owner if it has begun to wait for a person.
    pub(super) fn update_queue(&mut self, record: &Record) {
        let summary = record.summary();
        match record.phase() {
            phase if phase == self.queue.phase(record.id()) => {}
            Phase::Deciding => self.notify(Occasion::Pending, record),
            Phase::Attention if summary.needs_attention() => {
                self.notify(Occasion::Attention, record)
            }
            Phase::Attention | Phase::Queued | Phase::Running | Phase::Final => {}
        }
        self.queue.update(summary);
        self.announce_request(record);
    }

    pub(super) fn report_end(&mut self, record: &Record) {
        self.notify(Occasion::Final, record);
        let facts = record.facts();
        if facts.prepared.has_files() {
            self.events.push(Event::ReleaseFiles {
                agent: facts.agent.clone(),
                prepared: facts.prepared.clone(),
                was_executed: record.state() == State::Executed,
            });
        }
    }

    fn notify(&mut self, occasion: Occasion, record: &Record) {
        let commands = &self.registry().config.notify;
        if commands
            .iter()
            .any(|command| command.on.contains(&occasion))
        {
            self.events.push(Event::Notify(NotificationEvent::new(
                occasion,
                record.summary(),
            )));
        }
    }
}
