//! Fetches the subjects of reviews, a few at a time and never for long.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Subject, SubjectFailure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};

use super::Daemon;
use crate::actions::github::SubjectProbe;
use crate::exec::probe;

/// How many subjects are fetched at once, for all reviewers together.
pub(super) const MAX_PROBES: usize = 4;
/// How long the subjects that have come wait for the others, before they are sent without them.
const GATHERING_TIME: Duration = Duration::from_secs(2);
/// If none has come after this long, they all count as too slow.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl Daemon {
    /// Gives at least one of the subjects. The probes that have not ended by then are stopped.
    pub(super) async fn fetch_subjects(
        self: &Arc<Self>,
        probes: Vec<(RequestId, Option<SubjectProbe>)>,
    ) -> Vec<(RequestId, Subject)> {
        let start = Instant::now();
        let ids: Vec<RequestId> = probes.iter().map(|(id, _)| *id).collect();
        let mut fetching: FuturesUnordered<_> = probes
            .into_iter()
            .map(|(id, probe)| self.clone().fetch_subject(id, probe))
            .collect();
        let mut subjects = Vec::new();
        let mut deadline = start + LONGEST_WAIT;
        while let Ok(Some(subject)) = timeout_at(deadline, fetching.next()).await {
            if subjects.is_empty() {
                deadline = deadline.min(Instant::now() + GATHERING_TIME);
            }
            subjects.push(subject);
        }
        if subjects.is_empty() {
            let too_slow = |id| (id, Subject::Failed(SubjectFailure::TooSlow));
            subjects.extend(ids.into_iter().map(too_slow));
        }
        subjects
    }

    async fn fetch_subject(
        self: Arc<Self>,
        id: RequestId,
        probe: Option<SubjectProbe>,
    ) -> (RequestId, Subject) {
        let turn = self.fetching_subjects.clone().acquire_owned().await;
        let (Some(probe), Some(share)) = (probe, self.share_of_runs()) else {
            return (id, Subject::Failed(SubjectFailure::NotAsked));
        };
        let stop = self.closing.child_token();
        let _stops_when_dropped = stop.clone().drop_guard();
        // The task keeps its turn until its process has ended, even if nobody waits for it any more.
        let fetching = tokio::spawn(async move {
            let subject = probe::subject(probe, self.registry(), stop).await;
            drop((turn, share));
            subject
        });
        let failed = Subject::Failed(SubjectFailure::Unreadable);
        (id, fetching.await.unwrap_or(failed))
    }
}
