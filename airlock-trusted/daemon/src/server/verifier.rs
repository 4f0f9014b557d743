//! Runs the verifier, and stores what it says.

use std::sync::Arc;
use std::time::Duration;

use airlock_proto::request::{RequestId, Verdict};

use super::Daemon;
use crate::exec::probe;
use crate::gate::{FIRST_VERDICT, Verified, VerifyJob};
use crate::store::StoreError;

/// How long the first check may be put off for the sake of the requests that were approved with this one.
const MAX_DELAY: Duration = Duration::from_secs(10);
/// The pause before a second look, if the first contradicts a command that succeeded.
const LAG: Duration = Duration::from_secs(1);

/// The pauses before the verifier looks again at what GitHub doesn't show yet. Together they are over a minute.
const FOLLOW_UP_SECONDS: &[u64] = &[1, 2, 4, 8, 12, 16, 20];
/// The same after a look that told nothing, as when GitHub is failing or limiting the rate.
const SLOW_FOLLOW_UP_SECONDS: &[u64] = &[15, 20, 28];

impl Daemon {
    /// Checks an attempt that has just ended, if it may have taken effect.
    pub(super) fn verify_first(self: &Arc<Self>, id: RequestId) {
        if let Some(job) = self.gate(|gate| gate.first_verify_job(id)) {
            tokio::spawn(self.clone().verify_until_settled(job));
        }
    }

    /// Lets the rest of a group run first, unless it needs this verdict.
    pub(super) async fn await_turn_to_verify(&self, id: RequestId) {
        let waiting = self.wait_while_any(|gate| gate.delays_verdict(id));
        let _ = tokio::time::timeout(MAX_DELAY, waiting).await;
    }

    async fn verify_until_settled(self: Arc<Self>, job: VerifyJob) {
        let subject = job.subject.clone();
        let pauses = match self.clone().run_job(job).await {
            Ok(Some(first)) if first.is_provisional() => FOLLOW_UP_SECONDS,
            _ => SLOW_FOLLOW_UP_SECONDS,
        };
        for &seconds in pauses {
            if self.gate(|gate| gate.follow_up_job(&subject)).is_none() {
                return;
            }
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            if let Some(job) = self.gate(|gate| gate.follow_up_job(&subject)) {
                let _ = self.clone().run_job(job).await;
            }
        }
    }

    /// The verdict is stored whatever becomes of the caller.
    pub(super) async fn verify(
        self: &Arc<Self>,
        job: VerifyJob,
    ) -> Result<Option<Verified>, StoreError> {
        tokio::spawn(self.clone().run_job(job))
            .await
            .unwrap_or(Ok(None))
    }

    pub(super) async fn await_first_verdicts(&self, ids: &[RequestId]) {
        let waiting = async {
            for &id in ids {
                self.wait_while(id, |gate| gate.awaits_verdict(id)).await;
            }
        };
        let _ = tokio::time::timeout(FIRST_VERDICT, waiting).await;
    }

    async fn run_job(self: Arc<Self>, job: VerifyJob) -> Result<Option<Verified>, StoreError> {
        let VerifyJob {
            check,
            scope,
            registry,
            expects_effect,
            subject,
        } = job;
        let Some(_share) = self.share_of_runs() else {
            return Ok(None);
        };
        let check = Arc::new(check);
        let look = async || {
            let _turn = self.verifying.acquire().await;
            probe::verify(&check, scope, &registry, &self.closing).await
        };
        let mut finding = look().await;
        if expects_effect && finding.verdict == Verdict::Contradicted {
            self.closing
                .run_until_cancelled(tokio::time::sleep(LAG))
                .await;
            finding = look().await;
        }
        if self.closing.is_cancelled() {
            return Ok(None);
        }
        let stored = self.gate(|gate| gate.store_verdict(subject, finding));
        stored.inspect_err(|error| tracing::error!("a verdict could not be stored: {error}"))
    }
}
