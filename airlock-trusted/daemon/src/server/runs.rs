//! Starts what the gate has permitted, and does the other work that the gate leaves to the server.

use std::sync::Arc;

use tokio::sync::OwnedRwLockReadGuard;

use super::{Core, Daemon, Sockets};
use crate::exec::{Ended, push};
use crate::gate::{Change, Event, Gate};
use crate::store::Permit;

/// A stop waits until every share is dropped.
pub(super) type RunShare = OwnedRwLockReadGuard<()>;

impl Daemon {
    /// This is taken before a decision to run. A daemon that is stopping gives none.
    pub(super) fn share_of_runs(&self) -> Option<RunShare> {
        let share = self.runs.clone().try_read_owned().ok()?;
        (!self.closing.is_cancelled()).then_some(share)
    }

    /// Runs an approved plan and records how it ended, whatever becomes of the caller's connection.
    pub(super) fn execute(self: &Arc<Self>, permit: Permit, share: RunShare) {
        let daemon = self.clone();
        tokio::spawn(async move {
            let id = permit.request();
            let stop = daemon.gate(|gate| gate.stop_signal(id));
            let registry = daemon.registry();
            let ended = daemon
                .executor
                .run(permit, &registry, &daemon.closing, &daemon.stop_runs, stop)
                .await;
            if daemon.executor.servers.take_news() {
                daemon.announce(Change::Setup);
            }
            match ended {
                Ended::Locally(output) => daemon.gate(|gate| gate.finish_with_output(id, output)),
                Ended::Credentialed(outcome) => {
                    let cause = outcome.details.cause;
                    let awaits_verdict = daemon.gate(|gate| {
                        gate.finish(id, outcome);
                        gate.awaits_verdict(id)
                    });
                    drop(share);
                    daemon.recheck_gh_login_after(cause);
                    if awaits_verdict {
                        daemon.await_turn_to_verify(id).await;
                        daemon.verify_first(id);
                    }
                }
            }
        });
    }

    /// Starts each queued request whose turn has come.
    pub(super) fn start_queued(self: &Arc<Self>) {
        while let Some(share) = self.share_of_runs()
            && let Some(permit) = self.gate(Gate::start_next)
        {
            self.execute(permit, share);
        }
    }

    /// Wakes the gate when a write or a turn is due, and handles its events. With nothing open, this sets no timer.
    pub(super) async fn follow_gate(self: Arc<Self>) {
        loop {
            let (due, events) = self.core(Core::take_work);
            let new_work = self.new_work.notified();
            for event in events {
                self.handle(event);
            }
            self.start_queued();
            match due {
                Some(wait) => drop(tokio::time::timeout(wait, new_work).await),
                None => new_work.await,
            }
        }
    }

    fn handle(self: &Arc<Self>, event: Event) {
        match event {
            Event::Notify(_) if matches!(self.sockets, Sockets::ReviewersOnly) => {}
            Event::Notify(news) => self.notify(&news),
            Event::ReleaseFiles {
                agent,
                prepared,
                was_executed,
            } => {
                let home = self.registry().home.clone();
                tokio::spawn(push::release(home, agent, prepared, was_executed));
            }
        }
    }
}
