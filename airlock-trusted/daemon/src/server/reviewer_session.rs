//! Carries out a logged-in reviewer's commands. Console, command line and page all come through here.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use airlock_proto::limits::DECIDED_TOGETHER;
use airlock_proto::passkey::Assertion;
use airlock_proto::request::RequestId;
use airlock_proto::reviewer::{Bound, Command, Passphrase, Rejection, RejectionCode, Reply, Shown};

use super::{Changes, Core, Daemon};
use crate::auth::{Entrance, InvitationState, PassphraseHash, Permission, Reviewer};
use crate::gate::{Change, Gate};
use crate::store::Permit;

/// One login. Dropping it logs out.
pub struct ReviewerSession {
    daemon: Arc<Daemon>,
    reviewer: Reviewer,
}

/// Tells a view when to draw again. Its reviewer counts as online until this is dropped.
pub struct Watch {
    daemon: Arc<Daemon>,
    changes: Changes,
}

impl ReviewerSession {
    pub(super) async fn log_in(
        daemon: &Arc<Daemon>,
        name: Option<&str>,
        passphrase: Passphrase,
        entrance: &Entrance,
    ) -> Result<Self, Rejection> {
        // The turn is held to the end, so that guesses which are sent together are throttled one by one.
        let _turn = daemon.hashing.acquire().await;
        let claim = daemon.core(|core| core.auth().begin_login(name, entrance))?;
        let claim = on_blocking_thread(move || claim.check(&passphrase)).await?;
        let reviewer = daemon.core(|core| core.auth().finish_login(claim, entrance))?;
        Ok(Self::new(daemon, reviewer))
    }

    pub(super) fn new(daemon: &Arc<Daemon>, reviewer: Reviewer) -> Self {
        Self {
            daemon: daemon.clone(),
            reviewer,
        }
    }

    /// Whether the login was made with a passkey, and so signs each approval.
    pub fn must_sign(&self) -> bool {
        self.reviewer.must_sign()
    }

    pub fn reviewer(&self) -> &str {
        self.reviewer.name()
    }

    /// How long the login lasts from its start, if it has a limit.
    pub fn lasts(&self) -> Option<Duration> {
        self.reviewer.lasts()
    }

    /// Checks that the login has not ended.
    pub fn check(&self) -> Result<(), Rejection> {
        self.core(|_| Ok(()))
    }

    pub fn watch(&self) -> Watch {
        let daemon = self.daemon.clone();
        let changes = daemon.subscribe();
        daemon.reviewers_online.fetch_add(1, Ordering::Relaxed);
        daemon.announce(Change::ReviewersOnline);
        daemon.recheck_gh_login_if_failing();
        Watch { daemon, changes }
    }

    pub async fn perform(&self, command: Command) -> Result<Reply, Rejection> {
        let daemon = &self.daemon;
        let by = &self.reviewer;
        by.require(permission_for(&command))?;
        match command {
            Command::Login { .. } => {
                return Err(RejectionCode::Invalid.because("This connection is already logged in."));
            }
            Command::Watch => self.check()?,
            Command::Overview => return self.overview(),
            Command::History {
                search,
                before,
                limit,
            } => {
                let _turn = daemon.searching.acquire().await;
                let listing = self.gate(|gate| Ok(gate.search(&search, before, limit)))?;
                let page = on_blocking_thread(move || listing.read()).await??;
                let (requests, next) = self.gate(|gate| gate.history(by, &page))?;
                return Ok(Reply::History { requests, next });
            }
            Command::Log { request, limit } => {
                return self.gate(|gate| gate.log(request, limit)).map(Reply::Log);
            }
            Command::Open { id } => {
                let mut review = self.gate(|gate| gate.open_review(by, id))?;
                daemon.warn_of_gh_login(&mut review);
                return Ok(Reply::Review(review.into()));
            }

            Command::OpenBatch { id } => {
                let mut batch = self.gate(|gate| gate.open_batch(by, id))?;
                for step in &mut batch.steps {
                    daemon.warn_of_gh_login(step);
                }
                return Ok(Reply::Batch(batch));
            }
            Command::Subjects { ids } => return self.subjects(ids).await,
            Command::Ready {
                id,
                binding,
                plan_digest,
            } => {
                let shown = Shown {
                    id,
                    binding,
                    plan_digest,
                };
                self.gate(|gate| gate.ready(by, &[shown]))?;
            }
            Command::ReadyTogether { requests } => self.gate(|gate| gate.ready(by, &requests))?,
            Command::Approve {
                id,
                binding,
                assertion,
            } => self.approve(&[Bound { id, binding }], assertion)?,
            Command::ApproveTogether {
                requests,
                assertion,
            } => self.approve(&requests, assertion)?,
            Command::Retry {
                id,
                binding,
                checked,
                assertion,
            } => {
                let verified = match self.gate(|gate| gate.verify_job_before_retry(by, id))? {
                    Some(job) => daemon.verify(job).await?,
                    None => None,
                };
                self.run(|core| {
                    let signed = core.check_signature(by, &[Bound { id, binding }], assertion)?;
                    core.gate.retry(by, id, binding, verified, checked, signed)
                })?;
            }
            Command::Deny { id, binding, note } => {
                self.gate(|gate| gate.deny(by, &[Bound { id, binding }], note))?
            }
            Command::DenyTogether { requests, note } => {
                self.gate(|gate| gate.deny(by, &requests, note))?
            }
            Command::Close {
                id,
                binding,
                note,
                manually_executed,
            } => self.gate(|gate| gate.close(by, id, binding, note, manually_executed))?,
            Command::LiftDenial { id } => self.gate(|gate| gate.lift_denial(by, id))?,
            Command::Verify { id } => {
                let job = self.gate(|gate| gate.verify_job_for_reviewer(by, id))?;
                daemon.verify(job).await?;
                return self.review(id);
            }
            Command::AwaitAttempt { id } => {
                self.await_runs(&[id]).await?;
                return self.review(id);
            }
            Command::AwaitTogether { ids } => {
                self.await_runs(&ids).await?;
                let reviews =
                    self.gate(|gate| ids.iter().map(|id| gate.review(by, *id)).collect())?;
                return Ok(Reply::Reviews(reviews));
            }
            Command::AddReviewer { name, passphrase } => {
                let hash = self.hash(passphrase).await?;
                self.core(|core| core.add_reviewer(by, &name, hash))?;
            }
            Command::RemoveReviewer { name } => {
                self.core(|core| core.remove_reviewer(by, &name))?
            }
            Command::ChangePassphrase { passphrase } => {
                let hash = self.hash(passphrase).await?;
                self.core(|core| core.change_passphrase(by, hash))?;
            }
            Command::BeginEnrolment { current_code } => {
                return self
                    .core(|core| core.begin_enrolment(by, current_code.as_deref()))
                    .map(Reply::Enrolment);
            }
            Command::FinishEnrolment { code } => {
                self.core(|core| core.finish_enrolment(by, &code))?
            }
            Command::AbandonEnrolment => daemon.core(|core| core.auth().abandon_enrolment(by)),
            Command::RemoveFactor { code } => self.core(|core| core.remove_factor(by, &code))?,
            Command::DecisionPrompt { requests } => {
                return self
                    .core(|core| core.decision_prompt(by, &requests))
                    .map(Reply::Prompt);
            }
            Command::FactorPrompt => {
                return self
                    .core(|core| core.auth().factor_prompt(by))
                    .map(Reply::Prompt);
            }
            Command::Passkeys => {
                return self
                    .core(|core| core.auth().own_passkeys(by))
                    .map(Reply::Passkeys);
            }
            Command::AllPasskeys => {
                return self
                    .core(|core| core.auth().all_passkeys(by))
                    .map(Reply::Passkeys);
            }
            Command::Invite { name } => {
                return self
                    .core(|core| core.invite(by, &name))
                    .map(Reply::Invitation);
            }
            Command::InviteDevice { assertion } => {
                return self
                    .core(|core| core.invite_device(by, &assertion))
                    .map(Reply::Invitation);
            }
            Command::AwaitInvitation { secret } => return self.await_invitation(&secret).await,
            Command::RemovePasskey {
                fingerprint,
                code,
                assertion,
            } => self.core(|core| {
                core.remove_passkey(by, &fingerprint, code.as_deref(), assertion.as_ref())
            })?,
            Command::BypassChoices => {
                return self.gate(|gate| Ok(Reply::BypassChoices(gate.bypass_choices(by))));
            }
            Command::GrantBypass {
                terms,
                code,
                assertion,
            } => {
                let bypass = self.core(|core| {
                    core.grant_bypass(by, terms, code.as_deref(), assertion.as_ref())
                })?;
                return Ok(Reply::Granted(bypass.into()));
            }
            Command::RevokeBypass { id } => self.gate(|gate| gate.revoke_bypass(by, &id))?,
            Command::Reload => {
                self.check()?;
                daemon.reload_on_request().await?;
                daemon.clone().check_gh_login().await;
                return self.overview();
            }
        }
        Ok(Reply::Done)
    }

    /// The login is checked under the same lock, so it can't end between the check and the step.
    fn core<T>(
        &self,
        step: impl FnOnce(&mut Core) -> Result<T, Rejection>,
    ) -> Result<T, Rejection> {
        self.daemon.core(|core| {
            core.auth().check_login(&self.reviewer)?;
            step(core)
        })
    }

    fn gate<T>(
        &self,
        step: impl FnOnce(&mut Gate) -> Result<T, Rejection>,
    ) -> Result<T, Rejection> {
        self.core(|core| step(&mut core.gate))
    }

    fn approve(&self, requests: &[Bound], assertion: Option<Assertion>) -> Result<(), Rejection> {
        self.run(|core| {
            let signed = core.check_signature(&self.reviewer, requests, assertion)?;
            core.gate.approve(&self.reviewer, requests, signed)
        })
    }

    fn run(
        &self,
        decide: impl FnOnce(&mut Core) -> Result<Option<Permit>, Rejection>,
    ) -> Result<(), Rejection> {
        let Some(share) = self.daemon.share_of_runs() else {
            return Err(RejectionCode::Unavailable
                .because("The daemon is stopping, so nothing was decided. Start it again."));
        };
        match self.core(decide)? {
            Some(permit) => self.daemon.execute(permit, share),
            None => self.daemon.start_queued(),
        }
        Ok(())
    }

    async fn await_runs(&self, ids: &[RequestId]) -> Result<(), Rejection> {
        self.check()?;
        if ids.len() > DECIDED_TOGETHER {
            return Err(RejectionCode::Invalid.because(format!(
                "One call waits for at most {DECIDED_TOGETHER} requests. Wait in several calls."
            )));
        }
        self.daemon
            .wait_while_any(|gate| ids.iter().any(|id| gate.is_under_way(*id)))
            .await;
        self.daemon.await_first_verdicts(ids).await;
        Ok(())
    }

    async fn await_invitation(&self, secret: &str) -> Result<Reply, Rejection> {
        let mut setup = self.daemon.subscribe_to_setup();
        loop {
            match self.core(|core| core.auth().invitation_state(secret))? {
                InvitationState::Used(passkey) => return Ok(Reply::Enrolled(passkey)),
                InvitationState::Open { time_left } => {
                    let change = setup.any();
                    let _ = tokio::time::timeout(time_left, change).await;
                }
            }
        }
    }

    fn overview(&self) -> Result<Reply, Rejection> {
        let mut overview = self.core(|core| core.overview(&self.reviewer))?;
        self.daemon.add_setup_to(&mut overview);
        Ok(Reply::Overview(overview.into()))
    }

    fn review(&self, id: RequestId) -> Result<Reply, Rejection> {
        Ok(Reply::Review(
            self.gate(|gate| gate.review(&self.reviewer, id))?.into(),
        ))
    }

    async fn subjects(&self, ids: Vec<RequestId>) -> Result<Reply, Rejection> {
        let probes = self.gate(|gate| {
            let ids = ids.into_iter().take(DECIDED_TOGETHER);
            Ok(ids.map(|id| (id, gate.subject_probe(id))).collect())
        })?;
        let subjects = self.daemon.fetch_subjects(probes).await;
        self.gate(|gate| {
            for (id, subject) in &subjects {
                gate.note_subject_sent(&self.reviewer, *id, subject);
            }
            Ok(Reply::Subjects(subjects))
        })
    }

    async fn hash(&self, passphrase: Passphrase) -> Result<PassphraseHash, Rejection> {
        self.check()?;
        let _turn = self.daemon.hashing.acquire().await;
        on_blocking_thread(move || PassphraseHash::new(&passphrase)).await?
    }
}

impl Drop for ReviewerSession {
    fn drop(&mut self) {
        self.daemon.core(|core| core.log_out(&self.reviewer));
    }
}

impl Watch {
    /// Waits until something that a view shows may have changed.
    pub async fn changed(&mut self) {
        self.changes
            .next(|change| !matches!(change, Change::ReviewersOnline))
            .await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.daemon.reviewers_online.fetch_sub(1, Ordering::Relaxed);
        self.daemon.announce(Change::ReviewersOnline);
    }
}

/// Every command is listed, so that a new one can't be let through by oversight.
pub(crate) fn permission_for(command: &Command) -> Permission {
    match command {
        Command::Login { .. }
        | Command::Watch
        | Command::Overview
        | Command::History { .. }
        | Command::Log { .. }
        | Command::Open { .. }
        | Command::Subjects { .. }
        | Command::Ready { .. }
        | Command::Approve { .. }
        | Command::Retry { .. }
        | Command::Deny { .. }
        | Command::Close { .. }
        | Command::OpenBatch { .. }
        | Command::ReadyTogether { .. }
        | Command::ApproveTogether { .. }
        | Command::DenyTogether { .. }
        | Command::AwaitTogether { .. }
        | Command::LiftDenial { .. }
        | Command::Verify { .. }
        | Command::AwaitAttempt { .. }
        | Command::DecisionPrompt { .. }
        | Command::FactorPrompt
        | Command::Passkeys
        | Command::InviteDevice { .. }
        | Command::RemovePasskey { .. }
        | Command::BypassChoices
        | Command::GrantBypass { .. }
        | Command::RevokeBypass { .. } => Permission::Review,
        Command::AddReviewer { .. }
        | Command::RemoveReviewer { .. }
        | Command::ChangePassphrase { .. }
        | Command::BeginEnrolment { .. }
        | Command::FinishEnrolment { .. }
        | Command::AbandonEnrolment
        | Command::AllPasskeys
        | Command::RemoveFactor { .. } => Permission::ManageAccounts,
        Command::Invite { .. } | Command::AwaitInvitation { .. } => Permission::ChooseReviewers,
        Command::Reload => Permission::Reload,
    }
}

pub(super) async fn on_blocking_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Rejection> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished
        .map_err(|_| RejectionCode::Unavailable.because("The daemon is stopping. Start it again."))
}
