//! Carries out the reviewer API, for every view alike.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Daemon;
use crate::gate::{Change, Entrance, Gate, PassphraseHash, Reviewer};
use crate::store::Permit;
use airlock_proto::reviewer::{Command, Passphrase, Phase, Rejection, RejectionCode, Reply};

/// Counts a reviewer as online while it lives.
pub struct Online(Arc<Daemon>);

impl Drop for Online {
    fn drop(&mut self) {
        self.0.reviewers_online.fetch_sub(1, Ordering::Relaxed);
        self.0.announce(Change::ReviewersOnline);
    }
}

impl Daemon {
    pub async fn log_in(
        &self,
        name: Option<&str>,
        passphrase: Passphrase,
        entrance: &Entrance,
    ) -> Result<Reviewer, Rejection> {
        // Held to the end, so that guesses sent together are throttled one by one.
        let _turn = self.hashing.acquire().await;
        let challenge = self.gate(|gate| gate.begin_login(name, entrance))?;
        let response = off_thread(move || challenge.answer(&passphrase)).await?;
        self.gate(|gate| gate.finish_login(response, entrance))
    }

    pub fn go_online(self: &Arc<Self>) -> Online {
        self.reviewers_online.fetch_add(1, Ordering::Relaxed);
        self.announce(Change::ReviewersOnline);
        self.recheck_login_if_failing();
        Online(self.clone())
    }

    pub async fn perform(
        self: &Arc<Self>,
        by: &Reviewer,
        command: Command,
    ) -> Result<Reply, Rejection> {
        self.gate(|gate| gate.check_login(by))?;
        let done = |()| Reply::Done;
        match command {
            Command::Login { .. } => {
                Err(RejectionCode::Invalid.because("This connection is already logged in."))
            }
            Command::Watch => Ok(Reply::Done),
            Command::Overview => Ok(Reply::Overview(self.overview(by).into())),
            Command::History {
                search,
                before,
                limit,
            } => {
                let (requests, next) = self.gate(|gate| gate.history(&search, before, limit))?;
                Ok(Reply::History { requests, next })
            }
            Command::Log { request, limit } => {
                self.gate(|gate| gate.log(request, limit)).map(Reply::Log)
            }
            Command::Open { id } => Ok(Reply::Review(
                self.warn_of_login(self.gate(|gate| gate.open_review(by, id))?)
                    .into(),
            )),
            Command::Ready {
                id,
                binding,
                plan_digest,
            } => self
                .gate(|gate| gate.ready(by, id, binding, plan_digest))
                .map(done),
            Command::Approve { id, binding } => {
                self.decide_to_run(|gate| gate.approve(by, id, binding))
            }
            Command::Retry {
                id,
                binding,
                checked,
            } => {
                let verified = match self.gate(|gate| gate.retry_inquiry(by, id))? {
                    Some(inquiry) => self.verify(inquiry).await?,
                    None => None,
                };
                self.decide_to_run(|gate| {
                    gate.check_login(by)
                        .and_then(|()| gate.retry(by, id, binding, verified, checked))
                })
            }
            Command::Verify { id } => {
                self.verify(self.gate(|gate| gate.reviewer_inquiry(by, id))?)
                    .await?;
                Ok(Reply::Review(self.gate(|gate| gate.review(id))?.into()))
            }
            Command::Deny { id, binding, note } => {
                self.gate(|gate| gate.deny(by, id, binding, note)).map(done)
            }
            Command::Close {
                id,
                binding,
                note,
                manually_executed,
            } => self
                .gate(|gate| gate.close(by, id, binding, note, manually_executed))
                .map(done),
            Command::LiftDenial { id } => self.gate(|gate| gate.lift_denial(by, id)).map(done),
            Command::AwaitAttempt { id } => {
                self.wait_while(id, |gate| gate.phase(id) == Phase::Running)
                    .await;
                self.await_first_verdict(id).await;
                Ok(Reply::Review(self.gate(|gate| gate.review(id))?.into()))
            }
            Command::AddReviewer { name, passphrase } => {
                let hash = self.hash(passphrase).await?;
                self.gate(|gate| gate.add_reviewer(by, name, hash))
                    .map(done)
            }
            Command::RemoveReviewer { name } => {
                self.gate(|gate| gate.remove_reviewer(by, &name)).map(done)
            }
            Command::ChangePassphrase { passphrase } => {
                let hash = self.hash(passphrase).await?;
                self.gate(|gate| gate.change_passphrase(by, hash)).map(done)
            }
            Command::BeginEnrolment { current_code } => self
                .gate(|gate| gate.begin_enrolment(by, current_code.as_deref()))
                .map(Reply::Enrolment),
            Command::FinishEnrolment { code } => {
                self.gate(|gate| gate.finish_enrolment(by, &code)).map(done)
            }
            Command::AbandonEnrolment => {
                self.gate(|gate| gate.abandon_enrolment(by));
                Ok(Reply::Done)
            }
            Command::RemoveFactor { code } => {
                self.gate(|gate| gate.remove_factor(by, &code)).map(done)
            }
            Command::GrantBypass { terms, code } => Ok(Reply::Granted(
                self.gate(|gate| gate.grant_bypass(by, terms, code.as_deref()))?
                    .into(),
            )),
            Command::RevokeBypass { id } => self.gate(|gate| gate.revoke_bypass(by, &id)).map(done),
            Command::Reload => {
                let refused = |error| {
                    RejectionCode::Invalid
                        .because(format!("The old configuration stays in force: {error}"))
                };
                self.reload().map_err(refused)?;
                self.clone().check_login().await;
                Ok(Reply::Overview(self.overview(by).into()))
            }
        }
    }

    fn decide_to_run(
        self: &Arc<Self>,
        decide: impl FnOnce(&mut Gate) -> Result<Permit, Rejection>,
    ) -> Result<Reply, Rejection> {
        let Some(share) = self.share_of_runs() else {
            return Err(RejectionCode::Unavailable
                .because("The daemon is stopping, so nothing was decided. Start it again."));
        };
        self.execute(self.gate(decide)?, share);
        Ok(Reply::Done)
    }

    async fn hash(&self, passphrase: Passphrase) -> Result<PassphraseHash, Rejection> {
        let _turn = self.hashing.acquire().await;
        off_thread(move || PassphraseHash::new(&passphrase)).await?
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished
        .map_err(|_| RejectionCode::Unavailable.because("The daemon is stopping. Start it again."))
}
