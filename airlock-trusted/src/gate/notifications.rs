//! The changes that the owner wants to be told of, kept until the daemon takes them.

use super::Gate;
use crate::actions::News;
use crate::config::Occasion;
use crate::store::Record;
use airlock_proto::reviewer::Phase;

impl Gate {
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// Puts a request's new phase in the queue. It is news if it now waits for a person.
    pub(super) fn requeue(&mut self, record: &Record) {
        match record.phase() {
            phase if phase == self.queue.phase(record.id()) => {}
            Phase::Deciding => self.notify(Occasion::Pending, record),
            Phase::Attention => self.notify(Occasion::Attention, record),
            Phase::Running | Phase::Final => {}
        }
        self.queue.update(record.summary());
    }

    pub(super) fn notify(&mut self, occasion: Occasion, record: &Record) {
        if self
            .registry
            .config
            .notify
            .iter()
            .any(|notify| notify.on.contains(&occasion))
        {
            self.news.push(News::new(occasion, record.summary()));
        }
    }
}
