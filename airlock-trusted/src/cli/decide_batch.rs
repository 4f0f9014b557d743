//! Implements `approve` and `deny` for a batch.

use airlock_proto::batch::BatchId;
use airlock_proto::digest::Digest;
use airlock_proto::request::State;
use airlock_proto::reviewer::{
    BatchReview, Bound, Command, Phase, Reply, Review, Summary, Tally, View,
};
use airlock_review::client::{Client, ClientError};
use airlock_review::layout::{can_be_approved, effect, ending, waits_for_others};

use super::decide::MoreApprovalsNeeded;
use super::login::LoginOptions;
use super::{Result, say};

/// Approves every step that waits for this reviewer, and waits until nothing more can run.
pub fn approve(login: &LoginOptions, id: BatchId, plan_digest: Digest) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let batch = open(&mut client, id)?;
    let all_steps = || batch.steps.iter().map(|step| &step.request);
    let steps = undecided(&batch, |step| can_be_approved(step, all_steps()))?;
    if batch.plan_digest != Some(plan_digest) {
        return Err(format!(
            "nothing was decided: the pending steps of {id} or their plans are not those that were shown. Look at it again with `airlock-trusted show {id}`."
        )
        .into());
    }
    let mut shown = Vec::new();
    for step in &steps {
        shown.push(step.shown().ok_or_else(|| {
            let obstacle = step.obstacle.as_deref().unwrap_or_default();
            format!(
                "nothing was decided: {} can't run. {obstacle}",
                step.request.id
            )
        })?);
    }
    client.call(Command::ReadyTogether { requests: shown })?;
    client.call(Command::approve_together(bindings(&steps)))?;

    let pending = batch
        .steps
        .iter()
        .filter(|step| step.request.state == State::Pending);
    let ids = pending.map(|step| step.request.id).collect();
    let Reply::Reviews(steps) = client.call(Command::AwaitTogether { ids })? else {
        return Err(ClientError::Garbled.into());
    };
    report(id, &steps)
}

/// Denies every step that waits for a decision, as far as this reviewer's roles go.
pub fn deny(login: &LoginOptions, id: BatchId, note: Option<String>) -> Result {
    let (mut client, _) = login.connect(View::Cli)?;
    let requests = bindings(&undecided(&open(&mut client, id)?, Summary::may_deny)?);
    client.call(Command::DenyTogether { requests, note })?;
    open(&mut client, id)?.steps.iter().try_for_each(print_step)
}

fn open(client: &mut Client, id: BatchId) -> Result<BatchReview> {
    match client.call(Command::OpenBatch { id })? {
        Reply::Batch(batch) => Ok(batch),
        _ => Err(ClientError::Garbled.into()),
    }
}

/// Gives the steps that wait for a decision which this reviewer may make, or says why there are none.
fn undecided(batch: &BatchReview, may_decide: impl Fn(&Summary) -> bool) -> Result<Vec<&Review>> {
    let steps = batch.steps.iter();
    let waiting = steps.filter(|step| step.request.phase == Phase::Deciding);
    let (own, others): (Vec<_>, Vec<_>) = waiting.partition(|step| may_decide(&step.request));
    if !own.is_empty() {
        return Ok(own);
    }
    let id = batch.id;
    let mut restrictions = others.iter().flat_map(|step| &step.request.restriction);
    let why = match restrictions.next() {
        Some(restriction) => format!("nothing was decided. {}", restriction.why),
        None => format!("no step of {id} waits to be approved or denied."),
    };
    Err(format!("{why} `airlock-trusted show {id}` says how each stands.").into())
}

fn bindings(steps: &[&Review]) -> Vec<Bound> {
    steps.iter().filter_map(|step| step.bound()).collect()
}

fn report(id: BatchId, steps: &[Review]) -> Result {
    steps.iter().try_for_each(print_step)?;
    let executed = steps
        .iter()
        .filter(|step| step.request.state == State::Executed)
        .count();
    if executed == steps.len() {
        return Ok(());
    }
    if let Some(stored) = waits_for_others(steps.iter().map(|step| &step.request)) {
        say(stored)?;
        return Err(MoreApprovalsNeeded.into());
    }
    Err(format!(
        "not every step of {id} was executed: {executed} of the {} that were pending. `airlock-trusted show {id}` says how to go on.",
        steps.len()
    )
    .into())
}

fn print_step(step: &Review) -> Result {
    let request = &step.request;
    let number = request.place.map_or(1, |place| place.step);
    let details = match effect(step) {
        Some(effect) if request.state == State::Executed => format!("Effect: {effect}"),
        _ if let Some(Tally { have, need, .. }) = &request.approvals
            && *need > 1 =>
        {
            format!("It has {have} of {need} approvals.")
        }
        _ => ending(step),
    };
    say(format!(
        "Step {number}: {} is {}. {details}",
        request.id, request.state
    ))
}
