//! Fetches the subjects of reviews, a few at a time and never for long.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Subject, SubjectFailure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, timeout, timeout_at};

use super::Daemon;
use crate::actions::github::SubjectProbe;
use crate::exec::probe;

/// How many probes have a turn at once, for all reviewers together.
pub(super) const MAX_PROBES: usize = 4;
/// A probe that takes longer goes on without its turn, so that slow subjects don't keep others from being asked for.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// How long the subjects that have come wait for the others, before they are sent without them.
const GATHERING_TIME: Duration = Duration::from_secs(2);
/// A subject is too slow once this long has passed since it was asked for. With the turns, this bounds the processes.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl Daemon {
    /// Gives at least one of the subjects. The probes that have not ended by then are stopped.
    pub(super) async fn fetch_subjects(
        self: &Arc<Self>,
        probes: Vec<(RequestId, Option<SubjectProbe>)>,
    ) -> Vec<(RequestId, Subject)> {
        let mut distinct: Vec<(Option<SubjectProbe>, Vec<RequestId>)> = Vec::new();
        for (id, probe) in probes {
            match distinct.iter_mut().find(|(other, _)| *other == probe) {
                Some((_, ids)) => ids.push(id),
                None => distinct.push((probe, vec![id])),
            }
        }
        let mut fetching: FuturesUnordered<_> = distinct
            .into_iter()
            .map(|(probe, ids)| self.clone().fetch_subject(probe, ids))
            .collect();
        let mut subjects = fetching.next().await.unwrap_or_default();
        let deadline = Instant::now() + GATHERING_TIME;
        while let Ok(Some(more)) = timeout_at(deadline, fetching.next()).await {
            subjects.extend(more);
        }
        subjects
    }

    /// Fetches one subject for all the requests that have it.
    async fn fetch_subject(
        self: Arc<Self>,
        probe: Option<SubjectProbe>,
        ids: Vec<RequestId>,
    ) -> Vec<(RequestId, Subject)> {
        let subject = self.run_probe(probe).await;
        ids.into_iter().map(|id| (id, subject.clone())).collect()
    }

    async fn run_probe(self: Arc<Self>, probe: Option<SubjectProbe>) -> Subject {
        let turn = self.fetching_subjects.clone().acquire_owned().await;
        let (Some(probe), Some(share)) = (probe, self.share_of_runs()) else {
            return Subject::Failed(SubjectFailure::NotAsked);
        };
        let stop = self.closing.child_token();
        let _stops_when_dropped = stop.clone().drop_guard();
        // The task lasts until its process has ended, even if nobody waits for it any more.
        let fetching = tokio::spawn(async move {
            let _share = share;
            let mut reading = pin!(probe::subject(probe, self.registry(), stop));
            let within_turn = timeout(LONGEST_TURN, &mut reading).await;
            drop(turn);
            match within_turn {
                Ok(subject) => subject,
                Err(_) => reading.await,
            }
        });
        match timeout(LONGEST_WAIT, fetching).await {
            Ok(ended) => ended.unwrap_or(Subject::Failed(SubjectFailure::Unreadable)),
            Err(_) => Subject::Failed(SubjectFailure::TooSlow),
        }
    }
}
