//! Sends notifications. Each command has a queue of its own, so that a slow one holds up nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::reviewer::Notice;

use super::{Daemon, lock};
use crate::actions::{Notification, NotificationEvent, Registry};
use crate::config::Notify;
use crate::exec::notify;
use crate::gate::Change;

/// The pause after each notification. Whatever happens in it goes out as one notification.
const PAUSE: Duration = Duration::from_secs(5);

pub(super) type NotifyQueues = BTreeMap<Notify, NotifyQueue>;

#[derive(Default)]
pub(super) struct NotifyQueue {
    waiting: Option<NotificationEvent>,
    /// Whether a task is sending, or pausing.
    is_served: bool,
    /// Why the last notification failed, if it did.
    failure: Option<String>,
}

impl Daemon {
    pub(super) fn notification_notices(&self, registry: &Registry) -> Vec<Notice> {
        let notify_queues = lock(&self.notify_queues);
        let notice = |(notify, number): (&Notify, u32)| {
            let failure = notify_queues.get(notify)?.failure.as_ref()?;
            Some(Notice {
                headline: format!("Notification command {number} failed"),
                advice: format!(
                    "{failure} `airlock-trusted notify test` tries it. This notice goes when the next request's \
                     notification is sent."
                ),
                blocking: false,
            })
        };
        registry
            .config
            .notify
            .iter()
            .zip(1..)
            .filter_map(notice)
            .collect()
    }

    pub(super) fn notify(self: &Arc<Self>, news: &NotificationEvent) {
        let registry = self.registry();
        let configured: BTreeSet<&Notify> = registry.config.notify.iter().collect();
        let mut notify_queues = lock(&self.notify_queues);
        notify_queues.retain(|notify, queue| queue.is_served || configured.contains(notify));
        for notify in configured
            .into_iter()
            .filter(|notify| notify.on.contains(&news.occasion))
        {
            let queue = notify_queues.entry(notify.clone()).or_default();
            queue.waiting = Some(match queue.waiting.take() {
                Some(waiting) => waiting.merge(news.clone()),
                None => news.clone(),
            });
            if !std::mem::replace(&mut queue.is_served, true) {
                tokio::spawn(self.clone().serve_queue(notify.clone()));
            }
        }
    }

    /// Ends when nothing waits, so that an idle daemon sets no timer.
    async fn serve_queue(self: Arc<Self>, notify: Notify) {
        while let Some(notification) = self.next_in_queue(&notify) {
            let failure = notify::send(&notification, &self.closing).await.err();
            if self.closing.is_cancelled() {
                return;
            }
            if let Some(failure) = &failure {
                tracing::warn!("a notification was not sent: {failure}");
            }
            let before = std::mem::replace(
                &mut lock(&self.notify_queues)
                    .entry(notify.clone())
                    .or_default()
                    .failure,
                failure.clone(),
            );
            if before != failure {
                self.announce(Change::Setup);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    fn next_in_queue(&self, notify: &Notify) -> Option<Notification> {
        let registry = self.registry();
        let mut notify_queues = lock(&self.notify_queues);
        let queue = notify_queues.get_mut(notify)?;
        let news = queue
            .waiting
            .take()
            .filter(|_| registry.config.notify.contains(notify));
        queue.is_served = news.is_some();
        Some(Notification::of(&news?, notify, &registry))
    }
}
